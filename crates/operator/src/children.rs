//! The Clusters that a translator owns.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;
use skerry_api::condition::Conditioned;
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Cluster, ClusterStatus};
use skerry_fleet::plan::HOLDS_VOLUMES;
use skerry_reconcile::{Error, Kind, Outcome, Result, Verdict};

use crate::context::{Context, id_of};
use crate::model::{Record, state};
use crate::store::Stored;

pub fn all(context: &Context, owner: &impl Kind) -> Vec<Arc<Cluster>> {
    owner.uid().map(|uid| context.clusters_by_owner.find(&uid)).unwrap_or_default()
}

/// The owner's Cluster of this name. One that is someone else's is never adopted.
pub fn get(context: &Context, owner: &impl Kind, namespace: &str, name: &str) -> Result<Option<Arc<Cluster>>> {
    match context.clusters.get(Some(namespace), name) {
        Some(other) if !keys::is_owned_by(&*other, owner) => {
            let message =
                format!("the Cluster {namespace}/{name} belongs to something else; choose another name, or delete it");
            Err(Error::failing("NameTaken", message))
        }
        child => Ok(child),
    }
}

pub fn record(context: &Context, child: Option<&Cluster>) -> Result<Option<Record>> {
    child.and_then(id_of).map_or(Ok(None), |id| Record::load(context, id))
}

/// Creates or updates a child. Its labels are the owner's to decide; of its annotations, only those in `managed`.
pub async fn ensure(context: &Context, owner: &impl Kind, mut wanted: Cluster, managed: &[&str]) -> Result<Cluster> {
    let Some(child) = get(context, owner, &wanted.namespace().unwrap_or_default(), &wanted.name_any())? else {
        wanted.owner_references_mut().extend(owner.controller_owner_ref(&()));
        return context.clusters.create(&wanted).await;
    };
    let mut updated = Cluster { spec: wanted.spec.clone(), ..Cluster::clone(&child) };
    updated.labels_mut().retain(|key, _| key == label::ID);
    updated.labels_mut().extend(wanted.labels().clone());
    updated.annotations_mut().retain(|key, _| !managed.contains(&key.as_str()));
    updated.annotations_mut().extend(wanted.annotations().clone());
    let is_same =
        (&updated.spec, updated.labels(), updated.annotations()) == (&child.spec, child.labels(), child.annotations());
    if is_same || state::is_tearing_down(&child) {
        Ok(Cluster::clone(&child))
    } else {
        context.clusters.replace(&updated).await
    }
}

/// Tells the children whether their owner lets their volumes be erased.
pub async fn allow_erasing(context: &Context, owner: &impl Kind, is_allowed: bool) -> Result<()> {
    let (key, wanted) = (annotation::OWNER_ERASES_VOLUMES, is_allowed.then_some("true"));
    for child in all(context, owner).iter().filter(|child| keys::annotation_of(&***child, key) != wanted) {
        context.clusters.annotate(child, key, wanted).await?;
    }
    Ok(())
}

/// Deletes the owner's children, and says what it waits for until they are gone.
pub async fn delete_all<S>(context: &Context, owner: &impl Kind) -> Result<Option<Outcome<S>>> {
    let mut waiting = Vec::new();
    for child in all(context, owner) {
        if !keys::is_deleting(&*child) {
            context.clusters.delete(&child).await?;
        }
        let standing = child.standing();
        if standing.reason == HOLDS_VOLUMES && keys::is_deleting(&*child) && !keys::may_erase_volumes(&*child) {
            waiting.push(standing.into());
            continue;
        }
        let message = match standing.reason.as_str() {
            "Releasing" => standing.message,
            _ if state::is_tearing_down(&child) => "releasing its hosts".into(),
            _ => "checking its hosts for volumes".into(),
        };
        waiting.push(Verdict::progressing("Releasing", message));
    }
    Ok(Verdict::gravest(waiting).map(Into::into))
}

/// Cuts the children loose, so that the garbage collector does not follow their owner.
pub async fn disown(context: &Context, owner: &impl Kind) -> Result<()> {
    for child in all(context, owner) {
        context.clusters.patch(&child, json!({"metadata": {"ownerReferences": null}})).await?;
    }
    Ok(())
}

pub fn status(child: &Cluster) -> ClusterStatus {
    child.status.clone().unwrap_or_default()
}

/// Restates a Cluster's faults in its owner's terms.
pub fn rename(mut errors: FieldErrors, paths: &[(impl AsRef<str>, impl AsRef<str>)]) -> FieldErrors {
    errors.0.iter_mut().for_each(|error| error.path = restate(&error.path, paths));
    errors.0.dedup();
    errors
}

/// The first pair whose left side starts `path` renames it.
pub fn restate(path: &str, paths: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let renamed =
        paths.iter().find_map(|(from, to)| Some(format!("{}{}", to.as_ref(), path.strip_prefix(from.as_ref())?)));
    renamed.unwrap_or_else(|| path.into())
}
