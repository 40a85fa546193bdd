//! Tells the management cluster which nodes a cluster needs.

pub async fn run(_: kube::Client, _: skerry_reconcile::Starting) {}
