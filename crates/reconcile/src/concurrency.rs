//! Keeps a burst of work from becoming a burst of connections and of memory, without letting slow work hold up the rest.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

use crate::{Error, Result};

/// How many writes a process has in flight. Each takes a connection of its own.
pub const WRITES_AT_ONCE: usize = 16;
/// How many reconciles of one kind may run at once, beside those that wait for something slow.
const RECONCILES_AT_ONCE: usize = 16;
/// A reconcile gives up its permit once nothing has happened to it for this long, or once it has taken that long.
const SILENCE: Duration = Duration::from_millis(100);
const LONGEST_HOLD: Duration = Duration::from_secs(2);

static WRITES: Semaphore = Semaphore::const_new(WRITES_AT_ONCE);

/// Sends a write in its turn.
pub async fn write<F: Future>(request: F) -> F::Output {
    let _turn = WRITES.acquire().await;
    request.await
}

/// Makes independent writes side by side, and leaves half the turns to others. One that fails stops no other.
pub async fn write_all<T, F: Future<Output = Result<T>>>(writes: Vec<F>) -> Result<()> {
    let (mut results, mut outcome) = (stream::iter(writes).buffer_unordered(WRITES_AT_ONCE / 2), Ok(()));
    while let Some(result) = results.next().await {
        if let (Err(error), Ok(()) | Err(Error::Conflict)) = (result, &outcome) {
            outcome = Err(error);
        }
    }
    outcome
}

/// The limit on concurrent reconciles of one kind.
pub struct ConcurrencyLimit(Arc<Semaphore>);

pub struct Permit(Option<OwnedSemaphorePermit>);

impl ConcurrencyLimit {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(RECONCILES_AT_ONCE)))
    }

    /// Also queues behind the writes that wait, so that reconciles start no faster than the API server can finish them.
    pub async fn acquire(&self) -> Permit {
        let permit = Permit(self.0.clone().acquire_owned().await.ok());
        write(async {}).await;
        permit
    }
}

impl Permit {
    pub async fn during<F: Future>(mut self, reconcile: F) -> F::Output {
        let (mut reconcile, mut lapse, end) = (pin!(reconcile), pin!(sleep(SILENCE)), Instant::now() + LONGEST_HOLD);
        poll_fn(|context| {
            self.0.take_if(|_| lapse.is_elapsed());
            let polled = reconcile.as_mut().poll(context);
            if self.0.is_some() && polled.is_pending() {
                lapse.as_mut().reset(end.min(Instant::now() + SILENCE));
                self.0.take_if(|_| lapse.as_mut().poll(context).is_ready());
            }
            polled
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn reconciles_that_hang_or_never_end_give_up_their_permits() {
        let limit = ConcurrencyLimit::new();
        for _ in 0..RECONCILES_AT_ONCE {
            tokio::spawn(limit.acquire().await.during(std::future::pending::<()>()));
        }
        for _ in 0..RECONCILES_AT_ONCE {
            tokio::spawn(limit.acquire().await.during(async {
                loop {
                    sleep(SILENCE / 10).await;
                }
            }));
        }
        assert!(tokio::time::timeout(Duration::from_secs(600), limit.acquire()).await.is_ok());
    }

    #[tokio::test]
    async fn a_write_that_fails_stops_no_other_and_outranks_a_conflict() {
        let made = &AtomicUsize::new(0);
        let write = |index| async move {
            made.fetch_add(1, Ordering::Relaxed);
            match index {
                0 | 30 => Err(Error::Conflict),
                20 => Err(Error::failing("Refused", "no")),
                _ => Ok(()),
            }
        };
        assert_eq!(write_all((0..40).map(write).collect()).await.unwrap_err().to_string(), "no");
        assert_eq!(made.load(Ordering::Relaxed), 40);
    }
}
