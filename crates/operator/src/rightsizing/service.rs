//! Brings an AlamedaService to its three workloads, or says what stops it.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use serde_json::{Value, json};
use skerry_api::federatorai::install::{self, Role};
use skerry_api::federatorai::{AlamedaService, AlamedaServiceStatus, InstallationStatus};
use skerry_api::field::{IgnoredField, join};
use skerry_api::keys;
use skerry_reconcile::{Error, Outcome, Reconciler, Result, State, Verdict};

use super::context::Context;
use super::design::Design;
use super::health;
use super::manifests::{Manifests, RESTORE_FLAG, claim_name};
use super::objects::{self, Place, title};

/// Pods and claims are not watched, so they are looked at this often until all is ready.
const STARTING_RECHECK: Duration = Duration::from_secs(3);
/// A name or a node port that is taken may come free without any edit.
const STALLED_RECHECK: Duration = Duration::from_secs(30);
/// Rights are not watched either, and are put back this often.
const SETTLED_RECHECK: Duration = Duration::from_secs(600);
/// An executor that cannot run must not hold a deletion up for ever.
const RESTORE_DEADLINE: SignedDuration = SignedDuration::from_mins(3);

pub struct Services(pub Arc<Context>);

impl Reconciler for Services {
    type Kind = AlamedaService;
    type Status = AlamedaServiceStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, service: &AlamedaService) -> Result<Outcome<AlamedaServiceStatus>> {
        let (context, manifests) = (&*self.0, Manifests(service));
        if let Some(other) = self.acting_instead_of(service) {
            for deployment in Role::ALL.into_iter().filter_map(|role| self.deployment(service, role)) {
                context.installed.delete(&deployment).await?;
            }
            let message =
                format!("only one AlamedaService acts in a cluster, and {other} is older; delete one of them");
            return Ok(Verdict::stalled("AnotherServiceActs", message).with(AlamedaServiceStatus::default()));
        }
        let mut design = Design::of(&service.spec, &context.image)?;
        context.require_nodes()?;

        let mut wanted = manifests.all(&design);
        let mut findings = self.apply(service, &mut design, &wanted).await?;
        let skips_restoring = service.spec.alameda_executor.as_ref().is_some_and(|block| block.replicas == Some(0));
        if !service.spec.enable_execution
            && !skips_restoring
            && let Some(restoring) = self.retire_executor(service).await?
        {
            findings.push(restoring);
            wanted.extend(manifests.access(Role::Executor));
            wanted.push(json!({"kind": "Deployment", "metadata": {"name": Role::Executor.object_name()}}));
        }
        self.remove_all_but(service, &wanted).await?;
        Ok(outcome(service, design, Verdict::gravest(findings)))
    }

    async fn finalize(&self, service: &AlamedaService) -> Result<Option<Outcome<AlamedaServiceStatus>>> {
        if self.acting_instead_of(service).is_some() {
            return Ok(None);
        }
        let has_time =
            service.metadata.deletion_timestamp.as_ref().is_some_and(|it| Timestamp::now() < it.0 + RESTORE_DEADLINE);
        if has_time && let Some(restoring) = self.retire_executor(service).await? {
            return Ok(Some(Outcome::from(restoring).recheck_in(STARTING_RECHECK)));
        }
        self.remove_all_but(service, &[]).await?;
        objects::remove_recommendations(&self.0.client).await.map(|()| None)
    }

    /// Rights that outlived the service would pass to whoever next made an account of the same name.
    async fn abandon(&self, service: &AlamedaService) -> Result<()> {
        match self.acting_instead_of(service) {
            Some(_) => Ok(()),
            None => self.remove_all_but(service, &[]).await,
        }
    }
}

impl Services {
    fn acting_instead_of(&self, service: &AlamedaService) -> Option<String> {
        let acting = install::acting(&self.0.services.all()).filter(|acting| acting.uid() != service.uid())?;
        Some(format!("{}/{}", acting.namespace().unwrap_or_default(), acting.name_any()))
    }

    fn deployment(&self, service: &AlamedaService, role: Role) -> Option<Arc<Deployment>> {
        let deployment = self.0.installed.get(service.metadata.namespace.as_deref(), &role.object_name())?;
        (keys::is_owned_by(&*deployment, service) && !keys::is_deleting(&*deployment)).then_some(deployment)
    }

    /// An object that is refused holds up no other. Returns what is not ready.
    async fn apply(&self, service: &AlamedaService, design: &mut Design, wanted: &[Value]) -> Result<Vec<Verdict>> {
        let (client, mut findings) = (&self.0.client, vec![]);
        let certificate = Manifests(service).certificate().map_err(|error| Error::failing("InternalError", error))?;
        if !Place::of(client, &certificate).exists().await? {
            Place::of(client, &certificate).apply().await?;
        }
        for manifest in wanted {
            let (place, claim) = (Place::of(client, manifest), claim_path(design, manifest));
            match (place.apply().await.map_err(Error::into_verdict), claim) {
                (Ok(applied), _) if manifest["kind"] == "Deployment" => {
                    findings.extend(health::trouble(client, &serde_json::from_value(json!(applied))?).await?);
                }
                (Ok(applied), Some(path)) if applied.data["status"]["phase"] != "Bound" => {
                    let class =
                        applied.data["spec"]["storageClassName"].as_str().map_or("none".into(), |it| format!("{it:?}"));
                    let message =
                        format!("the claim {} is not bound yet; its StorageClass is {class}", applied.name_any());
                    findings.push(Verdict::progressing("ClaimUnbound", message).about(path));
                }
                (Ok(_), _) => {}
                (Err(Ok(refused)), Some(path)) if refused.reason == "Refused" && place.exists().await? => {
                    let reason =
                        format!("the claim stays as it is, and must be deleted to change so: {}", refused.message);
                    design.ignored.push(IgnoredField::new(path, reason));
                }
                (Err(verdict), _) => findings.push(verdict?),
            }
        }
        Ok(findings)
    }

    /// Restarts the executor so that it only restores. `None` once it has, or if there is none.
    async fn retire_executor(&self, service: &AlamedaService) -> Result<Option<Verdict>> {
        let Some(executor) = self.deployment(service, Role::Executor) else { return Ok(None) };
        let mut updated = Deployment::clone(&executor);
        let pod = updated.spec.as_mut().and_then(|spec| spec.template.spec.as_mut());
        let Some(arguments) = pod.and_then(|pod| pod.containers.first_mut()?.args.as_mut()) else { return Ok(None) };
        if !arguments.iter().any(|argument| argument == RESTORE_FLAG) {
            arguments.push(RESTORE_FLAG.into());
            updated = self.0.installed.replace(&updated).await?;
        }
        let Some(trouble) = health::trouble(&self.0.client, &updated).await? else {
            return self.0.installed.delete(&updated).await.map(|()| None);
        };
        Ok(Some(match trouble.state {
            State::Progressing => Verdict::progressing("Restoring", "returning pods to their templates' sizes"),
            _ => trouble.about("cannot restore sizes, which alamedaExecutor.replicas: 0 would skip"),
        }))
    }

    async fn remove_all_but(&self, service: &AlamedaService, wanted: &[Value]) -> Result<()> {
        let wanted: Vec<_> = wanted.iter().map(title).collect();
        for manifest in Manifests(service).removable().iter().filter(|it| !wanted.contains(&title(it))) {
            Place::of(&self.0.client, manifest).remove().await?;
        }
        Ok(())
    }
}

/// The field that asks for a claim, if the manifest is one.
fn claim_path(design: &Design, manifest: &Value) -> Option<String> {
    let mut volumes = design.workloads.iter().flat_map(|it| it.volumes.iter().map(move |volume| (it.role, volume)));
    let (_, volume) =
        volumes.find(|(role, it)| title(manifest) == format!("PersistentVolumeClaim {}", claim_name(*role, it)))?;
    volume.claim.as_ref().map(|(path, _)| path.clone())
}

fn outcome(service: &AlamedaService, design: Design, trouble: Option<Verdict>) -> Outcome<AlamedaServiceStatus> {
    let mut installed = service.status.as_ref().and_then(|status| status.installation_status.clone());
    let version = &service.spec.version;
    if trouble.is_none() && installed.as_ref().is_none_or(|installed| installed.version != *version) {
        installed = Some(InstallationStatus { version: version.clone(), ready_time: Some(Timestamp::now().into()) });
    }
    let recheck = match trouble.as_ref().map(|verdict| verdict.state) {
        None => SETTLED_RECHECK,
        Some(State::Stalled) => STALLED_RECHECK,
        Some(_) => STARTING_RECHECK,
    };
    let running = design.workloads.iter().map(|it| match it.is_stopped {
        true => format!("the {} is stopped", it.role.as_str()),
        false => format!("the {} runs {}", it.role.as_str(), it.image.name),
    });
    let verdict = trouble.unwrap_or_else(|| Verdict::ready(join(running)));
    let image = design.workload(Role::Optimizer).map(|optimizer| optimizer.image.name.clone());
    let status = AlamedaServiceStatus { installation_status: installed, image, ..Default::default() };
    verdict.with(status).ignoring(design.ignored).recheck_in(recheck)
}
