//! One Cluster, as one reconcile works on it.

use std::sync::Arc;

use skerry_api::skerry::Cluster;
use skerry_provision::artifacts::{KubernetesVersion, Release};
use skerry_provision::vanilla::Kit;
use skerry_reconcile::Result;

use super::design::Design;
use super::member::{self, Member};
use super::record::{Built, Record};
use crate::context::Context;
use crate::failure::{download_error, install_error, internal};
use crate::report::Report;
use crate::store::Stored;

#[derive(Clone)]
pub struct Scope {
    pub context: Arc<Context>,
    /// With the last spec that was valid.
    pub cluster: Arc<Cluster>,
    pub id: String,
    pub design: Arc<Design>,
    /// Absent for plain machines, and until building starts.
    pub built: Option<Arc<Built>>,
}

impl Scope {
    /// As they are by now.
    pub fn members(&self) -> Vec<Member> {
        member::all(&self.context, &self.id)
    }

    /// For what only a cluster with Kubernetes is ever asked to do.
    pub fn built(&self) -> Result<&Built> {
        self.built.as_deref().ok_or_else(|| internal("the cluster has no Kubernetes"))
    }

    /// Writes the record, if it differs.
    pub async fn store(&self, built: Built) -> Result<Self> {
        let record = Record { kubernetes: Some(built) };
        record.store(&self.context, &self.id).await?;
        Ok(Self { built: record.kubernetes.map(Arc::new), ..self.clone() })
    }

    pub async fn kit(&self, version: &str) -> Result<Kit> {
        self.context.environment.depot.kit(self.built()?.release_at(version)?).await.map_err(install_error)
    }

    /// Where kubectl and Helm come from, for plain machines too.
    pub fn tools(&self) -> Result<Release> {
        match &self.built {
            Some(built) => built.release(),
            None => {
                self.context.environment.depot.artifacts.pinned(KubernetesVersion::default()).map_err(download_error)
            }
        }
    }

    /// Runs `work` as one of the cluster's [tasks](crate::tasks).
    pub async fn in_background<F: Future<Output = Result<Report>> + Send + 'static>(
        &self,
        name: &'static str,
        work: impl FnOnce(Self) -> F,
    ) -> Result<Option<Report>> {
        self.context.tasks.run((&self.id, self.cluster.metadata.generation), name, work(self.clone())).await
    }
}
