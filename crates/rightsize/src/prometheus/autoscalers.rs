//! HorizontalPodAutoscalers, from kube-state-metrics.

use std::collections::HashMap;

use super::{Error, Scope, client::Points, label, owners::Object};
use crate::{Kind, UnixTime, present::Autoscaler};

/// By the kind and name of what each scales.
pub async fn fetch(scope: &Scope<'_>, now: UnixTime) -> Result<HashMap<Object, Autoscaler>, Error> {
    let fetch =
        async |metric| scope.latest(&scope.select(&format!("kube_horizontalpodautoscaler_{metric}"), ""), now).await;
    let (infos, targets) = (fetch("info").await?, fetch("spec_target_metric").await?);
    let (least, most) = (fetch("spec_min_replicas").await?, fetch("spec_max_replicas").await?);
    let describe = |info: &Points| {
        let name = label(&info.metric, "horizontalpodautoscaler");
        let own = |series: &&Points| label(&series.metric, "horizontalpodautoscaler") == name;
        let count = |all: &[Points]| all.iter().find(own).and_then(Points::value).map(|count| count as u32);
        let target = |resource| targets.iter().filter(own).find(|t| label(&t.metric, "metric_name") == resource);
        let utilization = target("cpu").filter(|cpu| label(&cpu.metric, "metric_target_type") == "utilization");
        let autoscaler = Autoscaler {
            min_replicas: count(&least).unwrap_or(1),
            max_replicas: count(&most).unwrap_or(u32::MAX),
            on_cpu: target("cpu").is_some(),
            on_memory: target("memory").is_some(),
            cpu_utilization: utilization.and_then(Points::value).map(|percent| percent / 100.0),
        };
        let kind = Kind::named(label(&info.metric, "scaletargetref_kind"));
        ((kind, label(&info.metric, "scaletargetref_name").to_owned()), autoscaler)
    };
    Ok(infos.iter().map(describe).collect())
}
