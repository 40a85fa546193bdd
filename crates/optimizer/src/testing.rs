//! Objects for the tests of this crate's decisions.

use std::sync::Arc;

use kube::api::ObjectMeta;
use skerry_api::amounts::{Allocation, Amounts, Resource};
use skerry_rightsize::Kind;

use crate::cluster::{Container, Key, Pod, Qos, Template, Workload};

/// CPU and memory; an empty text is unset.
pub fn amounts([cpu, memory]: [&str; 2]) -> Amounts {
    Amounts { cpu: Resource::Cpu.parse(cpu), memory: Resource::Memory.parse(memory) }
}

pub fn allocation(requests: [&str; 2], limits: [&str; 2]) -> Allocation {
    Allocation { requests: amounts(requests), limits: amounts(limits) }
}

/// A ready pod with one container, `app`.
pub fn pod(spec: Allocation) -> Pod {
    let qos = match spec {
        _ if spec == Allocation::default() => Qos::BestEffort,
        _ if spec.requests == spec.limits => Qos::Guaranteed,
        _ => Qos::Burstable,
    };
    let container =
        Container { name: "app".into(), spec, id: Some("f00d".into()), is_ready: true, ..Default::default() };
    let metadata = ObjectMeta { name: Some("web-1".into()), uid: Some("12-ab".into()), ..Default::default() };
    Pod { metadata, is_live: true, qos, containers: vec![container], ..Pod::default() }
}

/// The Deployment `shop/web`, with one such pod.
pub fn workload(spec: Allocation) -> Workload {
    let pod = pod(spec);
    Workload {
        key: Key { namespace: "shop".into(), kind: Kind::Deployment, name: "web".into() },
        template: Arc::new(Template { replicas: Some(1), containers: pod.containers.clone(), ..Default::default() }),
        pods: vec![Arc::new(pod)],
        autoscaler: None,
    }
}
