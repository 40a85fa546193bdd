//! The dashboard's first page: counts, what is not ready, what sleeps, and the sites.

use std::cmp::Reverse;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use skerry_api::condition::{Phase, Standing};
use skerry_api::mlsysops::Layer;
use skerry_view::Entry;
use skerry_view::fleet::{Fleet, Located, Machine, Site};

use super::map::Map;
use super::paging::{CARDS, PAGE, Query, ROWS};
use super::search::Searchable;
use super::tone::Tone;
use super::{Frame, Page};

/// How many lines each of the lists above the sites has on a page.
const NOTES: usize = 10;

#[derive(Serialize)]
struct Tile {
    what: &'static str,
    count: usize,
    not_ready: usize,
    /// The worst of those.
    tone: Option<Tone>,
}

#[derive(Serialize)]
struct Fault<'a> {
    /// Absent for an object that cannot be read, whose name includes its kind.
    what: Option<&'static str>,
    at: Option<&'a Located>,
}

impl Searchable for Fault<'_> {
    fn terms(&self) -> Vec<&str> {
        Vec::from_iter(self.what)
    }
}

/// A site's pin, and the heading of its card.
#[derive(Serialize)]
struct Mark<'a> {
    key: Option<String>,
    id: &'a str,
    layer: Layer,
    members: usize,
    word: String,
    /// The worst of the site's own and its hosts', if any of them is not ready.
    trouble: Option<Tone>,
    #[serde(skip)]
    location: Option<(f64, f64)>,
}

#[derive(Serialize)]
struct Card<'a> {
    site: &'a Entry<Site>,
    mark: Mark<'a>,
    /// Those that are not ready come first.
    hosts: Vec<&'a Entry<Machine>>,
    more_hosts: usize,
}

pub fn front(frame: &Frame, fleet: &Fleet, query: &Query) -> Page {
    let mut sites = Vec::from_iter(&fleet.sites);
    sites.sort_by_key(|site| site.details.summary.layer as u8);
    let mut marks = Vec::from_iter(sites.iter().filter(|site| query.finds(site)).map(|site| mark(fleet, site)));
    // The first of the pins that are close together gets the label.
    marks.sort_by_key(|mark| Reverse(mark.trouble));
    let sleeping = fleet.hosts.iter().filter(|host| host.details.summary.sleep.is_some());
    let is_asleep = |host: &&Entry<Machine>| host.details.summary.sleep.as_ref().is_some_and(|it| it.is_asleep());
    let loose = fleet.hosts.iter().filter(|host| host.details.summary.site.is_none());
    let values = context! {
        tiles => Serde(tiles(fleet)),
        faults => Serde(query.list("page-faults", NOTES, faults(fleet))),
        asleep => sleeping.clone().filter(is_asleep).count(),
        sleeping => Serde(query.list("page-sleeping", NOTES, sleeping)),
        saved => Serde(&fleet.saved),
        map => Serde(Map::of(marks.iter().map(|mark| mark.location))),
        marks => Serde(marks),
        sites => Serde(query.list(PAGE, CARDS, sites).map(|site| card(fleet, site))),
        loose => Serde(query.list("page-loose", ROWS, loose)),
        has_sandbox => fleet.hosts.iter().any(|host| host.details.summary.sandbox),
    };
    Page::new("fleet.html", frame, values)
}

fn trouble<D>(entry: &Entry<D>) -> Option<Tone> {
    entry.needs_attention().then(|| Tone::of(entry).max(Tone::Busy))
}

fn members<'a>(fleet: &'a Fleet, site: &'a Entry<Site>) -> impl Iterator<Item = &'a Entry<Machine>> {
    site.details.nodes.iter().filter_map(|name| fleet.host(name))
}

fn mark<'a>(fleet: &'a Fleet, site: &'a Entry<Site>) -> Mark<'a> {
    let summary = &site.details.summary;
    let word = match summary.not_ready {
        hosts @ 1.. if site.standing.is_ready() => format!("{hosts} of {} not ready", summary.members),
        _ if site.paused => "Paused".into(),
        _ => site.standing.reason.clone(),
    };
    Mark {
        key: site.key(),
        id: &summary.id,
        layer: summary.layer,
        members: summary.members,
        word,
        trouble: members(fleet, site).filter_map(trouble).chain(trouble(site)).max(),
        location: site.details.location,
    }
}

fn card<'a>(fleet: &'a Fleet, site: &'a Entry<Site>) -> Card<'a> {
    let mut hosts = Vec::from_iter(members(fleet, site));
    hosts.sort_by_key(|host| (Reverse(trouble(host)), &host.name));
    let more_hosts = hosts.len().saturating_sub(CARDS);
    hosts.truncate(CARDS);
    Card { site, mark: mark(fleet, site), hosts, more_hosts }
}

fn tiles(fleet: &Fleet) -> [Tile; 6] {
    fn tile<'a, D>(what: &'static str, all: &'a [Entry<D>], trouble: impl Fn(&'a Entry<D>) -> Option<Tone>) -> Tile {
        let tones = Vec::from_iter(all.iter().filter_map(trouble));
        Tile { what, count: all.len(), not_ready: tones.len(), tone: tones.into_iter().max() }
    }
    [
        tile("Site", &fleet.sites, |site| mark(fleet, site).trouble),
        tile("Host", &fleet.hosts, trouble),
        tile("Cluster", &fleet.clusters, trouble),
        tile("Slice", &fleet.slices, trouble),
        tile("App", &fleet.apps, trouble),
        tile("Bundle", &fleet.bundles, trouble),
    ]
}

/// Failures come before work that is under way.
fn faults(fleet: &Fleet) -> Vec<Entry<Fault<'_>>> {
    fn of<'a, D>(what: &'static str, all: &'a [Entry<D>]) -> impl Iterator<Item = Entry<Fault<'a>>> {
        all.iter().filter(|it| it.needs_attention()).map(move |it| it.with(Fault { what: Some(what), at: None }))
    }
    let clusters = fleet.clusters.iter().filter(|it| it.needs_attention());
    let mut faults = Vec::from_iter(of("Site", &fleet.sites).chain(of("Host", &fleet.hosts)));
    faults.extend(clusters.map(|it| it.with(Fault { what: Some("Cluster"), at: it.details.at.as_ref() })));
    faults.extend(of("Slice", &fleet.slices).chain(of("App", &fleet.apps)).chain(of("Bundle", &fleet.bundles)));
    faults.extend(fleet.unreadable.iter().map(|name| unreadable(name)));
    faults.sort_by_key(|fault| Reverse(Tone::of(fault)));
    faults
}

fn unreadable(name: &str) -> Entry<Fault<'_>> {
    let message = "a field has a value that Skerry cannot read; see `kubectl describe`".into();
    Entry {
        kind: String::new(),
        namespace: None,
        name: name.into(),
        standing: Standing { phase: Phase::Stalled, reason: "Unreadable".into(), message },
        since: None,
        paused: false,
        fields_ignored: None,
        details: Fault { what: None, at: None },
    }
}
