//! Tables with a row for each time and a column for each pod, as Grafana exports a panel.

use super::{
    header::{Column, Layout},
    identity::{self, Fields, POD},
    rows::{self, Rows},
};

/// The lines that Kubernetes' usual dashboards draw beside their pods, as [`identity::plain`] spells them.
const GUIDES: [&str; 9] =
    ["request", "requests", "limit", "limits", "quotarequests", "quotalimits", "maxcapacity", "total", "sum"];

#[derive(Debug)]
pub struct Series {
    pub identity: Fields<String>,
    pub column: Column,
}

/// Whom a column is about: its title is a pod's name, a path, or labels as Prometheus prints them.
/// `None` if it is no usage, or lacks one of the `wanted` labels.
pub fn legend(title: &str, wanted: &[(String, String)]) -> Option<Fields<String>> {
    let Some((_, labels)) = title.strip_suffix('}').and_then(|title| title.split_once('{')) else {
        let mut fields = Fields::<String>::default();
        fields[POD] = title.into();
        return Some(fields).filter(|_| !title.is_empty() && !GUIDES.contains(&identity::plain(title).as_str()));
    };
    let pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
    let labels: Vec<_> = pairs.map(|(name, value)| (name.trim(), value.trim().trim_matches('"'))).collect();
    let is_wanted = wanted.iter().all(|(name, value)| labels.contains(&(name, value)));
    Some(identity::of_labels(labels.into_iter())).filter(|fields| is_wanted && fields[identity::CONTAINER] != "POD")
}

pub fn parse(block: &[u8], layout: &Layout, series: &[Series]) -> Rows {
    let mut columns = vec![Vec::new(); series.len()];
    let mut rows = rows::parse(block, layout, |_, line, row| {
        let time = row.time()?;
        for (Series { column, .. }, samples) in series.iter().zip(&mut columns) {
            let value = row.amount(Some(*column))?;
            samples.extend((!value.is_nan()).then(|| (line, column.amount.sample(time, value))));
        }
        Ok(())
    });
    for (Series { identity, .. }, samples) in series.iter().zip(columns) {
        samples
            .into_iter()
            .for_each(|(line, sample)| rows.push(line, identity.each_ref().map(String::as_bytes), sample, None));
    }
    rows
}
