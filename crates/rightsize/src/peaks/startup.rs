//! What a container uses as it starts, which it will need again however long ago that was.

use super::KEPT_FOR;
use crate::{
    Sample, UnixTime,
    history::{DAY, HOUR, STEP},
    stats,
};

/// How long a start-up may take.
const STARTS_WITHIN: u32 = HOUR / 2;
/// How long it is watched, to learn the level at which it settles.
const WATCHED_FOR: u32 = 3 * HOUR;
/// A peak is the start-up's own only if it is this many times that level. Otherwise it is load like any other.
const CPU_STANDS_OUT: f32 = 1.5;
const MEMORY_STANDS_OUT: f32 = 1.1;
/// A silence this many times as long as the one before it means that the container was not running.
const GAP_FACTOR: u32 = 3;
/// Where a start is only inferred, its CPU was load after all once this many later samples reach this share of it.
const DISPROVED_BY: (u32, f32) = (12, 0.9);

#[derive(Clone, Debug, Default)]
pub struct Startups {
    /// Starts that no sample has reached yet, the latest first.
    announced: Vec<UnixTime>,
    first: Option<UnixTime>,
    /// The time of the last sample, and how long after the one before it came.
    last: Option<(UnixTime, u32)>,
    starting_until: UnixTime,
    /// The samples of the start-up being watched, each with whether a replica was still starting.
    watched: Vec<(Sample, bool)>,
    /// The source said that this one is a start-up. Other ones are only inferred from a lack of samples.
    is_certain: bool,
    /// The highest peak of each day that had a start-up, in order. A resource that did not stand out is zero.
    peaks: Vec<Sample>,
    inferred: Option<Inferred>,
}

/// The highest CPU peak of those that may be start-ups, or else just the load at which a history happened to begin.
#[derive(Clone, Copy, Debug)]
struct Inferred {
    time: UnixTime,
    cpu: f32,
    /// How many samples have come near it since, outside start-ups.
    matched: u32,
}

impl Startups {
    /// Returns whether the start is news: a pod shows its own for as long as it runs.
    pub fn announce(&mut self, time: UnixTime) -> bool {
        let time = time / STEP * STEP;
        let place = self.announced.binary_search_by(|known| time.cmp(known)).err();
        let place = place.filter(|_| self.last.is_none_or(|(last, _)| time > last));
        place.inspect(|&place| self.announced.insert(place, time)).is_some()
    }

    pub fn observe(&mut self, sample: Sample) {
        self.first.get_or_insert(sample.time);
        let gap = self.last.map(|(last, _)| sample.time.saturating_sub(last));
        let follows_silence = self.last.zip(gap).is_none_or(|((_, usual), gap)| gap / GAP_FACTOR >= usual);
        self.last = Some((sample.time, gap.unwrap_or(u32::MAX).max(STEP)));
        let reached = self.announced.partition_point(|&start| start > sample.time);
        let start = self.announced.get(reached).copied().filter(|start| sample.time - start < HOUR);
        if reached < self.announced.len() {
            self.announced.truncate(reached);
            self.announced.shrink_to(2 * reached);
        }

        if self.watched.first().is_some_and(|(first, _)| sample.time.saturating_sub(first.time) >= WATCHED_FOR) {
            match self.watched_peak() {
                Some(peak) if self.is_certain => self.remember(peak),
                Some(peak) => self.infer(peak),
                None => {}
            }
            (self.watched, self.is_certain) = (Vec::new(), false);
        }
        if start.is_some() || follows_silence {
            self.starting_until = sample.time.saturating_add(STARTS_WITHIN);
            // To a source whose own history begins here, every container looks new.
            self.is_certain |= start.is_some() && gap.is_some();
        }
        let is_starting = sample.time < self.starting_until;
        if is_starting || !self.watched.is_empty() {
            self.watched.push((sample, is_starting));
        }
        let (samples, share) = DISPROVED_BY;
        self.inferred.take_if(|inferred| {
            inferred.matched += u32::from(!is_starting && sample.cpu >= share * inferred.cpu);
            inferred.matched >= samples
        });
    }

    /// Takes a peak that was seen earlier, if the samples that showed it have since expired.
    pub fn recall(&mut self, peak: Sample) {
        if self.first.is_none_or(|first| peak.time < first) {
            self.remember(peak);
        }
    }

    /// Memory is kept as if the start were certain: too little of it would keep a pod from starting at all.
    fn infer(&mut self, Sample { time, cpu, memory }: Sample) {
        if memory > 0.0 {
            self.remember(Sample { time, cpu: 0.0, memory });
        }
        if cpu > 0.0 && self.inferred.is_none_or(|known| cpu > known.cpu || time - known.time > KEPT_FOR) {
            self.inferred = Some(Inferred { time, cpu, matched: 0 });
        }
    }

    fn remember(&mut self, peak: Sample) {
        match self.peaks.binary_search_by_key(&(peak.time / DAY), |known| known.time / DAY) {
            Ok(index) => self.peaks[index] = higher(self.peaks[index], peak),
            Err(index) => self.peaks.insert(index, peak),
        }
        let latest = self.peaks.last().map_or(0, |last| last.time);
        self.peaks.retain(|known| latest - known.time <= KEPT_FOR);
    }

    /// The highest start-up of the last 14 days, or else the last one there was.
    pub fn peak(&self, now: UnixTime) -> Option<Sample> {
        let inferred = self.inferred.map(|Inferred { time, cpu, .. }| Sample { time, cpu, memory: 0.0 });
        let known = || self.peaks.iter().copied().chain(inferred);
        let last_day = known().map(|peak| peak.time / DAY).max();
        let counts = |peak: &Sample| now.saturating_sub(peak.time) <= KEPT_FOR || Some(peak.time / DAY) == last_day;
        known().filter(counts).chain(self.watched_peak()).filter(stands_out).reduce(higher)
    }

    fn watched_peak(&self) -> Option<Sample> {
        let own = |of: fn(&Sample) -> f32, factor: f32| {
            let peak = stats::peak(self.watched.iter().filter(|(_, starting)| *starting).map(|(it, _)| of(it)));
            let mut all: Vec<_> = stats::known(self.watched.iter().map(|(it, _)| of(it))).collect();
            all.sort_unstable_by(f32::total_cmp);
            if peak > factor * stats::quantile(&all, 0.5) { peak } else { 0.0 }
        };
        let peak = Sample {
            time: self.watched.first()?.0.time,
            cpu: own(|sample| sample.cpu, CPU_STANDS_OUT),
            memory: own(|sample| sample.memory, MEMORY_STANDS_OUT),
        };
        (self.is_certain || stands_out(&peak)).then_some(peak)
    }
}

fn stands_out(peak: &Sample) -> bool {
    peak.cpu > 0.0 || peak.memory > 0.0
}

/// The time moves on only with a peak that is higher, so that an old one cannot renew itself.
fn higher(earlier: Sample, later: Sample) -> Sample {
    let time = if later.cpu > earlier.cpu && later.memory >= earlier.memory { later.time } else { earlier.time };
    Sample { time, cpu: earlier.cpu.max(later.cpu), memory: earlier.memory.max(later.memory) }
}
