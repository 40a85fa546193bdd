//! Bounds on how many connections may be open, for each key and in all.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) struct Limits<K> {
    each: usize,
    all: usize,
    taken: Arc<Mutex<Taken<K>>>,
}

struct Taken<K> {
    each: HashMap<K, usize>,
    all: usize,
}

/// Counts until it is dropped.
pub(crate) struct Permit<K: Eq + Hash> {
    key: K,
    taken: Arc<Mutex<Taken<K>>>,
}

impl<K: Clone + Eq + Hash> Limits<K> {
    pub fn new(each: usize, all: usize) -> Self {
        Self { each, all, taken: Arc::new(Mutex::new(Taken { each: HashMap::new(), all: 0 })) }
    }

    pub fn take(&self, key: K) -> Option<Permit<K>> {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        if taken.all >= self.all || taken.each.get(&key).is_some_and(|count| *count >= self.each) {
            return None;
        }
        taken.all += 1;
        *taken.each.entry(key.clone()).or_default() += 1;
        Some(Permit { key, taken: self.taken.clone() })
    }
}

impl<K: Eq + Hash> Drop for Permit<K> {
    fn drop(&mut self) {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        taken.all -= 1;
        match taken.each.get_mut(&self.key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(taken.each.remove(&self.key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_key_leaves_room_for_others_and_a_permit_that_is_dropped_is_free_again() {
        let limits = Limits::new(2, 3);
        let permits = ['a', 'a', 'a', 'b', 'c'].map(|key| limits.take(key));
        assert_eq!(permits.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(permits);
        assert!(limits.taken.lock().unwrap().each.is_empty() && limits.take('a').is_some());
    }
}
