//! Applies objects of any kind, and follows them until they settle.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use futures::future::try_join_all;
use kube::api::{DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::discovery::{self, Scope};
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde_json::Value;
use skerry_api::condition::{self, Condition, FIELDS_IGNORED, Phase, Standing};
use skerry_api::manifests::without_empty_fields;
use skerry_api::wording::mismatch;

use crate::output::progress::Progress;
use crate::validation;

/// Not the operator's name, so that applying a file never takes back what the operator has filled in.
const FIELD_MANAGER: &str = "skerry-apply";
/// How the API server begins to say that a field is unknown, or has the wrong type.
const MISTYPED: &str = "failed to create typed patch object";
const POLL: Duration = Duration::from_millis(250);
/// A stall may only mean that another object of the same file has not taken effect yet.
const STALL_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Created,
    Configured,
    Unchanged,
}

impl Effect {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Configured => "configured",
            Self::Unchanged => "unchanged",
        }
    }
}

/// An object as the API server last gave it.
pub struct Applied {
    api: Api<DynamicObject>,
    pub object: DynamicObject,
    pub effect: Effect,
}

/// As kubectl names an object: `workloadcluster/edge`.
pub fn title(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    format!("{}/{}", text("/kind").to_lowercase(), text("/metadata/name"))
}

/// A server-side apply that refuses unknown fields.
pub async fn apply(client: &Client, given: &Value, dry_run: bool) -> anyhow::Result<Applied> {
    // The API server quotes a schema's patterns, and names no remedy.
    let faults = || validation::admitted(given.clone()).err().map(anyhow::Error::from);
    let object: DynamicObject = serde_json::from_value(without_empty_fields(given))
        .map_err(|error| faults().unwrap_or_else(|| anyhow!("metadata is malformed: {}", mismatch(error))))?;
    let kind = GroupVersionKind::try_from(object.types.clone().unwrap_or_default())?;
    let (resource, capabilities) = discovery::pinned_kind(client, &kind).await.map_err(|error| match error {
        kube::Error::Discovery(_) | kube::Error::Api(_) => {
            anyhow!(
                "the cluster serves no {} in {}; check the spelling, and that Skerry's operator runs there",
                kind.kind,
                kind.api_version()
            )
        }
        error => error.into(),
    })?;
    let api: Api<DynamicObject> = match (capabilities.scope, object.namespace()) {
        (Scope::Cluster, _) => Api::all_with(client.clone(), &resource),
        (Scope::Namespaced, Some(namespace)) => Api::namespaced_with(client.clone(), &namespace, &resource),
        (Scope::Namespaced, None) => Api::default_namespaced_with(client.clone(), &resource),
    };
    let name = object.name_any();
    let before = api.get_opt(&name).await.map_err(plain)?;
    let params = PatchParams { dry_run, ..PatchParams::apply(FIELD_MANAGER).force().validation_strict() };
    let after = api.patch(&name, &params, &Patch::Apply(&object)).await;
    let after =
        after.map_err(|error| is_against_schema(&error).then(faults).flatten().unwrap_or_else(|| plain(error)))?;
    let effect = match before {
        None => Effect::Created,
        Some(before) if intent(&before) == intent(&after) => Effect::Unchanged,
        Some(_) => Effect::Configured,
    };
    Ok(Applied { api, object: after, effect })
}

fn is_against_schema(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.is_invalid() || status.message.starts_with(MISTYPED))
}

fn intent(object: &DynamicObject) -> impl PartialEq {
    let fields = object.data.as_object().into_iter().flatten().filter(|(field, _)| *field != "status");
    (object.labels(), object.annotations(), fields.collect::<Vec<_>>())
}

/// The API server's own words, without the dump of its whole answer.
pub fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => match status.message.strip_prefix(MISTYPED) {
            Some(rest) => anyhow!("{}", rest.split_once("): .").map_or(rest, |(_, fault)| fault)),
            None => anyhow!(status.message),
        },
        error => anyhow!(skerry_reconcile::describe(&error)).context("cannot reach the cluster"),
    }
}

impl Applied {
    pub fn title(&self) -> String {
        format!("{}/{}", self.kind().to_lowercase(), self.object.name_any())
    }

    pub fn kind(&self) -> &str {
        self.object.types.as_ref().map_or("", |types| &types.kind)
    }

    fn conditions(&self) -> Vec<Condition> {
        serde_json::from_value(self.object.data["status"]["conditions"].clone()).unwrap_or_default()
    }

    pub fn fields_ignored(&self) -> Option<String> {
        condition::find(&self.conditions(), FIELDS_IGNORED).map(|ignored| ignored.message.clone())
    }

    /// `None` for a kind that has no readiness to wait for.
    pub fn standing(&self) -> Option<Standing> {
        let (generation, data) = (self.object.metadata.generation, &self.object.data);
        if self.kind() == "Deployment" {
            let count = |pointer| data.pointer(pointer).and_then(Value::as_i64).unwrap_or(0);
            let (wanted, up) =
                (count("/spec/replicas"), count("/status/availableReplicas").min(count("/status/updatedReplicas")));
            let is_ready = Some(count("/status/observedGeneration")) >= generation && up >= wanted;
            let (phase, reason) = if is_ready { (Phase::Ready, "Ready") } else { (Phase::Reconciling, "Starting") };
            return Some(Standing {
                phase,
                reason: reason.into(),
                message: format!("{up} of {wanted} pods available"),
            });
        }
        let group = self.object.types.as_ref()?.api_version.split('/').next()?;
        OUR_GROUPS.iter().any(|ours| ours == group).then(|| Standing::of(&self.conditions(), generation))
    }
}

static OUR_GROUPS: std::sync::LazyLock<Vec<String>> =
    std::sync::LazyLock::new(|| skerry_api::crds().into_iter().map(|crd| crd.spec.group).collect());

/// Shows progress until every object is Ready or Stalled, or time is up. Returns whether all are Ready.
pub async fn wait(objects: &mut [Applied], timeout: Duration) -> anyhow::Result<bool> {
    let (started, mut progress, mut settled_since) = (Instant::now(), Progress::new(), None);
    loop {
        let standings: Vec<_> =
            objects.iter().filter_map(|object| Some((object.title(), object.standing()?))).collect();
        progress.show(&standings);
        let all = |phases: &[Phase]| standings.iter().all(|(_, standing)| phases.contains(&standing.phase));
        settled_since = all(&[Phase::Ready, Phase::Stalled]).then(|| settled_since.unwrap_or_else(Instant::now));
        if all(&[Phase::Ready])
            || settled_since.is_some_and(|since| since.elapsed() > STALL_PATIENCE)
            || started.elapsed() > timeout
        {
            return Ok(all(&[Phase::Ready]));
        }
        tokio::time::sleep(POLL).await;
        let awaited = objects.iter_mut().filter(|applied| applied.standing().is_some());
        try_join_all(awaited.map(async |applied| {
            applied.object = applied.api.get(&applied.object.name_any()).await.map_err(plain)?;
            anyhow::Ok(())
        }))
        .await?;
    }
}

/// Applies objects that Skerry itself wrote, and fails unless they all become Ready.
pub async fn apply_and_wait(client: &Client, objects: &[Value], timeout: Duration) -> anyhow::Result<Vec<Applied>> {
    let mut applied = Vec::new();
    for object in objects {
        applied.push(apply(client, object, false).await.with_context(|| title(object))?);
    }
    if wait(&mut applied, timeout).await? {
        return Ok(applied);
    }
    let stuck = applied
        .iter()
        .filter_map(|object| Some((object.title(), object.standing().filter(|standing| !standing.is_ready())?)));
    Err(anyhow!(skerry_api::field::join(
        stuck.map(|(title, standing)| format!("{title} is not Ready: {}", standing.message))
    )))
}
