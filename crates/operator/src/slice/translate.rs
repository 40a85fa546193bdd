//! From a request to its Clusters.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::keys::{self, annotation, label};
use skerry_api::limits::{self, Limits, Share};
use skerry_api::skerry::{Account, Application, Cluster, Scope, is_password_hash};
use skerry_api::swn::{Credentials, MultiClusterSliceRequestSpec};
use skerry_api::{duration, names};
use skerry_fleet::allocation::Group;
use skerry_fleet::window::parse_time;
use skerry_provision::catalogue::{Catalogue, UPDATES};
use skerry_provision::vanilla::fingerprint;

use super::entry::{Entry, Findings};
use super::request::Request;
use super::term::Term;
use super::vms::{self, Vms};
use super::wiring;
use crate::children;
use crate::model::{Design, Record};

const MAX_CLUSTERS: usize = 64;
/// Leaves room for `-kubeconfig` in a Secret's name.
const MAX_CLUSTER_NAME: usize = 240;
const ACCOUNT_ORIGINS: [(&str, &str); 2] =
    [("spec.accounts[0].name", "spec.credentials.username"), ("spec.accounts[0]", "spec.credentials")];

/// What a translation needs to know of the management cluster.
pub trait Surroundings {
    fn now(&self) -> Timestamp;
    fn booking_lead(&self) -> SignedDuration;
    fn vms(&self) -> Vms;
    fn catalogue(&self) -> Catalogue;
    fn namespace(&self, name: &str) -> Option<Arc<Namespace>>;
    fn clusters_in(&self, namespace: &str) -> Vec<Arc<Cluster>>;
    fn record(&self, cluster: &Cluster) -> Option<Record>;
}

#[derive(Debug)]
pub struct Translation {
    pub clusters: Vec<Cluster>,
    pub start: Option<Timestamp>,
    /// `None` is without end.
    pub lease: Option<SignedDuration>,
    pub ignored: Vec<IgnoredField>,
}

#[derive(Debug)]
pub enum Refusal {
    Invalid(FieldErrors),
    OverQuota(FieldError),
    NoRoom(FieldError),
}

impl From<Refusal> for FieldErrors {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(errors) => errors,
            Refusal::OverQuota(error) | Refusal::NoRoom(error) => error.into(),
        }
    }
}

pub fn translate<R: Request>(request: &R, id: &str, world: &impl Surroundings) -> Result<Translation, Refusal> {
    let (spec, namespace, mut findings) =
        (request.spec(), request.namespace().unwrap_or_default(), Findings::default());
    let (own, others): (Vec<_>, Vec<_>) =
        world.clusters_in(&namespace).into_iter().partition(|cluster| keys::is_owned_by(&**cluster, request));
    let asked = Some(&spec.duration).filter(|text| !text.trim().is_empty());
    let asked = asked.and_then(|text| findings.errors.check("spec.duration", duration::parse(text)));
    let start = Some(spec.start.trim()).filter(|text| !text.is_empty());
    let start = start.and_then(|text| findings.errors.check("spec.start", parse_time(text)));
    let kubeconfigs_to = Some(&spec.user_namespace).filter(|name| !name.is_empty() && **name != namespace);
    if let Some(name) = kubeconfigs_to
        && !world.namespace(name).is_some_and(|target| limits::accepts_kubeconfigs(&target, &namespace))
    {
        let remedy =
            format!("leave it out, or have that namespace annotated {}={namespace}", annotation::ACCEPT_KUBECONFIGS);
        findings.errors.push("spec.usernamespace", format!("{name:?} takes no kubeconfigs from here; {remedy}"));
    }

    let (catalogue, offer, mut clusters) = (world.catalogue(), world.vms(), Vec::new());
    for (mut entry, asked) in entries::<R>(&spec, &mut findings).into_iter().zip(&spec.clusters) {
        let name = request.cluster_name(asked);
        if name.len() > MAX_CLUSTER_NAME {
            findings
                .errors
                .push("metadata.name", format!("makes a Cluster's name longer than {MAX_CLUSTER_NAME}; shorten it"));
        } else if others.iter().any(|other| other.name_any() == name) {
            findings
                .errors
                .push(&entry.path, format!("the Cluster {name} belongs to something else; choose another name"));
        }
        let child = own.iter().find(|child| child.name_any() == name).map(|child| &**child);
        vms::settle(&mut entry, child, &offer, &mut findings);
        let record = child.and_then(|child| world.record(child));
        check(&entry, record.as_ref(), &catalogue, &mut findings);
        let mut cluster = Cluster::new(&name, entry.spec);
        cluster.metadata.namespace = Some(namespace.clone());
        cluster.labels_mut().insert(label::MEMBER.into(), entry.name);
        clusters.push(cluster);
    }
    let Findings { errors, ignored } = findings;
    distinct(errors).or(()).map_err(Refusal::Invalid)?;

    let limits = Limits::of(world.namespace(&namespace).as_deref()).map_err(Refusal::OverQuota)?;
    let lease = limits.lease(asked).map_err(Refusal::OverQuota)?;
    let (term, lead) = (Term::asked(start, lease, &own, world.now(), world.booking_lead()), world.booking_lead());
    let at_the_same_time = Vec::from_iter(others.iter().filter(|other| term.may_overlap(Term::of(other, lead))));
    // Those that are on their way out, or are to meet requests that they did not, give no claim to more than the limits.
    let met_all =
        |child: &Cluster| at_the_same_time.iter().all(|other| Term::of(child, lead).may_overlap(Term::of(other, lead)));
    let staying = Vec::from_iter(own.iter().filter(|child| !keys::is_deleting(&***child) && met_all(child)));
    let [held, of_others] =
        [staying, at_the_same_time].map(|clusters| clusters.iter().map(|cluster| Share::of(&cluster.spec)).sum());
    let wanted = clusters.iter().map(|cluster| Share::of(&cluster.spec)).sum();
    limits.check(wanted, held, of_others).map_err(Refusal::OverQuota)?;

    annotate(&mut clusters, id, lease, kubeconfigs_to);
    Ok(Translation { clusters, start, lease, ignored })
}

/// Makes the Clusters one group, and gives each the request's terms.
fn annotate(clusters: &mut [Cluster], id: &str, lease: Option<SignedDuration>, kubeconfigs_to: Option<&String>) {
    let shape = Vec::from_iter(clusters.iter().map(|cluster| (cluster.name_any(), cluster.spec.all_pools())));
    let group = Group { id: id.into(), revision: fingerprint(&shape), size: clusters.len() };
    for cluster in clusters {
        let annotations = [
            (annotation::GROUP, Some(group.to_annotation())),
            (annotation::LEASE_DURATION, lease.map(duration::format)),
            (annotation::KUBECONFIG_NAMESPACE, kubeconfigs_to.cloned()),
        ];
        cluster.annotations_mut().extend(annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    }
}

fn entries<R: Request>(spec: &MultiClusterSliceRequestSpec, findings: &mut Findings) -> Vec<Entry> {
    if !(1..=MAX_CLUSTERS).contains(&spec.clusters.len()) {
        findings.errors.push("spec.clusters", format!("needs 1 to {MAX_CLUSTERS} entries"));
        return vec![];
    }
    let accounts = Vec::from_iter(spec.credentials.as_ref().and_then(|credentials| account(credentials, findings)));
    let (mut entries, mut taken) = (Vec::new(), BTreeSet::new());
    for (index, asked) in spec.clusters.iter().enumerate() {
        let name = format!("{}.name", R::path(index));
        if !names::is_dns_label(&asked.name) {
            findings.errors.push(name, "needs 1 to 63 lower-case letters, digits and '-'");
        } else if !taken.insert(&asked.name) {
            findings.errors.push(name, format!("{:?} is repeated; give each cluster its own name", asked.name));
        }
        let mut entry = Entry::new(asked, R::path(index), spec.deployment_strategy, findings);
        entry.spec.accounts = accounts.clone();
        entries.push(entry);
    }
    if let Some(multiclustering) = &spec.multiclustering {
        wiring::federate(&mut entries, multiclustering, findings);
    }
    for entry in entries.iter_mut().filter(|_| spec.updating) {
        entry.imply(Application { name: UPDATES.into(), scope: Scope::All, ..Default::default() }, "spec.updating");
    }
    wiring::aim_remote_nodes(&mut entries, &mut findings.errors);
    wiring::check_files(&entries, &mut findings.errors);
    wiring::check_submariner(&entries, &mut findings.errors);
    entries
}

fn account(credentials: &Credentials, findings: &mut Findings) -> Option<Account> {
    if *credentials == Credentials::default() {
        return None;
    }
    let password_hash = Some(credentials.password.trim().to_owned()).filter(|text| is_password_hash(text));
    if password_hash.is_none() && !credentials.password.is_empty() {
        let reason = "it is no $6$ or $y$ hash, so the password stays locked; use `openssl passwd -6`, or sshKeys";
        findings.ignored.push(IgnoredField::new("spec.credentials.password", reason));
    }
    let ssh_keys = credentials.ssh_keys.iter().map(|key| key.trim().to_owned()).collect();
    Some(Account { name: credentials.username.clone(), password_hash, ssh_keys })
}

/// Runs a Cluster's own checks, and restates what they find in the request's terms.
fn check(entry: &Entry, record: Option<&Record>, catalogue: &Catalogue, findings: &mut Findings) {
    if entry.spec.host_count() == 0 {
        return;
    }
    let (mut ignored, mut faults) = match Design::parse(&entry.spec, record) {
        Ok(design) => (design.ignored, FieldErrors::default()),
        Err(faults) => (vec![], faults),
    };
    ignored.extend(catalogue.check(&entry.spec, &mut faults));
    let mut origins = entry.origins.clone();
    origins.extend(ACCOUNT_ORIGINS.map(|(field, origin)| (field.into(), origin.into())));
    origins.push(("spec".into(), entry.path.clone()));
    // What is wrong with an image's name has been said, in the request's own terms.
    let is_said =
        |path: &str| path.ends_with(".vm.image") && findings.errors.0.iter().any(|it| it.path.ends_with(".osimage"));
    faults.0.retain(|fault| !is_said(&fault.path));
    findings.errors.0.extend(children::rename(faults, &origins).0);
    for field in ignored {
        findings.ignored.push(IgnoredField { path: children::restate(&field.path, &origins), ..field });
    }
}

/// The first fault of each field. Several clusters can find the same one.
fn distinct(mut errors: FieldErrors) -> FieldErrors {
    let mut seen = BTreeSet::new();
    errors.0.retain(|error| seen.insert(error.path.clone()));
    errors
}
