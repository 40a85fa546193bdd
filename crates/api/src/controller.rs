//! The parts of the operator, each of which can run without the others.

use std::fmt;
use std::str::FromStr;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Controller {
    /// Hosts, sites, clusters and all that translates into them. It runs in a management cluster.
    Clusters,
    /// The addresses of LoadBalancer Services. It runs in a cluster that Skerry built.
    LoadBalancer,
    /// The status of the power kinds. It runs in the cluster whose nodes are tuned.
    Power,
    /// Sites whose members are the Nodes of the cluster that it runs in. [`Self::Clusters`] includes it.
    Sites,
    /// AlamedaService and AlamedaScaler. It runs in the cluster whose workloads are sized.
    Rightsizing,
    /// The volumes of the default StorageClass, in a cluster that Skerry built.
    Volumes,
    /// The status of the NodePlan: which nodes are needed. It runs in a cluster that Skerry built.
    Autoscaler,
}

impl Controller {
    pub const ALL: &[Self] = &[
        Self::Clusters,
        Self::LoadBalancer,
        Self::Power,
        Self::Sites,
        Self::Rightsizing,
        Self::Volumes,
        Self::Autoscaler,
    ];

    /// As `--controllers` and the Helm chart spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clusters => "clusters",
            Self::LoadBalancer => "load-balancer",
            Self::Power => "power",
            Self::Sites => "sites",
            Self::Rightsizing => "rightsizing",
            Self::Volumes => "volumes",
            Self::Autoscaler => "autoscaler",
        }
    }

    /// The name of the Lease that its leader holds. The Helm chart grants it by this name.
    pub fn lease(self) -> String {
        format!("skerry-{self}")
    }

    /// The definitions of the kinds that it serves.
    pub fn crds(self) -> Vec<CustomResourceDefinition> {
        crate::crds().into_iter().filter(|crd| Self::serving(&crd.spec.group, &crd.spec.names.kind) == self).collect()
    }

    fn serving(group: &str, kind: &str) -> Self {
        match group {
            "skerry.dev" if kind == "NodePlan" => Self::Autoscaler,
            "power.intel.com" => Self::Power,
            "mlsysops.eu" if kind == "MLSysOpsDatacenter" => Self::Sites,
            "federatorai.containers.ai" | "autoscaling.containers.ai" => Self::Rightsizing,
            _ => Self::Clusters,
        }
    }
}

impl fmt::Display for Controller {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Controller {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || Self::ALL.iter().map(|controller| controller.name()).collect::<Vec<_>>().join(", ");
        let found = Self::ALL.iter().find(|controller| controller.name() == name);
        found.copied().ok_or_else(|| format!("there is no such controller; there are: {}", known()))
    }
}
