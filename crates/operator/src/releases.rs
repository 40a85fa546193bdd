//! Which release a cluster is to run, whether its hosts can, and whether that is still supported.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use skerry_api::skerry::{Distribution, Installed, Membership};
use skerry_fleet::plan::Role;
use skerry_provision::artifacts::{Artifacts, OLDEST_SAFE_ETCD, Project, Release, number};
use skerry_reconcile::{Error, Result, Verdict};

use crate::failure::{download_error, internal};
use crate::model::{Blueprint, Built, Member, Scope};

/// The type of the condition.
pub const SUPPORTED: &str = "Supported";

fn artifacts(scope: &Scope) -> &Artifacts {
    &scope.context.environment.depot.artifacts
}

/// For a new cluster, or the next for one that runs. The other distributions bring their own, and need only the tools.
pub async fn wanted(scope: &Scope) -> Result<Release> {
    let kubernetes = scope.design.kubernetes.as_ref().ok_or_else(|| internal("the cluster has no Kubernetes"))?;
    if kubernetes.distribution != Distribution::Vanilla {
        return artifacts(scope).pinned(kubernetes.version).map_err(download_error);
    }
    let running = scope.built.as_deref().map(Built::release).transpose()?;
    let release = artifacts(scope).choose(kubernetes.wanted(), running.as_ref()).await.map_err(download_error)?;
    if running.as_ref() == Some(&release) {
        return Ok(release);
    }
    match require_fit(scope.members().iter().filter(|it| scope.design.role(it) != Role::Plain), &release) {
        // Nobody has asked for this change, so the cluster is Ready without it.
        Err(Error::Stopped(verdict)) if running.is_some_and(|running| running.kubernetes == release.kubernetes) => {
            Err(Error::Stopped(Verdict::ready_but(&verdict.reason, verdict.message)))
        }
        checked => checked.map(|()| release),
    }
}

/// Downloads the release first, so that no upgrade begins which could not go on.
pub async fn with_upgrade(scope: &Scope, version: &str) -> Result<Built> {
    let (built, release) = (scope.built()?.clone(), wanted(scope).await?);
    if release.kubernetes.to_string() != version {
        return Err(Error::Conflict);
    }
    artifacts(scope).get_all(&release).await.map_err(download_error)?;
    let upgrade_from = built.upgrade_from.clone().or(Some(built.version.clone()).filter(|running| running != version));
    let installed = Vec::from_iter(scope.members().into_iter().filter_map(|member| member.membership.installed));
    let is_in_use = |it: &str| upgrade_from.as_deref() == Some(it) || installed.iter().any(|node| node.version == it);
    Ok(Built { pins: release.pins_beside(&built.pins, is_in_use), upgrade_from, version: version.into(), ..built })
}

/// A record without pins is from when every cluster ran the operator's, which it still has for that purpose.
pub fn fill_in_pins(scope: &Scope, built: &mut Built) -> Result<()> {
    if built.pins.is_empty() || built.distribution != Distribution::Vanilla {
        let pinned =
            |version: &str| artifacts(scope).pinned(built.release_at(version)?.kubernetes).map_err(download_error);
        let earlier = pinned(built.upgrade_from.as_ref().unwrap_or(&built.version))?.pins();
        built.pins = pinned(&built.version)?.pins_beside(&earlier, |_| true);
    }
    Ok(())
}

/// The same for the nodes of such a cluster. Until they have it, the planner changes no pin.
pub async fn fill_in_memberships(scope: &Scope) -> Result<()> {
    let (members, built) = (scope.members(), scope.built.as_deref());
    let blueprint = Blueprint::new(&scope.design, built, &members);
    let Some(blueprint) = blueprint.filter(|_| scope.design.distribution() == Distribution::Vanilla) else {
        return Ok(());
    };
    for member in &members {
        let Some(installed) = member.membership.installed.as_ref().filter(|it| it.release.is_empty()) else { continue };
        let Installed { release, cpu_policy, .. } = blueprint.installed(member, &installed.version)?;
        let note = |it: &mut Membership| {
            it.installed.iter_mut().for_each(|it| (it.release, it.cpu_policy) = (release.clone(), cpu_policy.clone()))
        };
        member.update(&scope.context, note).await?;
    }
    Ok(())
}

pub fn require_fit<'a>(members: impl IntoIterator<Item = &'a Member>, release: &Release) -> Result<()> {
    let fault = |member: &Member| {
        let (facts, minor) = (member.host.facts()?, release.kubernetes.about()?);
        let (oldest, needs) = (minor.oldest_containerd, format!("Kubernetes 1.{} needs", minor.number));
        let message = if minor.needs_cgroup_v2 && facts.cgroup_version < 2 {
            format!("{needs} cgroup v2; boot it with systemd.unified_cgroup_hierarchy=1")
        } else if let Some((found, [major, minor, _])) = facts.glibc.as_ref().zip(release.oldest_glibc())
            && member.is_control_plane()
            && number(found) < [major, minor, 0]
        {
            format!(
                "Debian's etcd needs glibc {major}.{minor}, and it has {found}; upgrade its OS, or pin upstream's etcd"
            )
        } else {
            let found = facts.containerd.as_ref().filter(|found| number(found) < oldest)?;
            format!("{needs} containerd {}.{} or later, and it has {found}; upgrade that", oldest[0], oldest[1])
        };
        Some(Verdict::stalled("HostUnfit", message).about(member.name()))
    };
    Verdict::gravest(members.into_iter().filter_map(fault)).map_or(Ok(()), |verdict| Err(Error::Stopped(verdict)))
}

/// For status.
pub fn components(built: &Built) -> BTreeMap<String, String> {
    let release =
        built.release().ok().filter(|_| built.distribution == Distribution::Vanilla && !built.pins.is_empty());
    let named = [("etcd", Project::Etcd), ("coreDNS", Project::CoreDns), ("cniPlugins", Project::CniPlugins)];
    release.iter().flat_map(|it| named.map(|(name, project)| (name.into(), it.version_of(project).into()))).collect()
}

/// Says what the cluster runs that it should not, and what fixes that. It does not bear on `Ready`.
pub fn support(built: &Built, now: Timestamp) -> Option<Verdict> {
    let (release, mut findings) = (built.release().ok().filter(|_| !built.pins.is_empty())?, Vec::new());
    if built.distribution == Distribution::Vanilla && release.number_of(Project::Etcd) < OLDEST_SAFE_ETCD {
        let loses_writes = matches!(release.number_of(Project::Etcd), [3, 4, ..21] | [3, 5, ..5]);
        let message = format!(
            "etcd {} {}; the cluster moves to a later one in its next window, once `skerry releases` lists one and \
             SKERRY_PINS names no other",
            release.version_of(Project::Etcd),
            if loses_writes { "can lose writes that it has acknowledged" } else { "lacks years of fixes" },
        );
        findings.push(Verdict::ready_but("UnsafeEtcd", message));
    }
    let (minor, end) = (release.kubernetes.minor(), release.kubernetes.about().map(|minor| minor.end_of_life));
    if end.is_none_or(|end| end < now.to_zoned(TimeZone::UTC).date()) {
        let since = end.map(|end| format!(" since {end}")).unwrap_or_default();
        let remedy = match built.distribution {
            Distribution::Vanilla => format!("set its version to 1.{}, which `skerry releases` must list", minor + 1),
            _ => "build a new cluster".into(),
        };
        let message = format!("Kubernetes 1.{minor} has had no fixes from upstream{since}; {remedy}");
        findings.push(Verdict::ready_but("EndOfLife", message));
    }
    Some(Verdict::gravest(findings).unwrap_or(Verdict::ready("")))
}
