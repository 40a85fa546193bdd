//! A loop for work that spans many objects and belongs to none.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::{Cache, Change, Error, Kind, Metric, Result};

/// Lets a burst of changes become one round.
const GATHER: Duration = Duration::from_millis(20);
/// Rounds grow with the number of objects, and so do the changes that call for them. Resting this many times as long
/// as a round computed keeps the whole from growing with the square.
const REST: u32 = 9;
const LONGEST_REST: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(2);
const ROUNDS: Metric<2> = Metric::counter("skerry_rounds_total", "Rounds over many objects.", ["task", "result"]);

/// Runs one round at a time, and another whenever something has changed since the last began.
#[derive(Default)]
pub struct Rounds {
    due: Arc<Notify>,
    interval: Option<Duration>,
    alarm: Alarm,
}

/// Lets a round say when the next is due at the latest.
#[derive(Clone, Default)]
pub struct Alarm(Arc<Mutex<Option<Duration>>>);

impl Alarm {
    pub fn set(&self, delay: Option<Duration>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = delay;
    }

    fn take(&self) -> Option<Duration> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Rounds {
    pub fn on_change<K: Kind>(self, cache: &Cache<K>) -> Self {
        self.when(cache, |_| true)
    }

    /// As [`on_change`](Self::on_change), but not for status.
    pub fn on_edit<K: Kind>(self, cache: &Cache<K>) -> Self {
        self.when(cache, |change| change.is_edit())
    }

    /// For work that also depends on what no watch shows.
    pub fn at_least_every(self, interval: Duration) -> Self {
        Self { interval: Some(interval), ..self }
    }

    pub fn alarm(&self) -> Alarm {
        self.alarm.clone()
    }

    fn when<K: Kind>(self, cache: &Cache<K>, matters: fn(&Change<K>) -> bool) -> Self {
        let due = self.due.clone();
        cache.subscribe(move |change| {
            if matters(change) {
                due.notify_one();
            }
        });
        self
    }

    /// Never returns.
    pub async fn run<F: Future<Output = Result<()>>>(self, name: &'static str, round: impl Fn() -> F) {
        loop {
            let (result, busy) = timed(round()).await;
            let rested = tokio::time::sleep(LONGEST_REST.min(busy * REST));
            match result {
                Ok(()) => {
                    ROUNDS.count([name, "done"]);
                    let patience = self.interval.into_iter().chain(self.alarm.take()).min();
                    let _ = tokio::time::timeout(patience.unwrap_or(Duration::MAX), self.due.notified()).await;
                }
                Err(Error::Conflict) => ROUNDS.count([name, "conflict"]),
                Err(error) => {
                    ROUNDS.count([name, "failed"]);
                    tracing::warn!(%error, "a round of the {name} failed");
                    tokio::time::sleep(RETRY).await;
                }
            }
            tokio::join!(rested, tokio::time::sleep(GATHER));
        }
    }
}

/// Also gives the time that the work spent computing rather than waiting.
async fn timed<F: Future>(work: F) -> (F::Output, Duration) {
    let (mut work, mut busy) = (pin!(work), Duration::ZERO);
    let output = poll_fn(|context| {
        let began = Instant::now();
        let polled = work.as_mut().poll(context);
        busy += began.elapsed();
        polled
    });
    (output.await, busy)
}
