//! Usage history: all of it on disk, and in memory only what the next decision needs.

mod events;
mod meter;
mod store;
mod track;

use std::collections::{HashMap, HashSet};

pub use events::Event;
use skerry_rightsize::{Series, UnixTime};
pub use store::{Error, Store};
pub use track::{Needs, Reading, Track, band};

use crate::{DAY, HOUR, STEP};

/// As far back as a size or a forecast looks.
pub const KEPT_FOR: u32 = 14 * DAY;

/// Five minutes of a container. NaN means not measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub time: UnixTime,
    /// The busiest replica's mean use, in cores.
    pub cpu: f32,
    /// The busiest replica's peak working set, in bytes.
    pub memory: f32,
    /// What all replicas used together, in cores.
    pub total_cpu: f32,
}

impl Slot {
    fn is_measured(&self) -> bool {
        !(self.cpu.is_nan() && self.memory.is_nan())
    }

    /// With what `other` has measured and this has not, if there is any such thing.
    fn filled_from(self, other: Self) -> Option<Self> {
        let [cpu, memory] =
            [(self.cpu, other.cpu), (self.memory, other.memory)].map(|(a, b)| a.is_nan() && !b.is_nan());
        let with_cpu = if cpu { other } else { self };
        (cpu || memory).then_some(Self { memory: if memory { other.memory } else { self.memory }, ..with_cpu })
    }

    pub(crate) fn all(series: &Series) -> impl Iterator<Item = Self> {
        series.samples.iter().map(|sample| {
            let load = series.load.binary_search_by_key(&sample.time, |load| load.time);
            let total_cpu = load.map_or(f32::NAN, |index| series.load[index].cpu);
            Self { time: sample.time, cpu: sample.cpu, memory: sample.memory, total_cpu }
        })
    }
}

/// The store, and a [`Track`] for each container in use, by its path.
pub struct Ledger {
    store: Store,
    /// Boxed, because a hash table has spare room for as many again.
    tracks: HashMap<String, Box<Track>>,
    /// What tracks have taken and the store has not, which stays here for as long as the disk refuses it.
    unsaved: HashMap<String, Vec<Slot>>,
    unsaved_events: Vec<(String, Event)>,
    expired_in_hour: u32,
}

impl Ledger {
    pub fn new(store: Store) -> Self {
        Self { store, tracks: HashMap::new(), unsaved: HashMap::new(), unsaved_events: vec![], expired_in_hour: 0 }
    }

    /// Replays the container's history, unless that has been done with the same needs.
    pub fn track(&mut self, path: &str, needs: Needs, now: UnixTime) -> Result<&mut Track, Error> {
        if self.tracks.get(path).is_none_or(|track| track.needs != needs) {
            let track = self.replay(path, needs, now)?;
            self.tracks.insert(path.into(), Box::new(track));
        }
        Ok(self.tracks.get_mut(path).expect("it was just inserted"))
    }

    fn replay(&self, path: &str, needs: Needs, now: UnixTime) -> Result<Track, Error> {
        let mut track = Track::new(needs);
        if let Some(series) = self.store.find(path)? {
            self.store.events(&series)?.into_iter().for_each(|event| _ = track.observe_event(event, now));
            self.store.samples(&series, now)?.into_iter().for_each(|slot| _ = track.observe(slot));
            track.preloaded_from = series.preloaded_from;
        }
        let events = self.unsaved_events.iter().filter(|(of, _)| of == path);
        events.for_each(|(_, event)| _ = track.observe_event(*event, now));
        self.unsaved.get(path).into_iter().flatten().for_each(|slot| _ = track.observe(*slot));
        Ok(track)
    }

    pub fn observe(&mut self, path: &str, needs: Needs, slot: Slot, now: UnixTime) -> Result<(), Error> {
        if let Some(slot) = self.track(path, needs, now)?.observe(slot) {
            let unsaved = self.unsaved.entry(path.into()).or_default();
            // An hour is all that is held back for a disk that is full.
            unsaved.retain(|earlier| earlier.time != slot.time && earlier.time + HOUR > slot.time);
            unsaved.push(slot);
        }
        Ok(())
    }

    /// Returns whether the event is news.
    pub fn observe_event(&mut self, path: &str, needs: Needs, event: Event, now: UnixTime) -> Result<bool, Error> {
        let is_news = self.track(path, needs, now)?.observe_event(event, now);
        self.unsaved_events.extend(is_news.then(|| (path.into(), event)));
        Ok(is_news)
    }

    pub fn save(&mut self, now: UnixTime) -> Result<(), Error> {
        if self.expired_in_hour != now / HOUR {
            self.store.expire(now)?;
            self.expired_in_hour = now / HOUR;
        }
        self.store.atomically(|| {
            self.unsaved.iter().try_for_each(|(path, slots)| self.store.replace(path, slots))?;
            self.unsaved_events.iter().try_for_each(|(path, event)| self.store.add(path, *event))
        })?;
        (self.unsaved, self.unsaved_events) = Default::default();
        Ok(())
    }

    /// Fills gaps in each container's history. Returns how many samples were new.
    pub fn import(
        &mut self,
        source: &str,
        mut containers: Vec<(String, Vec<Slot>, Vec<Event>)>,
    ) -> Result<usize, Error> {
        self.store.atomically(|| {
            let mut total = 0;
            for (path, slots, events) in &mut containers {
                slots.iter_mut().for_each(|slot| slot.time = slot.time / STEP * STEP);
                slots.sort_by_key(|slot| slot.time);
                events.iter().try_for_each(|event| self.store.add(path, *event))?;
                let added = self.store.fill(path, slots, source)?;
                if added > 0 || !events.is_empty() {
                    self.tracks.remove(path);
                }
                total += added;
            }
            Ok(total)
        })
    }

    pub fn samples(&self, path: &str, now: UnixTime) -> Result<Vec<Slot>, Error> {
        self.store.find(path)?.map_or(Ok(vec![]), |series| self.store.samples(&series, now))
    }

    pub fn events(&self, path: &str) -> Result<Vec<Event>, Error> {
        self.store.find(path)?.map_or(Ok(vec![]), |series| self.store.events(&series))
    }

    /// Frees the memory of containers that are gone. Their history stays on disk, in case they come back.
    pub fn keep_only(&mut self, paths: &HashSet<String>) {
        self.tracks.retain(|path, _| paths.contains(path));
    }
}

#[cfg(test)]
mod tests {
    use skerry_rightsize::example::{START, Shape};
    use skerry_rightsize::{OomKill, Settings};

    use super::*;

    fn needs() -> Needs {
        Needs { settings: Settings::default(), load: false }
    }

    #[test]
    fn a_restart_decides_as_the_process_before_it_did_and_as_recommend_does() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Ledger::new(Store::open(folder.path()).unwrap());
        let series = Series { samples: Shape::Daytime.samples(0.5, 300.0, 1).take(900).collect(), ..Series::default() };
        let (mut ledger, now) = (open(), START + 900 * STEP);
        for slot in Slot::all(&series) {
            ledger.observe("a", needs(), Slot { cpu: f32::NAN, ..slot }, slot.time).unwrap();
            ledger.observe("a", needs(), Slot { memory: 1.0, ..slot }, slot.time).unwrap();
            ledger.save(slot.time).unwrap();
        }
        let advice = |ledger: &mut Ledger| ledger.track("a", needs(), now).unwrap().read(now).advice.unwrap();
        let before = advice(&mut ledger);
        drop(ledger);
        assert_eq!(advice(&mut open()), before);

        let report = skerry_rightsize::recommend::recommend(
            &[series],
            needs().settings,
            skerry_rightsize::cost::Prices::DEFAULT,
        );
        assert_eq!(report.containers[0].sizing().unwrap().next_hour.reserved(), Some(before.next_hour));
    }

    #[test]
    fn a_start_up_outlasts_the_process() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Ledger::new(Store::open(folder.path()).unwrap());
        let (mut ledger, start) = (open(), START + 10 * STEP);
        for time in (START..START + 5 * HOUR).step_by(STEP as usize) {
            if time >= start {
                assert_eq!(ledger.observe_event("a", needs(), Event::Start(start + 9), time).unwrap(), time == start);
            }
            let cpu = if time == start { 2.0 } else { 0.1 };
            ledger.observe("a", needs(), Slot { time, cpu, memory: 1e8, total_cpu: cpu }, time).unwrap();
            ledger.save(time).unwrap();
        }
        drop(ledger);
        let now = START + DAY;
        assert_eq!(open().track("a", needs(), now).unwrap().read(now).peaks.startup(now).unwrap().1.cpu.0, 2.0);
    }

    #[test]
    fn a_kill_that_is_seen_again_under_the_raised_limit_raises_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let sizes = [400, 500].map(|mebibytes: u64| {
            let mut ledger = Ledger::new(Store::open(folder.path()).unwrap());
            ledger
                .observe_event("a", needs(), Event::Kill(OomKill { time: START, limit: mebibytes << 20 }), START)
                .unwrap();
            ledger.save(START).unwrap();
            ledger.track("a", needs(), START).unwrap().read(START).after_kill.unwrap().1.0 >> 20
        });
        assert_eq!(sizes, [500, 500]);
    }
}
