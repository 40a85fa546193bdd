//! Work that may take minutes, and goes on beside the reconciles of its cluster so that it holds up nothing else.
//! It keeps its progress on the objects, so a restart of the operator loses only time.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use skerry_reconcile::Result;
use tokio::task::AbortHandle;

use crate::failure::internal;
use crate::report::Report;

pub struct Tasks {
    /// By the id of their Cluster, and their name.
    all: Mutex<BTreeMap<(String, &'static str), Task>>,
    /// So long does the reconcile that starts one wait for it.
    patience: Duration,
}

impl Default for Tasks {
    fn default() -> Self {
        Self { all: Mutex::default(), patience: Duration::from_secs(3) }
    }
}

#[derive(Clone)]
struct Task {
    /// Of the Cluster that it works from.
    generation: Option<i64>,
    abort: AbortHandle,
    result: Shared<BoxFuture<'static, Result<Report>>>,
}

impl Tasks {
    fn all(&self) -> MutexGuard<'_, BTreeMap<(String, &'static str), Task>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts `work`, unless an earlier run has yet to end or has a finding to report. `None` while one runs.
    pub async fn run(
        &self,
        (id, generation): (&str, Option<i64>),
        name: &'static str,
        work: impl Future<Output = Result<Report>> + Send + 'static,
    ) -> Result<Option<Report>> {
        let key = (id.to_owned(), name);
        let (earlier, mut late) = (self.all().get(&key).cloned(), Report::default());
        if let Some(earlier) = earlier {
            if !earlier.abort.is_finished() {
                return Ok(None);
            }
            self.all().remove(&key);
            // A run that had nothing to say vouches only for the cluster as it was when that run began.
            late = earlier.result.await.ok().filter(|_| earlier.generation == generation).unwrap_or_default();
            if !late.findings.is_empty() {
                return Ok(Some(late));
            }
        }
        let handle = tokio::spawn(work);
        let abort = handle.abort_handle();
        let result = handle.map(|joined| Report::of(joined.map_err(internal)?)).boxed().shared();
        self.all().insert(key.clone(), Task { generation, abort, result: result.clone() });
        let Ok(report) = tokio::time::timeout(self.patience, result).await else { return Ok(None) };
        self.all().remove(&key);
        // Only the run that has installed an application has its output.
        let applications = [late.applications, report.clone()?.applications].concat();
        report.map(|report| Some(Report { applications, ..report }))
    }

    /// Starts `work` unless an earlier run has yet to end, and does not wait for it.
    pub fn keep_running(&self, id: &str, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        let (mut all, key) = (self.all(), (id.to_owned(), name));
        if all.get(&key).is_none_or(|earlier| earlier.abort.is_finished()) {
            let handle = tokio::spawn(work);
            let (abort, result) = (handle.abort_handle(), handle.map(|_| Ok(Report::default())).boxed().shared());
            all.insert(key, Task { generation: None, abort, result });
        }
    }

    /// Ends those of a cluster's tasks that are `chosen` by their names, wherever they are, as a crash would.
    pub async fn stop(&self, id: &str, chosen: impl Fn(&str) -> bool) {
        let stopped = Vec::from_iter(
            self.all().extract_if(.., |(owner, name), _| owner == id && chosen(name)).map(|(_, task)| task),
        );
        stopped.iter().for_each(|task| task.abort.abort());
        futures::future::join_all(stopped.into_iter().map(|task| task.result)).await;
    }
}

#[cfg(test)]
mod tests {
    use skerry_reconcile::Error;
    use tokio::sync::oneshot;

    use super::*;

    /// The reason that the task of this cluster has failed with, unless it runs.
    async fn ask(tasks: &Tasks, id: &str, reason: oneshot::Receiver<&'static str>) -> Option<String> {
        let work = async { Err(Error::failing(reason.await.unwrap(), "")) };
        Some(tasks.run((id, Some(1)), "task", work).await.unwrap()?.findings.remove(0).reason)
    }

    #[tokio::test]
    async fn a_slow_task_holds_up_no_reconcile_runs_once_and_is_heard_when_it_fails() {
        let tasks = Tasks { patience: Duration::ZERO, ..Tasks::default() };
        let [(first, slow), (second, twin), (other, unrelated)] = [(); 3].map(|()| oneshot::channel());
        assert_eq!([ask(&tasks, "a", slow).await, ask(&tasks, "a", twin).await], [None, None]);
        assert_eq!(ask(&tasks, "b", unrelated).await, None);
        assert_eq!([&first, &second, &other].map(oneshot::Sender::is_closed), [false, true, false]);

        first.send("Slow").unwrap();
        tasks.stop("b", |_| true).await;
        assert!(other.is_closed());
        assert_eq!(ask(&tasks, "a", oneshot::channel().1).await.unwrap(), "Slow");
    }

    #[tokio::test]
    async fn a_task_that_is_kept_running_starts_again_only_once_it_has_ended() {
        let tasks = Tasks::default();
        let start = || {
            let (end, ended) = oneshot::channel::<()>();
            tasks.keep_running("a", "watch", ended.map(drop));
            end
        };
        let (first, second) = (start(), start());
        assert_eq!([first.is_closed(), second.is_closed()], [false, true]);
        drop(first);
        let result = tasks.all()[&("a".to_owned(), "watch")].result.clone();
        result.await.unwrap();
        assert!(!start().is_closed());
    }
}
