//! Brings one cluster to one owner's objects.

use std::collections::BTreeSet;

use kube::ResourceExt;
use kube::api::{DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::discovery::ApiResource;
use skerry_api::keys::{self, annotation};
use skerry_reconcile::{Error, Result, State, Verdict};

use super::inventory::{Entry, FOUNDATIONS, Inventory, Kinds, kind_of};
use super::target::Link;
use super::{health, prune};
use crate::failure::CLUSTER_UNREACHABLE;

/// Not that of `skerry apply`, so that neither drops the other's fields.
const FIELD_MANAGER: &str = "skerry-delivery";
const DEFAULT_NAMESPACE: &str = "default";

pub struct Delivery {
    /// As `KIND/NAMESPACE/NAME`.
    owner: String,
    objects: Vec<DynamicObject>,
    may_erase_volumes: bool,
    hides_values: bool,
}

pub struct Outcome {
    /// Ready if every object is applied and healthy. Otherwise it names one that is not.
    pub verdict: Verdict,
    /// What was to be pruned and is left for good, each with the reason.
    pub kept: Vec<String>,
}

/// An object as one cluster serves it.
struct Resolved<'a> {
    object: &'a DynamicObject,
    entry: Entry,
    resource: ApiResource,
}

impl Delivery {
    /// With no objects, it takes away all that the owner has put in a cluster.
    pub fn new<K: kube::Resource<DynamicType = ()>>(owner: &K, mut objects: Vec<DynamicObject>) -> Self {
        let rank = |object: &DynamicObject| FOUNDATIONS.iter().position(|kind| *kind == kind_of(object));
        objects.sort_by_key(|object| rank(object).unwrap_or(FOUNDATIONS.len()));
        let name = format!("{}/{}/{}", K::kind(&()), owner.namespace().unwrap_or_default(), owner.name_any());
        Self { owner: name, objects, may_erase_volumes: keys::may_erase_volumes(owner), hides_values: false }
    }

    /// For objects that were kept in a Secret, whose values are then kept out of every message, as a Secret's own are.
    pub fn hiding_values(self, hides_values: bool) -> Self {
        Self { hides_values, ..self }
    }

    /// Safe to repeat, which is how drift is corrected. Nothing is pruned unless every object has been applied.
    pub async fn apply(&self, link: &Link) -> Result<Outcome> {
        let (client, mut kinds) = (link.client(), Kinds::default());
        let (mut inventory, mut resolved, mut findings) = (Inventory::read(link, &self.owner).await?, vec![], vec![]);
        // The same cluster is known by another name too, under which it is still wanted.
        if self.objects.is_empty() && inventory.is_another_target_s() {
            return Ok(Outcome { verdict: Verdict::ready(""), kept: vec![] });
        }
        for object in &self.objects {
            match self.resolve(link, &mut kinds, object).await {
                Ok(found) => resolved.push(found),
                Err(error) => findings.push(error.into_verdict()?),
            }
        }
        let wanted = BTreeSet::from_iter(resolved.iter().map(|it| it.entry.clone()));
        // First, so that no crash leaves an object that nothing would prune.
        inventory.store(&inventory.entries | &wanted).await?;
        let (mut is_whole, mut kept) = (findings.is_empty(), vec![]);
        for Resolved { object, entry, resource } in &resolved {
            let found = match self.put(link, object, entry, resource).await {
                Ok(applied) => health::of(&applied),
                Err(error) => {
                    is_whole = false;
                    error.into_verdict()?
                }
            };
            let is_cut_off = found.reason == CLUSTER_UNREACHABLE;
            findings.extend((found.state != State::Ready).then(|| found.about(entry)));
            if is_cut_off {
                return Err(Error::Stopped(findings.swap_remove(findings.len() - 1)));
            }
        }
        if is_whole {
            let unwanted = &inventory.entries - &wanted;
            kept = prune::run(&client, &self.owner, unwanted, self.may_erase_volumes).await?;
            inventory.store(wanted).await?;
        }
        findings.truncate(findings.iter().position(|it| it.state > State::Progressing).map_or(1, |at| at + 1));
        Ok(Outcome { verdict: Verdict::gravest(findings).unwrap_or(Verdict::ready("")), kept })
    }

    async fn resolve<'a>(&self, link: &Link, kinds: &mut Kinds, object: &'a DynamicObject) -> Result<Resolved<'a>> {
        let kind = GroupVersionKind::try_from(object.types.clone().unwrap_or_default());
        let kind = kind.map_err(|error| Error::stalled("InvalidManifest", error))?;
        let Some((resource, is_namespaced)) = kinds.find(&link.client(), &kind).await? else {
            let defines = |crd: &DynamicObject| {
                crd.data["spec"]["group"] == *kind.group && crd.data["spec"]["names"]["kind"] == *kind.kind
            };
            let message = format!("the cluster serves no {} in {}", kind.kind, kind.api_version());
            return Err(match self.objects.iter().any(defines) {
                true => Error::Stopped(Verdict::progressing("Applying", format!("{message} yet"))),
                false => Error::failing("ApplyFailed", message),
            });
        };
        let namespace = is_namespaced.then(|| object.namespace().unwrap_or(DEFAULT_NAMESPACE.into()));
        Ok(Resolved {
            object,
            entry: Entry { group: kind.group, kind: kind.kind, namespace, name: object.name_any() },
            resource,
        })
    }

    async fn put(
        &self,
        link: &Link,
        object: &DynamicObject,
        entry: &Entry,
        resource: &ApiResource,
    ) -> Result<DynamicObject> {
        let api = entry.api(&link.client(), resource);
        let present = api.get_opt(&entry.name).await.map_err(Link::error)?;
        if let Some(other) = present.filter(|it| keys::annotation_of(it, annotation::DELIVERED_BY) != Some(&self.owner))
        {
            // A namespace that will do as it is gets used, and stays whose it was.
            if entry.kind == "Namespace" && object.labels().iter().all(|(key, it)| other.labels().get(key) == Some(it))
            {
                return Ok(other);
            }
            let whose = keys::annotation_of(&other, annotation::DELIVERED_BY).unwrap_or("someone else");
            let remedy = format!(
                "rename it, or hand that one over by annotating it {}={}",
                annotation::DELIVERED_BY,
                self.owner
            );
            return Err(Error::stalled("NameTaken", format!("it is there already, and belongs to {whose}; {remedy}")));
        }
        let mut marked = object.clone();
        marked.annotations_mut().insert(annotation::DELIVERED_BY.into(), self.owner.clone());
        marked.metadata.namespace.clone_from(&entry.namespace);
        let params = PatchParams::apply(FIELD_MANAGER).force().validation_strict();
        api.patch(&entry.name, &params, &Patch::Apply(marked)).await.map_err(|error| match error {
            // The API server's words can quote the values.
            kube::Error::Api(_) if self.hides_values || entry.kind == "Secret" => Error::failing(
                "ApplyFailed",
                "the cluster refuses it; `kubectl apply --server-side --dry-run=server` says why",
            ),
            kube::Error::Api(status) => Error::failing("ApplyFailed", &status.message),
            error => Link::error(error),
        })
    }
}
