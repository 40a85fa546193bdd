//! The work queue: when each object is next reconciled. An object is queued at most once, and never reconciled twice at
//! the same time.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::store::Key;

#[derive(Default)]
pub struct WorkQueue {
    entries: Mutex<Entries>,
    /// Signals that another entry has become the first.
    moved: Notify,
}

#[derive(Default)]
struct Entries {
    times: HashMap<Key, Instant>,
    /// Of `times`, those whose objects are not being reconciled.
    order: BTreeSet<(Instant, Key)>,
    running: BTreeSet<Key>,
}

impl WorkQueue {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The earliest of several requests wins.
    pub fn ask(&self, key: Key, delay: Duration) {
        let (mut entries, Some(time)) = (self.entries(), Instant::now().checked_add(delay)) else { return };
        if entries.times.get(&key).is_some_and(|asked| *asked <= time) {
            return;
        }
        if let Some(later) = entries.times.insert(key.clone(), time) {
            entries.order.remove(&(later, key.clone()));
        }
        if !entries.running.contains(&key) {
            self.enter(&mut entries, time, key);
        }
    }

    fn enter(&self, entries: &mut Entries, time: Instant, key: Key) {
        if entries.order.first().is_none_or(|(first, _)| time < *first) {
            self.moved.notify_one();
        }
        entries.order.insert((time, key));
    }

    pub async fn until_due(&self) {
        loop {
            let first = self.entries().order.first().map(|(time, _)| *time);
            match first {
                Some(time) if time <= Instant::now() => return,
                Some(time) => drop(timeout_at(time, self.moved.notified()).await),
                None => self.moved.notified().await,
            }
        }
    }

    /// The object that is due first. Its reconcile counts as running until [`finish`](Self::finish).
    pub fn begin(&self) -> Option<Key> {
        let mut entries = self.entries();
        let (_, key) = entries.order.pop_first()?;
        entries.times.remove(&key);
        entries.running.insert(key.clone());
        Some(key)
    }

    pub fn finish(&self, key: Key, again_in: Option<Duration>) {
        if let Some(delay) = again_in {
            self.ask(key.clone(), delay);
        }
        let mut entries = self.entries();
        entries.running.remove(&key);
        if let Some(time) = entries.times.get(&key).copied() {
            self.enter(&mut entries, time, key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_merge_and_one_made_during_a_reconcile_waits_for_its_end() {
        let (queue, hour) = (WorkQueue::default(), Duration::from_secs(3600));
        let [a, b] = ["a", "b"].map(|name| (None, name.to_owned()));
        for (key, hours) in [(&a, 3), (&b, 2), (&a, 1), (&a, 4)] {
            queue.ask(key.clone(), hour * hours);
        }
        assert_eq!(queue.begin().as_ref(), Some(&a));
        queue.ask(a.clone(), Duration::ZERO);
        assert_eq!([queue.begin(), queue.begin()], [Some(b.clone()), None]);

        queue.finish(b.clone(), Some(hour));
        queue.finish(a.clone(), Some(hour * 2));
        assert_eq!([queue.begin(), queue.begin(), queue.begin()], [Some(a), Some(b), None]);
    }
}
