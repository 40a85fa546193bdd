//! What an administrator can set.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::SignedDuration;
use skerry_reconcile::{Error, Result};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Where sites take effect.
    pub site_namespaces: Vec<String>,
    /// Where ComputeResources take effect.
    pub inventory_namespaces: Vec<String>,
    /// Where Bundles and apps take effect. They act with the operator's own rights in each cluster.
    pub app_namespaces: Vec<String>,
    /// How often a settled host or cluster is checked. No retry waits longer.
    pub check_interval: Duration,
    /// In a fleet of more Hosts, settled ones and their clusters are checked less often, in proportion.
    pub hosts_per_interval: Option<NonZeroU32>,
    pub certificate_lifetime: SignedDuration,
    pub snapshot_interval: SignedDuration,
    /// So long before its start is a booked slice built.
    pub booking_lead: SignedDuration,
    /// So long must a host with a power switch have been free before it sleeps. If absent, none does.
    pub sleep_free_hosts_after: Option<SignedDuration>,
    /// Where hosts and kubeconfigs reach the gateway, if there is one.
    pub gateway: Option<skerry_tunnel::Address>,
    pub google: GoogleSettings,
}

impl Settings {
    pub(crate) fn check_app_namespace(&self, object: &impl kube::Resource) -> Result<()> {
        if object.meta().namespace.as_ref().is_some_and(|namespace| self.app_namespaces.contains(namespace)) {
            return Ok(());
        }
        let remedy =
            format!("move it to one of {}, or add its own to SKERRY_APP_NAMESPACES", self.app_namespaces.join(", "));
        Err(Error::stalled("UntrustedNamespace", format!("metadata.namespace: it is not trusted; {remedy}")))
    }

    /// The time between two checks of what has settled, in a fleet of so many Hosts.
    pub fn routine_interval(&self, hosts: usize) -> Duration {
        let Some(limit) = self.hosts_per_interval.map(NonZeroU32::get) else { return self.check_interval };
        self.check_interval.saturating_mul(u32::try_from(hosts).unwrap_or(u32::MAX).max(limit)) / limit
    }

    /// The same for a cluster, which in a small fleet is checked twice as often, so that it is whole within one interval.
    pub fn cluster_interval(&self, hosts: usize) -> Duration {
        let is_small = self.hosts_per_interval.is_none_or(|limit| hosts <= limit.get() as usize / 2);
        if is_small { self.check_interval / 2 } else { self.routine_interval(hosts) }
    }
}

/// Where the google back end makes its resources. A WorkloadCluster that needs a missing one waits for it.
#[derive(Clone, Debug, Default)]
pub struct GoogleSettings {
    pub project: Option<String>,
    pub project_number: Option<u64>,
    /// One that Config Connector acts on.
    pub namespace: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        Self {
            site_namespaces: names(&["skerry-system", "default", "mlsysops-framework"]),
            inventory_namespaces: names(&["skerry-system", "swn"]),
            app_namespaces: names(&["skerry-system", "default", "mlsysops", "mlsysops-framework"]),
            check_interval: Duration::from_secs(60),
            hosts_per_interval: NonZeroU32::new(500),
            certificate_lifetime: skerry_provision::pki::DEFAULT_LIFETIME,
            snapshot_interval: SignedDuration::from_hours(6),
            booking_lead: SignedDuration::from_mins(20),
            sleep_free_hosts_after: None,
            gateway: None,
            google: GoogleSettings::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_fleet_is_checked_less_often_and_only_by_default() {
        let seconds = |settings: Settings| [0, 500, 750, 5000].map(|hosts| settings.routine_interval(hosts).as_secs());
        assert_eq!(seconds(Settings::default()), [60, 60, 90, 600]);
        assert_eq!(seconds(Settings { hosts_per_interval: None, ..Default::default() }), [60; 4]);
    }
}
