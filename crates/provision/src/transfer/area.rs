//! Who has which files among hosts that are near each other, and so where each host is to get what it lacks.
//!
//! All of this is a hint. It is learnt anew from surveys after a restart, and a wrong entry costs only a transfer.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ipnet::Ipv4Net;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::offer::SharedOffer;
use crate::step;

/// A host sends to this many at once. The others wait, and then also have those to choose from.
const SENDS_AT_ONCE: usize = 4;
/// A host waits no longer than this for a turn at a busy one.
const PATIENCE: Duration = Duration::from_secs(30);
/// Hosts that can keep no cache would otherwise be sent their files one after another.
const MAX_AWAITED: usize = 2;
const AVOIDED_FOR: Duration = Duration::from_secs(300);
/// More than a cache has room for. A tenant could have filled its folder with any number.
const MAX_FILES: usize = 64;

/// The start of a file's SHA-256, which is enough to look for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileId(u64);

impl FileId {
    pub(crate) fn of(sha256: &str) -> Option<Self> {
        u64::from_str_radix(sha256.get(..16)?, 16).ok().map(Self)
    }

    /// Those that a script has listed with `report_cache`.
    pub(crate) fn reported(output: &str) -> Vec<Self> {
        let listed = step::pairs(output).filter(|(key, _)| *key == "cached");
        listed.filter_map(|(_, sha256)| Self::of(sha256)).take(MAX_FILES).collect()
    }
}

#[derive(Default)]
struct Stock {
    held: Vec<FileId>,
    /// On their way from the operator.
    awaited: Vec<FileId>,
    sends: usize,
    avoided_until: Option<Instant>,
    offer: SharedOffer,
}

/// Hosts with the same location are near each other.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Location {
    /// The bastion or NAT that they are behind.
    pub network: Option<String>,
    pub site: Option<String>,
    /// For hosts without a site.
    pub subnet: Option<Ipv4Net>,
}

#[derive(Clone, Default)]
pub struct Areas(Arc<Mutex<HashMap<Location, Area>>>);

impl Areas {
    pub fn get(&self, location: Location) -> Area {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(location).or_default().clone()
    }
}

/// Each host's stock, by its name.
#[derive(Clone, Default)]
pub struct Area(watch::Sender<BTreeMap<String, Stock>>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Operator,
    Peer(String),
}

/// The right to get some files from one source. Others wait for it to be dropped.
pub(super) struct Turn {
    area: Area,
    host: String,
    pub source: Source,
    pub files: Vec<FileId>,
}

impl Area {
    /// Says all that is in a host's cache.
    pub fn note(&self, host: &str, held: Vec<FileId>) {
        self.change(host, |stock| stock.held = held);
    }

    /// Steps on one host run side by side, so the list from one of them may lack the files of another.
    pub(super) fn add(&self, host: &str, mut held: Vec<FileId>) {
        self.change(host, |stock| {
            stock.held.retain(|file| !held.contains(file));
            held.append(&mut stock.held);
            held.truncate(MAX_FILES);
            stock.held = held;
        });
    }

    pub(super) fn offer_of(&self, host: &str) -> SharedOffer {
        self.0.borrow().get(host).map(|stock| stock.offer.clone()).unwrap_or_default()
    }

    fn change(&self, host: &str, change: impl FnOnce(&mut Stock)) {
        self.0.send_modify(|stocks| {
            let stock = stocks.entry(host.into()).or_default();
            change(stock);
            if stock.held.is_empty() && stock.awaited.is_empty() && stock.sends == 0 {
                stocks.remove(host);
            }
        });
    }

    /// Has every host pass this one over for a while.
    pub(super) fn avoid(&self, host: &str) {
        self.change(host, |stock| stock.avoided_until = Some(Instant::now() + AVOIDED_FOR));
    }

    /// Waits until there is a source for some of `wanted`, among the hosts that `may_serve` or else the operator.
    pub(super) async fn turn(&self, host: &str, wanted: &[FileId], may_serve: impl Fn(&str) -> bool) -> Turn {
        let (mut changes, mut waiter) = (self.0.subscribe(), Waiter::new(host, wanted));
        loop {
            if let Some(turn) = self.try_turn(&mut waiter, &may_serve) {
                return turn;
            }
            let _ = timeout(PATIENCE / 4, changes.changed()).await;
        }
    }

    fn try_turn(&self, waiter: &mut Waiter, may_serve: impl Fn(&str) -> bool) -> Option<Turn> {
        let (host, wanted, mut chosen) = (waiter.host, waiter.wanted, None);
        let among = |files: &[FileId]| Vec::from_iter(wanted.iter().copied().filter(|file| files.contains(file)));
        self.0.send_if_modified(|stocks| {
            let is_source = |name: &str, stock: &Stock| {
                let will_have = !among(&stock.awaited).is_empty() && waiter.would_await(name);
                let is_avoided = stock.avoided_until.is_some_and(|until| Instant::now() < until);
                name != host && !is_avoided && (will_have || !among(&stock.held).is_empty())
            };
            let mut near = Vec::from_iter(stocks.iter_mut().filter(|(name, stock)| is_source(name, stock)));
            near.sort_by_key(|(_, stock)| (among(&stock.held).is_empty(), stock.sends));
            match near.into_iter().find(|(name, _)| may_serve(name)) {
                Some((name, stock)) if among(&stock.held).is_empty() => _ = waiter.awaited.insert(name.clone()),
                Some((_, stock)) if stock.sends >= SENDS_AT_ONCE && Instant::now() < waiter.queues_until => {}
                Some((name, stock)) => {
                    stock.sends += 1;
                    chosen = Some((Source::Peer(name.clone()), among(&stock.held)));
                }
                None => {
                    stocks.entry(host.into()).or_default().awaited.extend(wanted);
                    chosen = Some((Source::Operator, wanted.to_vec()));
                }
            }
            // Nobody waits for a turn to begin.
            false
        });
        chosen.map(|(source, files)| Turn { area: self.clone(), host: host.into(), source, files })
    }
}

/// A host that lacks some files.
struct Waiter<'a> {
    host: &'a str,
    wanted: &'a [FileId],
    queues_until: Instant,
    /// The hosts for whose uploads it has waited.
    awaited: BTreeSet<String>,
}

impl<'a> Waiter<'a> {
    fn new(host: &'a str, wanted: &'a [FileId]) -> Self {
        Self { host, wanted, queues_until: Instant::now() + PATIENCE, awaited: BTreeSet::new() }
    }

    fn would_await(&self, host: &str) -> bool {
        self.awaited.len() < MAX_AWAITED || self.awaited.contains(host)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        match &self.source {
            Source::Peer(peer) => self.area.change(peer, |stock| stock.sends -= 1),
            Source::Operator => self.area.change(&self.host, |it| it.awaited.retain(|file| !self.files.contains(file))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [FileId; 2] = [FileId(1), FileId(2)];

    fn turn(area: &Area, host: &str) -> Option<Turn> {
        area.try_turn(&mut Waiter::new(host, &BOTH), |name| name != "leased")
    }

    fn source(area: &Area, host: &str) -> Option<Source> {
        turn(area, host).map(|turn| turn.source.clone())
    }

    #[test]
    fn one_host_is_sent_the_files_and_the_others_wait_to_get_them_from_it() {
        let area = Area::default();
        let first = turn(&area, "a").unwrap();
        assert_eq!((&first.source, source(&area, "b")), (&Source::Operator, None));
        area.add("a", BOTH.into());
        drop(first);
        assert_eq!(source(&area, "b"), Some(Source::Peer("a".into())));
    }

    #[test]
    fn a_host_whose_upload_has_failed_holds_up_no_other_and_leaves_no_entry() {
        let area = Area::default();
        drop(turn(&area, "a"));
        assert_eq!(source(&area, "b"), Some(Source::Operator));
        assert!(area.0.borrow().is_empty());
    }

    #[test]
    fn a_host_stops_waiting_for_uploads_that_leave_nothing_to_pass_on() {
        let (area, mut waiter) = (Area::default(), Waiter::new("last", &BOTH));
        let is_served = ["a", "b", "c"].map(|host| {
            let _upload = turn(&area, host).unwrap();
            area.try_turn(&mut waiter, |_| true).is_some()
        });
        assert_eq!(is_served, [false, false, true]);
    }

    #[test]
    fn a_host_that_has_failed_one_is_passed_over_by_all_whatever_its_survey_says() {
        let area = Area::default();
        area.note("a", BOTH.into());
        area.avoid("a");
        area.note("a", BOTH.into());
        assert_eq!(source(&area, "b"), Some(Source::Operator));
    }

    #[test]
    fn a_host_is_asked_only_for_what_it_has_and_only_if_it_may_serve() {
        let area = Area::default();
        area.note("leased", BOTH.into());
        assert_eq!(source(&area, "b"), Some(Source::Operator));
        area.note("a", vec![FileId(2), FileId(3)]);
        assert_eq!(turn(&area, "b").unwrap().files, [FileId(2)]);
        assert_eq!(source(&area, "a"), Some(Source::Operator));
    }

    #[test]
    fn a_busy_host_is_waited_for_until_another_has_the_files_or_patience_ends() {
        let area = Area::default();
        area.note("a", BOTH.into());
        let _busy = [(); SENDS_AT_ONCE].map(|()| turn(&area, "b").unwrap());
        assert_eq!(source(&area, "c"), None);
        let mut impatient = Waiter { queues_until: Instant::now(), ..Waiter::new("c", &BOTH) };
        assert_eq!(area.try_turn(&mut impatient, |_| true).unwrap().source, Source::Peer("a".into()));
        area.add("b", BOTH.into());
        assert_eq!(source(&area, "c"), Some(Source::Peer("b".into())));
    }
}
