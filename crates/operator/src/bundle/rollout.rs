//! How many more clusters may get a Bundle's present manifests.

use skerry_reconcile::{State, Verdict};

use crate::failure::CLUSTER_UNREACHABLE;

/// A cluster that has been given them.
pub struct Reached<'a> {
    /// Whether they have been healthy there.
    pub is_proven: bool,
    pub verdict: &'a Verdict,
}

/// One cluster goes first, alone. After it they go in batches, each once the last is healthy.
pub fn room(reached: &[Reached], batch_size: usize) -> usize {
    let (proven, on_trial): (Vec<&Reached>, Vec<_>) = reached.iter().partition(|it| it.is_proven);
    // The change itself may be what has cut a cluster off, so that one takes up room until it is heard from.
    let silent = on_trial.iter().filter(|it| it.verdict.reason == CLUSTER_UNREACHABLE).count();
    let has_failed = |it: &&Reached| it.verdict.state > State::Progressing && it.verdict.reason != CLUSTER_UNREACHABLE;
    if silent < on_trial.len() || (!proven.is_empty() && proven.iter().all(has_failed)) {
        return 0;
    }
    (if proven.is_empty() { 1 } else { batch_size }).saturating_sub(silent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_goes_on_only_from_clusters_where_it_is_healthy() {
        let (ready, starting) = (Verdict::ready(""), Verdict::progressing("Starting", ""));
        let (failing, silent) = (Verdict::failing("ApplyFailed", ""), Verdict::failing(CLUSTER_UNREACHABLE, ""));
        for (reached, expected) in [
            (vec![], 1),
            (vec![(false, &starting)], 0),
            (vec![(false, &failing)], 0),
            (vec![(false, &silent)], 0),
            (vec![(true, &ready)], 3),
            (vec![(true, &failing)], 0),
            (vec![(true, &ready), (false, &starting)], 0),
            (vec![(true, &ready), (false, &silent)], 2),
            // What befalls one cluster later holds up no new one.
            (vec![(true, &ready), (true, &failing), (true, &silent)], 3),
        ] {
            let all =
                Vec::from_iter(reached.iter().map(|(is_proven, verdict)| Reached { is_proven: *is_proven, verdict }));
            assert_eq!(room(&all, 3), expected, "{reached:?}");
        }
    }
}
