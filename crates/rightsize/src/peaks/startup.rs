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

#[derive(Clone, Debug, Default)]
pub struct Startups {
    /// Starts that no sample has reached yet, the latest first.
    announced: Vec<UnixTime>,
    /// The time of the last sample, and how long after the one before it came.
    last: Option<(UnixTime, u32)>,
    starting_until: UnixTime,
    /// The samples of the start-up being watched, each with whether a replica was still starting.
    watched: Vec<(Sample, bool)>,
    /// The source said that this one is a start-up. Other ones are only inferred from a lack of samples.
    is_certain: bool,
    /// The highest peak of each day that had a start-up, in order. A resource that did not stand out is zero.
    peaks: Vec<Sample>,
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
            if let Some(peak) = self.watched_peak() {
                self.remember(peak);
            }
            (self.watched, self.is_certain) = (Vec::new(), false);
        }
        if start.is_some() || follows_silence {
            self.starting_until = sample.time.saturating_add(STARTS_WITHIN);
            self.is_certain |= start.is_some();
        }
        let is_starting = sample.time < self.starting_until;
        if is_starting || !self.watched.is_empty() {
            self.watched.push((sample, is_starting));
        }
    }

    /// Takes a peak that was seen earlier, perhaps in samples that have since expired.
    pub fn remember(&mut self, peak: Sample) {
        match self.peaks.binary_search_by_key(&(peak.time / DAY), |known| known.time / DAY) {
            Ok(index) => self.peaks[index] = higher(self.peaks[index], peak),
            Err(index) => self.peaks.insert(index, peak),
        }
        let latest = self.peaks.last().map_or(0, |last| last.time);
        self.peaks.retain(|known| latest - known.time <= KEPT_FOR);
    }

    /// The highest start-up of the last 14 days, or else the last one there was.
    pub fn peak(&self, now: UnixTime) -> Option<Sample> {
        let recent = self.peaks.iter().filter(|peak| now.saturating_sub(peak.time) <= KEPT_FOR);
        let peaks = recent.chain(self.peaks.last()).copied().chain(self.watched_peak());
        peaks.filter(stands_out).reduce(higher)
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
