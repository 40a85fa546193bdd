//! What the four kinds' reconcilers all read.

use std::sync::{Arc, Mutex, PoisonError};

use skerry_api::condition::Conditioned;
use skerry_api::mlsysops::{MLSysOpsCluster, MLSysOpsContinuum, MLSysOpsNode};
use skerry_apps::Directory;
use skerry_reconcile::{Cache, Change, Kind};

use super::surveys::Surveys;
use crate::context::Context;

pub struct Fleet {
    pub context: Arc<Context>,
    pub nodes: Cache<MLSysOpsNode>,
    pub clusters: Cache<MLSysOpsCluster>,
    pub continuums: Cache<MLSysOpsContinuum>,
    pub surveys: Surveys,
    /// With the number of edits that it follows from.
    directory: Mutex<(u64, Arc<Directory>)>,
}

/// Whether a cluster was edited, or has become Ready or stopped being so.
pub fn is_turn<K: Kind + Conditioned>(change: &Change<K>) -> bool {
    let is_ready = |cluster: Option<&K>| cluster.is_some_and(|it| it.standing().is_ready());
    change.is_edit() || is_ready(change.old) != is_ready(change.new)
}

impl Fleet {
    pub async fn start(context: &Arc<Context>) -> Self {
        let client = &context.client;
        let (nodes, clusters, continuums) =
            tokio::join!(Cache::start(client), Cache::start(client), Cache::start(client));
        Self {
            context: context.clone(),
            nodes,
            clusters,
            continuums,
            surveys: Surveys::default(),
            directory: Mutex::default(),
        }
    }

    pub fn directory(&self) -> Arc<Directory> {
        let mut last = self.directory.lock().unwrap_or_else(PoisonError::into_inner);
        let edits =
            self.nodes.edits() + self.clusters.edits() + self.continuums.edits() + self.context.datacenters.edits();
        if last.0 != edits {
            let all = self.context.sites.current();
            let (sites, refused) = (all.accepted().cloned().collect(), all.refused().to_vec());
            let (nodes, clusters) = (self.trusted(&self.nodes), self.trusted(&self.clusters));
            *last = (edits, Arc::new(Directory::new(nodes, clusters, self.trusted(&self.continuums), sites, refused)));
        }
        last.1.clone()
    }

    fn trusted<K: Kind>(&self, cache: &Cache<K>) -> Vec<Arc<K>> {
        cache.filter(|object| self.context.settings.check_app_namespace(object).is_ok())
    }
}
