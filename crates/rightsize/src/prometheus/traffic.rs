//! A workload's traffic, from the series of kafka_exporter or ingress-nginx.

use std::collections::BTreeMap;

use super::{Client, Error, Window, matcher, quote};
use crate::{
    DAY, HOUR, UnixTime,
    traffic::{MINUTE, Reading, Strain},
};

/// A scrape renames ingress-nginx's own `namespace` and `service` where it adds labels of those names.
const INGRESS_LABELS: [(&str, &str); 4] = [
    ("exported_namespace", "exported_service"),
    ("exported_namespace", "service"),
    ("namespace", "exported_service"),
    ("namespace", "service"),
];

/// A workload, as far as finding its series goes.
pub struct Subject<'a> {
    /// Labels that every series must have.
    pub labels: &'a [(String, String)],
    pub namespace: &'a str,
    pub name: &'a str,
    pub is_stateful_set: bool,
    /// A name that Kubernetes allows, and so one that means nothing special in a regular expression.
    pub exporter_namespace: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Server(#[from] Error),
    #[error("Prometheus at {server} has no recent series {series}; {remedy}")]
    Missing { server: String, series: String, remedy: &'static str },
    #[error("the topic {topic:?} has {count} consumer groups; name one in consumerGroup.groupId")]
    SeveralGroups { topic: String, count: usize },
}

/// The queries for one workload.
pub struct Queries {
    arrivals: String,
    served: String,
    replicas: String,
    strain: StrainQueries,
    /// For the message when they find nothing.
    needs: (String, &'static str),
}

enum StrainQueries {
    Lag { messages: String, lagging: String, partitions: String },
    ResponseTime(String),
}

impl Subject<'_> {
    /// Without a group, it is the topic's only one. `ready` replicas are its members at `now`.
    pub async fn kafka(
        &self,
        client: &Client,
        (topic, group): (&str, Option<&str>),
        (now, ready): (UnixTime, u32),
    ) -> Result<Queries, Fault> {
        const REMEDY: &str = "check the topic, groupId and exporterNamespace, and that kafka_exporter is scraped";
        // The exporter's namespace is in whichever label its scrape adds, if any.
        let here = quote(&format!("{}|", self.exporter_namespace));
        let exporter = format!("{}namespace=~{here},kubernetes_namespace=~{here},", self.common()?);
        let of_topic = format!("{exporter}{}", matcher("topic", topic)?);
        let offsets = format!("kafka_consumergroup_current_offset{{{of_topic}}}");
        let group = match group {
            Some(group) => group.to_owned(),
            None => {
                let mut groups = client.label_values("consumergroup", &offsets, before(now, HOUR)).await?;
                if groups.len() > 1 {
                    return Err(Fault::SeveralGroups { topic: topic.into(), count: groups.len() });
                }
                groups.pop_first().ok_or_else(|| missing(client, &offsets, REMEDY))?
            }
        };
        let of_group = matcher("consumergroup", &group)?;
        let produced = format!("kafka_topic_partition_current_offset{{{of_topic}}}");
        let committed = format!("kafka_consumergroup_current_offset{{{of_topic}{of_group}}}");
        // More replicas would not move a partition whose consumer is stuck, so its lag is left out.
        let lags = format!(
            "max by (partition) (kafka_consumergroup_lag{{{of_topic}{of_group}}} > 0 and changes({committed}[11m]) > 0)"
        );
        // Offsets are gauges, and can be set back. Several exporters may report the same partition.
        let pace = |offsets: &str| format!("sum(max by (partition) (clamp_min({}, 0)))", per_second("deriv", offsets));
        let members = format!("max(kafka_consumergroup_members{{{exporter}{of_group}}})");
        let members_now = values(client, &members, before(now, 0)).await?.pop_last().map_or(0.0, |(_, count)| count);
        let members_each = (members_now / ready.max(1) as f32).round().max(1.0);
        Ok(Queries {
            arrivals: pace(&produced),
            served: pace(&committed),
            replicas: format!("{} or ceil({members} / {members_each})", self.replicas()?),
            strain: StrainQueries::Lag {
                messages: format!("sum({lags})"),
                lagging: format!("count({lags} > scalar(max({lags})) / 10)"),
                partitions: format!(
                    "max(kafka_topic_partitions{{{of_topic}}}) or count(count by (partition) ({produced}))"
                ),
            },
            needs: (format!("{committed}, or none of the topic's own offsets"), REMEDY),
        })
    }

    pub async fn nginx(&self, client: &Client, service: &str, now: UnixTime) -> Result<Queries, Fault> {
        const REMEDY: &str =
            "check serviceName and exporterNamespace, and that ingress-nginx's metrics are on and scraped";
        let controller = format!("{}{}", self.common()?, matcher("controller_namespace", self.exporter_namespace)?);
        let mut requests = String::new();
        for (namespace_label, service_label) in INGRESS_LABELS {
            let of = format!(
                "{controller}{}{}",
                matcher(namespace_label, self.namespace)?,
                matcher(service_label, service)?
            );
            requests = format!("nginx_ingress_controller_requests{{{of}}}");
            if client.label_values(service_label, &requests, before(now, DAY)).await?.is_empty() {
                continue;
            }
            let total = |name: &str, more: &str| {
                format!("sum({})", per_second("rate", &format!("nginx_ingress_controller_{name}{{{of}{more}}}")))
            };
            let mean = |histogram: &str| {
                let [sum, count] =
                    ["sum", "count"].map(|part| total(&format!("{histogram}_duration_seconds_{part}"), ""));
                format!("{sum} / {count} >= 0")
            };
            return Ok(Queries {
                arrivals: total("requests", ""),
                served: format!("{} or vector(0)", total("requests", r#"status!~"5..""#)),
                replicas: self.replicas()?,
                // The first leaves out the time that slow clients take.
                strain: StrainQueries::ResponseTime(format!("{} or {}", mean("response"), mean("request"))),
                needs: (format!("{requests}, or none of their durations"), REMEDY),
            });
        }
        Err(missing(client, &requests, REMEDY))
    }

    fn common(&self) -> Result<String, Error> {
        self.labels.iter().map(|(name, value)| matcher(name, value)).collect()
    }

    /// From kube-state-metrics.
    fn replicas(&self) -> Result<String, Error> {
        let (kind, state) = if self.is_stateful_set { ("statefulset", "ready") } else { ("deployment", "available") };
        let of = [self.common()?, matcher("namespace", self.namespace)?, matcher(kind, self.name)?].concat();
        Ok(format!("max(kube_{kind}_status_replicas_{state}{{{of}}})"))
    }
}

impl Queries {
    /// A reading for each minute from `start` to `end` that has all its series. A day is a fair size for one call.
    pub async fn history(&self, client: &Client, start: UnixTime, end: UnixTime) -> Result<Vec<Reading>, Error> {
        let read = |query| values(client, query, Window { start, end });
        let arrivals = read(&self.arrivals).await?;
        if arrivals.is_empty() {
            return Ok(Vec::new());
        }
        let (served, replicas) = (read(&self.served).await?, read(&self.replicas).await?);
        let strains: BTreeMap<_, _> = match &self.strain {
            StrainQueries::Lag { messages, lagging, partitions } => {
                let (messages, lagging) = (read(messages).await?, read(lagging).await?);
                let lag = |time, partitions: f32| Strain::Lag {
                    messages: messages.get(&time).copied().unwrap_or(0.0),
                    lagging: lagging.get(&time).map_or(0, |&count| count as u32),
                    partitions: partitions as u32,
                };
                read(partitions).await?.into_iter().map(|(time, count)| (time, lag(time, count))).collect()
            }
            StrainQueries::ResponseTime(seconds) => {
                let idle = arrivals.iter().filter(|&(_, &rate)| rate == 0.0).map(|(&time, _)| (time, 0.0));
                idle.chain(read(seconds).await?).map(|(time, seconds)| (time, Strain::ResponseTime(seconds))).collect()
            }
        };
        let reading = |(time, arrivals)| {
            let replicas = replicas.get(&time).map(|&count| count as u32);
            Some(Reading { time, arrivals, served: *served.get(&time)?, replicas, strain: *strains.get(&time)? })
        };
        Ok(arrivals.into_iter().filter_map(reading).collect())
    }

    pub async fn at(&self, client: &Client, time: UnixTime) -> Result<Reading, Fault> {
        self.history(client, time, time).await?.pop().ok_or_else(|| missing(client, &self.needs.0, self.needs.1))
    }
}

/// Each series' change over the shortest time that holds two of its scrapes. One that has ended no longer counts.
fn per_second(function: &str, series: &str) -> String {
    format!("({function}({series}[1m]) or {function}({series}[150s]) or {function}({series}[11m])) and {series}")
}

async fn values(client: &Client, query: &str, window: Window) -> Result<BTreeMap<UnixTime, f32>, Error> {
    let result = client.range_every(MINUTE, query, window).await?;
    Ok(result.iter().flat_map(|points| points.iter()).map(|(time, value)| (time, value as f32)).collect())
}

fn before(end: UnixTime, seconds: u32) -> Window {
    Window { start: end.saturating_sub(seconds), end }
}

fn missing(client: &Client, series: &str, remedy: &'static str) -> Fault {
    Fault::Missing { server: client.server(), series: series.into(), remedy }
}
