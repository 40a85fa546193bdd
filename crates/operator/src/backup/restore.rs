//! Carries out a restore. It first finds what is there, so it is safe to repeat from any point.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde::Serialize;
use serde_json::{Value, json};
use skerry_api::keys::{self, annotation, label};

use super::contents::{key, title};
use super::error::Error;
use super::gather::is_skerrys;
use super::kinds;
use super::plan::{Entry, Plan};

const FIELD_MANAGER: &str = "skerry-restore";
const PARALLEL_WRITES: usize = 16;
const NAMES_SHOWN: usize = 10;

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub created: usize,
    /// By an earlier run, or with the same content.
    pub present: usize,
}

/// What is to be done for one entry, given the object of its name.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Create,
    /// An earlier run has created it.
    Finish,
    Leave,
    /// A Namespace that is there anyway, such as `default`, gains these limits.
    Annotate(BTreeMap<String, String>),
    Refuse,
}

/// The UID that each restored object has now, by the one that it had.
type Uids = HashMap<String, String>;
type Wave<'a> = Vec<(&'a Entry, Step)>;

impl Plan {
    /// Creates every object paused and under its owners' new UIDs, and resumes none until all are there.
    pub async fn restore(&self, client: &Client) -> Result<Tally, Error> {
        let (steps, mut uids) = self.survey(client).await?;
        for wave in &steps {
            let writes = wave.iter().map(|(entry, step)| entry.begin(client, step, &uids));
            let created: Vec<_> = stream::iter(writes).buffered(PARALLEL_WRITES).try_collect().await?;
            uids.extend(created.into_iter().flatten());
        }
        for wave in &steps {
            let due = wave.iter().filter(|(_, step)| matches!(step, Step::Create | Step::Finish));
            let writes = stream::iter(due.map(|(entry, _)| entry.finish(client)));
            writes.buffered(PARALLEL_WRITES).try_collect::<Vec<()>>().await?;
        }
        let created = steps.iter().flatten().filter(|(_, step)| *step == Step::Create).count();
        Ok(Tally { created, present: steps.iter().flatten().count() - created })
    }

    /// Only reads. Gives each entry its step, unless any is refused.
    async fn survey(&self, client: &Client) -> Result<(Vec<Wave<'_>>, Uids), Error> {
        let wanted: HashSet<_> = self.waves.iter().flatten().map(|entry| key(&entry.object)).collect();
        let mut existing = Vec::new();
        for kind in kinds::ALL.iter() {
            existing.extend(kind.list(client, |object| wanted.contains(&key(object))).await?);
        }
        let existing: HashMap<_, _> = existing.iter().map(|object| (key(object), object)).collect();

        let (mut steps, mut uids, mut taken) = (Vec::new(), Uids::new(), Vec::new());
        for wave in &self.waves {
            steps.push(Wave::from_iter(wave.iter().map(|entry| {
                let found = existing.get(&key(&entry.object)).copied();
                let step = entry.step(found, &self.mark);
                taken.extend((step == Step::Refuse).then(|| title(&entry.object)));
                uids.extend(entry.earlier_uid.clone().zip(found.and_then(ResourceExt::uid)));
                (entry, step)
            })));
        }
        if taken.len() > NAMES_SHOWN {
            let more = taken.split_off(NAMES_SHOWN).len();
            taken.push(format!("and {more} more"));
        }
        if taken.is_empty() { Ok((steps, uids)) } else { Err(Error::NamesTaken(taken.join(", "))) }
    }
}

impl Entry {
    pub(super) fn step(&self, found: Option<&DynamicObject>, mark: &str) -> Step {
        let Some(found) = found else { return Step::Create };
        let is_from_chart = keys::label_of(found, "app.kubernetes.io/managed-by") == Some("Helm");
        match self.kind.name() {
            _ if keys::annotation_of(found, annotation::BACKUP) == Some(mark) => {
                if found.annotations().contains_key(annotation::RESTORING) { Step::Finish } else { Step::Leave }
            }
            _ if keys::is_deleting(found) => Step::Refuse,
            "Namespace" => self.share_namespace(found),
            "ConfigMap" if is_from_chart => Step::Leave,
            _ if !self.kind.is_ours && content(found).eq(content(&self.object)) => Step::Leave,
            _ => Step::Refuse,
        }
    }

    /// A tenant can read its namespace's Secrets, so none becomes or stops being a tenant's here.
    fn share_namespace(&self, found: &DynamicObject) -> Step {
        let mut limits = self.object.annotations().clone();
        limits.retain(|key, _| is_skerrys(key) && ![annotation::BACKUP, annotation::RESTORING].contains(&key.as_str()));
        limits.retain(|key, value| found.annotations().get(key) != Some(&*value));
        let is_tenants = |namespace: &DynamicObject| keys::label_of(namespace, label::TENANT).is_some();
        if is_tenants(found) != is_tenants(&self.object)
            || limits.keys().any(|key| found.annotations().contains_key(key))
        {
            Step::Refuse
        } else if limits.is_empty() {
            Step::Leave
        } else {
            Step::Annotate(limits)
        }
    }

    /// An owner that is not restored is dropped.
    pub(super) fn relinked(&self, uids: &Uids) -> DynamicObject {
        let mut object = self.object.clone();
        object
            .owner_references_mut()
            .retain_mut(|owner| uids.get(&owner.uid).map(|new| owner.uid.clone_from(new)).is_some());
        object
    }

    /// Gives the earlier UID and the new one of an object that it creates.
    async fn begin(&self, client: &Client, step: &Step, uids: &Uids) -> Result<Option<(String, String)>, Error> {
        match step {
            Step::Create => {
                let api = self.kind.api(client, self.object.metadata.namespace.as_deref());
                let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() };
                let created = api.create(&params, &self.relinked(uids)).await.map_err(|error| self.error(&error))?;
                Ok(self.earlier_uid.clone().zip(created.uid()))
            }
            Step::Annotate(limits) => self.patch_metadata(client, json!({"annotations": limits})).await.map(|()| None),
            Step::Finish | Step::Leave | Step::Refuse => Ok(None),
        }
    }

    async fn finish(&self, client: &Client) -> Result<(), Error> {
        if let Some(status) = &self.status {
            let api = self.kind.api(client, self.object.metadata.namespace.as_deref());
            let patch = Patch::Merge(json!({"status": status}));
            api.patch_status(&self.object.name_any(), &patch_params(), &patch)
                .await
                .map_err(|error| self.error(&error))?;
        }
        let mut metadata = json!({"annotations": {annotation::RESTORING: null}});
        if !self.stays_paused {
            metadata["annotations"][annotation::PAUSED] = Value::Null;
        }
        if !self.managed_fields.is_empty() {
            metadata["managedFields"] = json!(self.managed_fields);
        }
        self.patch_metadata(client, metadata).await
    }

    async fn patch_metadata(&self, client: &Client, metadata: Value) -> Result<(), Error> {
        let api = self.kind.api(client, self.object.metadata.namespace.as_deref());
        let patch = Patch::Merge(json!({"metadata": metadata}));
        api.patch(&self.object.name_any(), &patch_params(), &patch).await.map(drop).map_err(|error| self.error(&error))
    }

    fn error(&self, error: &kube::Error) -> Error {
        Error::api(format!("restore the {}", title(&self.object)), error)
    }
}

fn content(object: &DynamicObject) -> impl Iterator<Item = (&str, &Value)> {
    let fields = object.data.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    BTreeMap::from_iter(fields.filter(|(name, _)| !["apiVersion", "kind", "status"].contains(name))).into_iter()
}

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() }
}
