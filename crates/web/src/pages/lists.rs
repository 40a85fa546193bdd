//! The pages that list one kind each.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use skerry_api::condition::Phase;
use skerry_api::skerry::Member;
use skerry_view::fleet::{Fleet, Located};

use super::paging::{CARDS, PAGE, Paged, Query, ROWS};
use super::search::Searchable;
use super::{Frame, Hosts, Page, hosts_named};

/// How many hosts of each cluster a slice's card has on a page.
const SLICE_HOSTS: usize = 10;

/// What a slice's card shows of one cluster, beside the slice's own status.
#[derive(Serialize)]
struct SliceRow<'a> {
    members: Paged<&'a Member>,
    hosts: Hosts<'a>,
    /// Absent if the viewer may not list the Cluster.
    phase: Option<Phase>,
}

pub fn hosts(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    let values = context! {list => Serde(query.list(PAGE, ROWS, &fleet.hosts)), saved => Serde(&fleet.saved)};
    Page::new("hosts.html", frame, values)
}

pub fn clusters(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    Page::new("clusters.html", frame, context! {list => Serde(query.list(PAGE, ROWS, &fleet.clusters))})
}

pub fn slices(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    let list = query.list(PAGE, CARDS, &fleet.slices).map(|slice| {
        let namespace = slice.namespace.clone().unwrap_or_default();
        let rows = slice.details.summary.clusters.iter().map(|it| {
            let members = query.within(&format!("{PAGE}-{namespace}_{}", it.cluster), SLICE_HOSTS, &it.hosts);
            let cluster = fleet.cluster(&Located { namespace: namespace.clone(), name: it.cluster.clone() });
            let hosts = hosts_named(fleet, members.items.iter().map(|member| &member.name));
            SliceRow { members, hosts, phase: cluster.map(|cluster| cluster.standing.phase) }
        });
        (slice, Vec::from_iter(rows))
    });
    Page::new("slices.html", frame, context! {list => Serde(list)})
}

pub fn apps(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    let list = query.list(PAGE, CARDS, &fleet.apps).map(|app| {
        (app, query.within(&format!("{PAGE}-{}", app.key().unwrap_or_default()), CARDS, &app.details.copies))
    });
    Page::new("apps.html", frame, context! {list => Serde(list), located => Serde(&fleet.located)})
}

pub fn bundles(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    let list = query
        .list(PAGE, CARDS, &fleet.bundles)
        .map(|it| (it, query.within(&format!("{PAGE}-{}", it.key().unwrap_or_default()), CARDS, &it.details.clusters)));
    Page::new("bundles.html", frame, context! {list => Serde(list), located => Serde(&fleet.located)})
}
