//! The sites in effect, worked out once for each edit to any of them.

use std::sync::{Arc, Mutex, PoisonError};

use skerry_api::mlsysops::MLSysOpsDatacenter;
use skerry_fleet::sites::Sites;
use skerry_reconcile::Cache;

#[derive(Clone)]
pub struct Register {
    pub all: Cache<MLSysOpsDatacenter>,
    /// The namespaces in which sites take effect.
    trusted: Vec<String>,
    /// With the number of edits that they follow from.
    last: Arc<Mutex<(u64, Arc<Sites>)>>,
}

impl Register {
    pub fn new(all: &Cache<MLSysOpsDatacenter>, trusted: Vec<String>) -> Self {
        Self { all: all.clone(), trusted, last: Arc::default() }
    }

    pub fn current(&self) -> Arc<Sites> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let edits = self.all.edits();
        if last.0 != edits {
            *last = (edits, Arc::new(Sites::resolve(&self.all.all(), &self.trusted)));
        }
        last.1.clone()
    }
}
