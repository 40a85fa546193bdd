//! What one part of a cluster's care has to say.

use std::time::Duration;

use skerry_api::skerry::ApplicationStatus;
use skerry_reconcile::{Result, Verdict};

#[derive(Clone, Default)]
pub struct Report {
    /// Whatever keeps that part from being as it should.
    pub findings: Vec<Verdict>,
    /// The applications that it has reached.
    pub applications: Vec<ApplicationStatus>,
    /// When to look again, even if nothing that is watched changes.
    pub recheck: Option<Duration>,
}

impl Report {
    /// Makes a failure a finding, so that what does not depend on it can go on. A conflict stays an error.
    pub fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| error.into_verdict().map(|verdict| self.findings.push(verdict)).map(|()| None))
    }

    /// The same, for a part that may have failed as a whole.
    pub fn of(result: Result<Self>) -> Result<Self> {
        result.or_else(|error| error.into_verdict().map(Self::from))
    }

    /// The earliest of several calls wins.
    pub fn recheck_in(&mut self, delay: Duration) {
        self.recheck = Some(self.recheck.map_or(delay, |earlier| earlier.min(delay)));
    }

    pub fn wait(&mut self, verdict: Verdict, delay: Duration) {
        self.findings.push(verdict);
        self.recheck_in(delay);
    }

    pub fn merge(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.applications.extend(other.applications);
        other.recheck.into_iter().for_each(|delay| self.recheck_in(delay));
    }
}

impl From<Verdict> for Report {
    fn from(verdict: Verdict) -> Self {
        Self { findings: vec![verdict], ..Self::default() }
    }
}
