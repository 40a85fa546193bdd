//! What a reconciler reports.

use std::cmp::Ordering;
use std::fmt::Display;
use std::time::Duration;

use skerry_api::condition::{Phase, Standing};
use skerry_api::field::{FieldErrors, IgnoredField};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// From best to gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Ready,
    /// Work goes on as it should.
    Progressing,
    /// Something failed that may work next time. It is tried again with back-off.
    Failing,
    /// It waits for an edit, and is not tried again unless the outcome asks.
    Stalled,
}

/// Where an object stands, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub state: State,
    /// One word in CamelCase.
    pub reason: String,
    /// Names the field or host, the cause and the remedy.
    pub message: String,
}

impl Verdict {
    pub fn ready(message: impl Display) -> Self {
        Self::new(State::Ready, "Ready", message)
    }

    /// Ready, with something that its user should know.
    pub fn ready_but(reason: &str, message: impl Display) -> Self {
        Self::new(State::Ready, reason, message)
    }

    pub fn progressing(reason: &str, message: impl Display) -> Self {
        Self::new(State::Progressing, reason, message)
    }

    pub fn failing(reason: &str, message: impl Display) -> Self {
        Self::new(State::Failing, reason, message)
    }

    pub fn stalled(reason: &str, message: impl Display) -> Self {
        Self::new(State::Stalled, reason, message)
    }

    fn new(state: State, reason: &str, message: impl Display) -> Self {
        Self { state, reason: reason.into(), message: message.to_string() }
    }

    /// Puts what the verdict is about in front of its message.
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The gravest of several verdicts, with the messages of all that are as grave.
    pub fn gravest(verdicts: impl IntoIterator<Item = Self>) -> Option<Self> {
        verdicts.into_iter().reduce(|gravest, next| match next.state.cmp(&gravest.state) {
            Ordering::Less => gravest,
            Ordering::Equal => Self { message: format!("{}; {}", gravest.message, next.message), ..gravest },
            Ordering::Greater => next,
        })
    }

    /// An outcome that also replaces the rest of the status.
    pub fn with<S>(self, status: S) -> Outcome<S> {
        Outcome { status: Some(status), ..self.into() }
    }
}

/// An owner stands where its child stands.
impl From<Standing> for Verdict {
    fn from(Standing { phase, reason, message }: Standing) -> Self {
        let state = match phase {
            Phase::Ready => State::Ready,
            Phase::Pending | Phase::Reconciling => State::Progressing,
            Phase::Stalled => State::Stalled,
        };
        Self { state, reason, message }
    }
}

/// The result of one reconcile of an object.
#[derive(Debug)]
pub struct Outcome<S> {
    pub verdict: Verdict,
    /// The status, to which the driver adds conditions and `observedGeneration`. `None` keeps what is there.
    pub status: Option<S>,
    pub ignored: Vec<IgnoredField>,
    /// Further conditions, each by its type, for parts of the object that succeed or fail on their own.
    pub parts: Vec<(&'static str, Verdict)>,
    /// When to look again even if nothing that is watched changes.
    pub recheck: Option<Duration>,
    /// See [`superseded`](Self::superseded).
    pub is_superseded: bool,
}

impl<S> Outcome<S> {
    /// For a reconcile that has edited its own object. The edit starts the next one, and that one reports.
    pub fn superseded() -> Self {
        Self { is_superseded: true, ..Verdict::progressing("Pending", "waiting for the operator").into() }
    }

    pub fn ignoring(self, ignored: Vec<IgnoredField>) -> Self {
        Self { ignored, ..self }
    }

    /// The earliest of several calls wins.
    pub fn recheck_in(self, delay: Duration) -> Self {
        Self { recheck: Some(self.recheck.map_or(delay, |earlier| earlier.min(delay))), ..self }
    }
}

impl<S> From<Verdict> for Outcome<S> {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, status: None, ignored: vec![], parts: vec![], recheck: None, is_superseded: false }
    }
}

/// Why a reconcile ended early.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Someone else changed an object after it was read. It is tried again, and users hear of it only if that goes on.
    #[error("an object changed meanwhile")]
    Conflict,
    #[error("{}", .0.message)]
    Stopped(Verdict),
}

impl Error {
    pub fn failing(reason: &str, message: impl Display) -> Self {
        Self::Stopped(Verdict::failing(reason, message))
    }

    pub fn stalled(reason: &str, message: impl Display) -> Self {
        Self::Stopped(Verdict::stalled(reason, message))
    }

    /// The verdict, for a caller that goes on to report it with a status. A conflict stays an error.
    pub fn into_verdict(self) -> Result<Verdict> {
        match self {
            Self::Stopped(verdict) => Ok(verdict),
            Self::Conflict => Err(self),
        }
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.is_conflict() => Self::Conflict,
            kube::Error::Api(status) => Self::failing("ApiError", &status.message),
            error => Self::failing("ApiUnreachable", crate::describe(&error)),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::failing("InternalError", error)
    }
}

impl From<FieldErrors> for Error {
    fn from(errors: FieldErrors) -> Self {
        Self::stalled("InvalidSpec", errors)
    }
}
