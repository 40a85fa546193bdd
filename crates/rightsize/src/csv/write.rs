//! Recommendations as CSV.

use std::{borrow::Cow, io};

use serde::Serialize;

use crate::{
    Bytes, Cores, Kind,
    recommend::{Confidence, Report},
};

/// The columns, in cores, bytes and money a month.
#[derive(Serialize)]
struct Row<'a> {
    namespace: Option<Cow<'a, str>>,
    kind: Option<&'a Kind>,
    workload: Cow<'a, str>,
    container: Option<Cow<'a, str>>,
    replicas: Option<u32>,
    present_cpu: Option<Cores>,
    present_memory: Option<Bytes>,
    cpu: Option<Cores>,
    memory: Option<Bytes>,
    next_hour_cpu: Option<Cores>,
    next_hour_memory: Option<Bytes>,
    present_cost: Option<String>,
    cost: Option<String>,
    saving: Option<String>,
    confidence: Option<Confidence>,
    reason: &'a str,
    present_cpu_limit: Option<Cores>,
    present_memory_limit: Option<Bytes>,
    cpu_limit: Option<Cores>,
    memory_limit: Option<Bytes>,
}

/// A row for each container.
pub fn report(report: &Report) -> io::Result<String> {
    let mut text = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut text);
    let money = |amount: Option<f64>| amount.map(|amount| format!("{amount:.2}"));
    for container in &report.containers {
        let (id, present, sizing) = (&container.id, &container.present, container.sizing());
        writer.serialize(Row {
            namespace: id.namespace.as_deref().map(inert),
            kind: id.kind.as_ref(),
            workload: inert(&id.workload),
            container: id.container.as_deref().map(inert),
            replicas: present.replicas,
            present_cpu: present.requests.cpu,
            present_memory: present.requests.memory,
            cpu: sizing.and_then(|sizing| sizing.recommended.cpu),
            memory: sizing.and_then(|sizing| sizing.recommended.memory),
            next_hour_cpu: sizing.and_then(|sizing| sizing.next_hour.cpu),
            next_hour_memory: sizing.and_then(|sizing| sizing.next_hour.memory),
            present_cost: money(sizing.and_then(|sizing| sizing.monthly_cost.present)),
            cost: money(sizing.map(|sizing| sizing.monthly_cost.recommended)),
            saving: money(sizing.and_then(|sizing| sizing.monthly_cost.saving)),
            confidence: sizing.map(|sizing| sizing.confidence),
            reason: &container.reason,
            present_cpu_limit: present.limits.cpu,
            present_memory_limit: present.limits.memory,
            cpu_limit: sizing.and_then(|sizing| sizing.recommended_limits.cpu),
            memory_limit: sizing.and_then(|sizing| sizing.recommended_limits.memory),
        })?;
    }
    drop(writer);
    String::from_utf8(text).map_err(io::Error::other)
}

/// Keeps a spreadsheet from running a user's text as a formula.
pub fn inert(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
