//! The series that kafka_exporter and ingress-nginx would have given, for replicas that each serve 100 a second.

use std::ops::Range;

use super::server::Metrics;

/// The times at which series are scraped.
#[derive(Clone)]
pub struct Scrapes {
    pub during: Range<u32>,
    pub every: u32,
}

impl Scrapes {
    fn gauge(&self, value: impl Fn(u32) -> f64) -> Vec<(u32, f64)> {
        self.during.clone().step_by(self.every as usize).map(|time| (time, value(time))).collect()
    }

    fn counter(&self, rate: impl Fn(u32) -> f64) -> Vec<(u32, f64)> {
        let add = |sum: &mut f64, (time, rate): (u32, f64)| {
            *sum += rate * f64::from(self.every);
            Some((time, *sum))
        };
        self.gauge(rate).into_iter().scan(0.0, add).collect()
    }

    /// A topic of three partitions, and a group. `state` gives the arrival rate and the group's members at each time.
    pub fn kafka(&self, metrics: &mut Metrics, scrape: &str, group: &str, state: impl Fn(u32) -> (f64, u32)) {
        let (produced, mut offset) = (self.counter(|time| state(time).0 / 3.0), 0.0);
        let commit = |&(time, end): &(u32, f64)| {
            offset = end.min(offset + f64::from(state(time).1 * self.every) * 100.0 / 3.0);
            (time, offset)
        };
        let committed: Vec<_> = produced.iter().map(commit).collect();
        let (topic, group) = (format!(r#"{scrape},topic="orders""#), format!("consumergroup={group:?}"));
        metrics.add(&format!("kafka_topic_partitions{{{topic}}}"), self.gauge(|_| 3.0));
        metrics
            .add(&format!("kafka_consumergroup_members{{{scrape},{group}}}"), self.gauge(|time| state(time).1.into()));
        for partition in 0..3 {
            let of = format!(r#"{topic},partition="{partition}""#);
            metrics.add(&format!("kafka_topic_partition_current_offset{{{of}}}"), produced.clone());
            metrics.add(&format!("kafka_consumergroup_current_offset{{{of},{group}}}"), committed.clone());
            let lag = produced.iter().zip(&committed).map(|(end, done)| (end.0, end.1 - done.1));
            metrics.add(&format!("kafka_consumergroup_lag{{{of},{group}}}"), lag);
        }
    }

    /// One controller's series for the Deployment `web` in `namespace`, whose Service is named by `service`. `state`
    /// gives the rate at which clients would ask, and the replicas. A response takes 50 ms, or at saturation a second.
    pub fn nginx(&self, metrics: &mut Metrics, namespace: &str, service: &str, state: impl Fn(u32) -> (f64, u32)) {
        let served = |time| state(time).0.min(100.0 * f64::from(state(time).1));
        let busy = |time| served(time) * if served(time) < state(time).0 { 1.0 } else { 0.05 };
        let of = format!(r#"{{controller_namespace="ingress-nginx",{service},status="200",method="GET"}}"#);
        metrics.add(&format!("nginx_ingress_controller_requests{of}"), self.counter(served));
        metrics.add(&format!("nginx_ingress_controller_response_duration_seconds_count{of}"), self.counter(served));
        metrics.add(&format!("nginx_ingress_controller_response_duration_seconds_sum{of}"), self.counter(busy));
        let available =
            format!(r#"kube_deployment_status_replicas_available{{namespace="{namespace}",deployment="web"}}"#);
        metrics.add(&available, self.gauge(|time| state(time).1.into()));
    }
}
