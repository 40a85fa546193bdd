//! Sandbox hosts share the operator's processors. Clusters that start there all at once only slow each other, so they
//! take turns: the first is ready much sooner, and the last no later.

use std::num::NonZero;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

/// One cluster's start keeps about this many busy.
const CORES_PER_TURN: usize = 2;
/// After this, work goes on beside the next turn, so that a host which hangs holds up no other cluster for long.
const LONGEST_TURN: Duration = Duration::from_secs(30);

pub struct Turns {
    free: Semaphore,
    longest: Duration,
}

impl Turns {
    pub fn for_this_machine() -> Self {
        Self::new(std::thread::available_parallelism().map_or(1, NonZero::get), LONGEST_TURN)
    }

    fn new(cores: usize, longest: Duration) -> Self {
        Self { free: Semaphore::new(cores.div_ceil(CORES_PER_TURN)), longest }
    }

    /// Turns are given in the order of asking.
    pub async fn take<F: Future>(&self, work: F) -> F::Output {
        let (turn, mut work) = (self.free.acquire().await, pin!(work));
        let in_time = timeout(self.longest, &mut work).await;
        drop(turn);
        match in_time {
            Ok(output) => output,
            Err(_) => work.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use tokio::sync::oneshot;

    use super::*;

    const NEVER: Duration = Duration::from_secs(600);

    #[tokio::test]
    async fn as_many_clusters_start_at_once_as_the_cores_can_carry() {
        for (cores, expected) in [(1, 1), (2, 1), (3, 2), (8, 4)] {
            let (turns, running, most) = (Turns::new(cores, NEVER), Cell::new(0), Cell::new(0));
            let work = async || {
                running.set(running.get() + 1);
                most.set(most.get().max(running.get()));
                tokio::task::yield_now().await;
                running.set(running.get() - 1);
            };
            join_all((0..6).map(|_| turns.take(work()))).await;
            assert_eq!(most.get(), expected, "{cores} cores");
        }
    }

    #[tokio::test]
    async fn work_that_hangs_loses_its_turn_and_can_still_end() {
        let (turns, (wake, woken)) = (Turns::new(1, Duration::from_millis(1)), oneshot::channel());
        let both = async { tokio::join!(biased; turns.take(woken), turns.take(async { wake.send("late") })) };
        assert_eq!(timeout(NEVER, both).await, Ok((Ok("late"), Ok(()))));
    }
}
