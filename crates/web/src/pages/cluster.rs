//! The pages of one cluster: its progress, nodes and sleep.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use skerry_api::skerry::Member;
use skerry_view::Entry;
use skerry_view::autoscaling::Autoscaling;
use skerry_view::fleet::{Fleet, Progress};
use skerry_view::inside::{Inside, Unread};

use super::demand_chart::DemandChart;
use super::paging::{CARDS, PAGE, Query, ROWS};
use super::search::Searchable;
use super::{Frame, Hosts, Page, hosts_named};

/// How an app or a Bundle fares in this cluster.
#[derive(Serialize)]
struct Delivered<'a> {
    what: &'static str,
    word: &'a str,
    text: &'a str,
}

impl Searchable for Delivered<'_> {
    fn terms(&self) -> Vec<&str> {
        vec![self.what, self.word, self.text]
    }
}

pub fn progress(frame: &Frame, fleet: &Fleet, cluster: &Progress, query: &Query) -> Page {
    let list = query.list(PAGE, ROWS, &cluster.members);
    let hosts = hosts_named(fleet, list.items.iter().map(|member| &member.name));
    let delivered = query.list("page-delivered", CARDS, delivered(fleet, cluster));
    let values = context! {list => Serde(list), hosts => Serde(hosts), delivered => Serde(delivered)};
    Page::new("cluster.html", frame, values)
}

fn delivered<'a>(fleet: &'a Fleet, cluster: &Progress) -> Vec<Entry<Delivered<'a>>> {
    let is_here = |name: &str| fleet.located.get(name).is_some_and(|at| Some(at) == cluster.at.as_ref());
    let mut all = vec![];
    for app in &fleet.apps {
        for copy in app.details.copies.iter().filter(|copy| is_here(&copy.cluster)) {
            let word = match (copy.leaving, copy.ready) {
                (true, _) => "Leaving",
                (false, true) => "Ready",
                (false, false) => "Not ready",
            };
            all.push(app.with(Delivered { what: "App", word, text: &copy.why }));
        }
    }
    for bundle in &fleet.bundles {
        let here = bundle.details.clusters.iter().filter(|it| is_here(&it.name));
        all.extend(here.map(|it| bundle.with(Delivered { what: "Bundle", word: &it.reason, text: &it.message })));
    }
    all
}

/// Only the nodes on the page are asked about.
pub async fn nodes(
    frame: &Frame<'_>,
    fleet: &Fleet,
    cluster: &Progress,
    inside: &Inside,
    query: &Query,
) -> Result<Page, Unread> {
    let own = if cluster.attached.is_some() { Some(inside.own_members().await?) } else { None };
    let list = query.list::<&Member>(PAGE, CARDS, own.as_ref().unwrap_or(&cluster.members));
    let (nodes, hosts) = match own {
        Some(_) => (inside.own_nodes(&list.items).await, Hosts::new()),
        None => (inside.nodes(&list.items).await?, hosts_named(fleet, list.items.iter().map(|member| &member.name))),
    };
    Ok(Page::new("nodes.html", frame, context! {list => Serde(list), nodes => Serde(nodes), hosts => Serde(hosts)}))
}

pub fn sleep(frame: &Frame, fleet: &Fleet, mut autoscaling: Option<Autoscaling>, query: &Query) -> Page {
    let (mut charts, mut lists) = (vec![], vec![]);
    if let Some(Autoscaling { pools, time, .. }) = &mut autoscaling {
        for pool in pools {
            charts.push(DemandChart::of(pool, time.as_second()));
            lists.push(query.list(&format!("{PAGE}-{}", pool.name), ROWS, std::mem::take(&mut pool.nodes)));
        }
    }
    let hosts = hosts_named(fleet, lists.iter().flat_map(|list| &list.items).map(|node| &node.name));
    let values = context! {
        autoscaling => Serde(autoscaling), charts => Serde(charts), lists => Serde(lists), hosts => Serde(hosts)
    };
    Page::new("sleep.html", frame, values)
}
