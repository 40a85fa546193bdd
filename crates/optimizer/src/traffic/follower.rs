//! Reads one workload's traffic from Prometheus, and keeps its outlook current.

use std::sync::Arc;

use skerry_api::autoscaling::rules::{ReplicaRule, Traffic, TrafficSource};
use skerry_api::federatorai::settings::PROMETHEUS_URL;
use skerry_rightsize::UnixTime;
use skerry_rightsize::prometheus::Error;
use skerry_rightsize::prometheus::traffic::{Fault, Queries, Subject};
use skerry_rightsize::traffic::{Goal, MINUTE, Reading, Scaler};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Outlook;
use crate::DAY;
use crate::cluster::Key;
use crate::optimizer::State;
use crate::prometheus::Server;

/// A week, and the day that its first hours are compared with.
const HISTORY: u32 = 8 * DAY;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub present: u32,
    pub ready: u32,
}

pub struct Follower {
    state: Arc<State>,
    key: Key,
    rule: ReplicaRule,
    counts: watch::Receiver<Counts>,
    /// `None` until the series have been found, and again once they have gone.
    queries: Option<Queries>,
    /// The time of the next reading that is wanted.
    next: UnixTime,
}

impl Follower {
    pub fn new(state: Arc<State>, key: Key, rule: ReplicaRule, counts: watch::Receiver<Counts>) -> Self {
        Self { state, key, rule, counts, queries: None, next: crate::now().saturating_sub(HISTORY) }
    }

    pub async fn run(mut self, server: Option<Arc<Server>>) {
        let Some(traffic) = self.rule.traffic.clone() else { return };
        let Some(server) = server else {
            let problem = format!("traffic is read from Prometheus; set {PROMETHEUS_URL} in the AlamedaService's env");
            self.publish(Outlook { plan: None, problem: Some(problem) });
            return std::future::pending().await;
        };
        let (delay, utilization) = (traffic.delay.as_secs_f32(), self.rule.utilization as f32);
        let mut scaler = Scaler::new(Goal { delay, utilization, bounds: self.rule.bounds.clone() });
        let recommendation = self.state.cluster.recommendation(&self.key);
        let mut remembered = recommendation.and_then(|it| it.status.as_ref()?.traffic?.replica_capacity);
        let mut plan = None;
        loop {
            let due = Instant::now() + self.state.settings.interval;
            let problem = self.read(&server, &traffic, &mut scaler).await.err().map(|fault| fault.to_string());
            if let Some(capacity) = remembered.take_if(|_| problem.is_none()) {
                scaler.remember_capacity(capacity as f32);
            }
            loop {
                let present = self.counts.borrow_and_update().present;
                plan = if problem.is_none() { scaler.plan(present) } else { plan };
                self.publish(Outlook { plan, problem: problem.clone() });
                if !matches!(timeout_at(due, self.counts.changed()).await, Ok(Ok(()))) {
                    break;
                }
            }
        }
    }

    /// Gives the scaler the minutes that it has missed, and then the present.
    async fn read(&mut self, server: &Server, traffic: &Traffic, scaler: &mut Scaler) -> Result<(), Fault> {
        let queries = match self.queries.take() {
            Some(queries) => queries,
            None => self.find(server, traffic).await?,
        };
        let caught_up = crate::now().saturating_sub(MINUTE);
        while self.next < caught_up {
            let end = caught_up.min(self.next + DAY);
            match queries.history(&server.client, self.next, end).await {
                Ok(readings) => readings.into_iter().for_each(|reading| scaler.observe(reading)),
                // A day that is too much for the server must not keep the present from being read.
                Err(error @ Error::Failed { .. }) => {
                    tracing::warn!(workload = %self.key, %error, "skipped some history")
                }
                Err(error) => return Err(error.into()),
            }
            self.next = end + MINUTE;
        }
        let reading = queries.at(&server.client, crate::now()).await?;
        scaler.observe(Reading { replicas: Some(self.counts.borrow().ready), ..reading });
        (self.next, self.queries) = (reading.time + MINUTE, Some(queries));
        Ok(())
    }

    async fn find(&self, server: &Server, traffic: &Traffic) -> Result<Queries, Fault> {
        let subject = Subject {
            labels: &server.labels,
            namespace: &self.key.namespace,
            name: &self.key.name,
            is_stateful_set: self.key.kind == skerry_rightsize::Kind::StatefulSet,
            exporter_namespace: &traffic.exporter_namespace,
        };
        let (now, ready) = (crate::now(), self.counts.borrow().ready);
        match &traffic.source {
            TrafficSource::Kafka { topic, group } => {
                subject.kafka(&server.client, (topic, group.as_deref()), (now, ready)).await
            }
            TrafficSource::Nginx { service } => subject.nginx(&server.client, service, now).await,
        }
    }

    fn publish(&self, outlook: Outlook) {
        let latest = (self.rule.clone(), outlook);
        if self.state.traffic.all().insert(self.key.clone(), latest.clone()) != Some(latest) {
            self.state.due.notify_one();
        }
    }
}
