//! What one replica can serve. Replicas that keep up serve only what arrives, so this shows only at saturation.

use std::collections::VecDeque;

use crate::{DAY, UnixTime, stats::Sorted};

/// Capacity is the median of this many saturated readings.
const KEPT: usize = 5;
/// After this long without saturation the program may have changed, and its capacity is looked for again.
const REMEMBERED_FOR: u32 = 7 * DAY;
/// If so many times the replicas serve less than so many times as much, something else holds them back.
const FUTILE: (f32, f32) = (1.5, 1.1);

#[derive(Clone, Debug, Default)]
pub struct Capacity {
    /// What each replica served in a second, latest last.
    saturated: VecDeque<f32>,
    /// From before a restart.
    remembered: Option<f32>,
    learnt_at: UnixTime,
    episode: Option<Episode>,
    /// The most that each replica has served while keeping up, which capacity is no less than.
    proven: f32,
    /// The highest rate that was kept up with, and the fewest replicas that did so.
    busiest: (f32, u32),
}

/// A time of saturation, as it began.
#[derive(Clone, Debug)]
struct Episode {
    replicas: u32,
    served: f32,
    known_before: VecDeque<f32>,
    is_futile: bool,
}

impl Capacity {
    pub fn known(&self) -> Option<f32> {
        let median = Sorted::<KEPT>::new(self.saturated.iter().copied()).median();
        Some(median).filter(|&capacity| capacity > 0.0).or(self.remembered)
    }

    /// Whether the replicas are behind for a cause that more of them did not fix, such as a slow database.
    pub fn is_bound_elsewhere(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| episode.is_futile)
    }

    /// The replicas that are known to keep up with `rate`. Nothing shows that more would be needed than it has, or had
    /// at its busiest.
    pub fn sufficed_for(&self, rate: f32, present: u32) -> u32 {
        ((rate / self.proven).ceil() as u32).min(present.max(self.busiest.1))
    }

    pub fn observe_saturated(&mut self, time: UnixTime, replicas: u32, served: f32) {
        let begin = || Episode { replicas, served, known_before: self.saturated.clone(), is_futile: false };
        let episode = self.episode.get_or_insert_with(begin);
        episode.is_futile = replicas as f32 >= FUTILE.0 * episode.replicas as f32 && served < FUTILE.1 * episode.served;
        if episode.is_futile {
            self.saturated.clone_from(&episode.known_before);
        } else if served > 0.0 {
            self.saturated.push_back(served / replicas as f32);
            self.saturated.drain(..self.saturated.len().saturating_sub(KEPT));
            self.learnt_at = time;
        }
    }

    pub fn observe_coping(&mut self, replicas: u32, served: f32) {
        let each = served / replicas as f32;
        self.episode = None;
        self.proven = self.proven.max(each);
        if served > self.busiest.0 || (served == self.busiest.0 && replicas < self.busiest.1) {
            self.busiest = (served, replicas);
        }
        // To keep up with more than the supposed capacity disproves it, by one reading's vote.
        if self.known().is_some_and(|capacity| each > capacity) {
            self.saturated.pop_front();
            self.saturated.push_back(each);
        }
    }

    pub fn remember(&mut self, time: UnixTime, capacity: f32) {
        if self.known().is_none() && capacity.is_finite() && capacity > 0.0 {
            (self.remembered, self.learnt_at) = (Some(capacity), time);
        }
    }

    pub fn age(&mut self, now: UnixTime) {
        if now.saturating_sub(self.learnt_at) > REMEMBERED_FOR && self.known().is_some() {
            *self = Self::default();
        }
    }
}
