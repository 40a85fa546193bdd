//! MLSysOpsApp: places it, keeps each copy as written, and moves it. Its three companion kinds report what they have found.

mod companions;
mod copy;
mod fleet;
mod goals;
mod placing;
mod status;
mod surveys;

use std::sync::Arc;

use skerry_api::mlsysops::MLSysOpsApp;
use skerry_reconcile::{Cache, Driver};

use self::fleet::{Fleet, is_turn};
use self::placing::Apps;
use crate::context::Context;

pub async fn run(context: &Arc<Context>) {
    let (fleet, cache) = tokio::join!(Fleet::start(context), Cache::<MLSysOpsApp>::start(&context.client));
    let fleet = Arc::new(fleet);
    let apps = Driver::new(Apps { fleet: fleet.clone(), cache: cache.clone() }, &cache)
        .max_backoff(context.settings.check_interval / 2)
        .watches(&fleet.nodes, cache.all_on_edit())
        .watches(&fleet.clusters, cache.all_on_edit())
        .watches(&fleet.continuums, cache.all_on_edit())
        .watches(&context.datacenters, cache.all_on_edit())
        .watches(&context.attached, cache.all_if(is_turn))
        .watches(&context.clusters, cache.all_if(is_turn));
    tokio::join!(apps.run(), companions::run(&fleet));
}
