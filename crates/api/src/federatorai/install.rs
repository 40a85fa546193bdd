//! The names, paths and ports that the operator installs and that the installed programs rely on.

use std::sync::Arc;

use kube::ResourceExt;

use super::AlamedaService;
use crate::names;

pub const REST_SERVICE: &str = "federatorai-rest";
pub const HTTP_PORT: u16 = 5055;
pub const HTTPS_PORT: u16 = 5056;
/// Holds `tls.crt`, `tls.key` and `ca.crt`.
pub const TLS_SECRET: &str = "skerry-optimizer-tls";
/// On all that is made for a service, recommendations included.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "skerry-rightsizing");

/// The three workloads of a service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Optimizer,
    Executor,
    Preloader,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Optimizer, Self::Executor, Self::Preloader];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Optimizer => "optimizer",
            Self::Executor => "executor",
            Self::Preloader => "preloader",
        }
    }

    /// The name of its Deployment and its ServiceAccount, and the field manager of its writes.
    pub fn object_name(self) -> String {
        format!("skerry-{}", self.as_str())
    }
}

/// The one service that acts in a cluster: the oldest.
pub fn acting(services: &[Arc<AlamedaService>]) -> Option<Arc<AlamedaService>> {
    let has_run = |service: &AlamedaService| service.status.as_ref().is_some_and(|status| status.image.is_some());
    // Creation times are whole seconds. Between two of one age, the one that already runs stays.
    let rank = |service: &&Arc<AlamedaService>| {
        (service.creation_timestamp(), !has_run(service), service.namespace(), service.name_any())
    };
    services.iter().min_by_key(rank).cloned()
}

/// The value of [`ALAMEDA_SERVICE`](crate::keys::label::ALAMEDA_SERVICE) on a service's workloads.
pub fn label_value(service: &AlamedaService) -> String {
    names::to_label_value(&service.name_any())
}

/// Whether it carries [`MANAGED_BY`].
pub fn is_managed(object: &impl kube::Resource) -> bool {
    crate::keys::label_of(object, MANAGED_BY.0) == Some(MANAGED_BY.1)
}

/// The selector that finds what carries [`MANAGED_BY`].
pub fn managed_selector() -> String {
    format!("{}={}", MANAGED_BY.0, MANAGED_BY.1)
}
