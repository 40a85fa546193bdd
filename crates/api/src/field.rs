//! What is wrong with a field, or why it has no effect.

use std::fmt::{self, Display};

use serde::Serialize;

/// A field that cannot be accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FieldError {
    /// As in `spec.nodePools[1].name`.
    pub path: String,
    /// The cause and the remedy.
    pub message: String,
}

impl FieldError {
    pub fn new(path: impl Into<String>, message: impl Display) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// Every fault of one object, so that a user fixes them in one edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FieldErrors(pub Vec<FieldError>);

impl FieldErrors {
    pub fn push(&mut self, path: impl Into<String>, message: impl Display) {
        self.0.push(FieldError::new(path, message));
    }

    /// The value, or nothing with its error recorded against `path`.
    pub fn check<T>(&mut self, path: impl Into<String>, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.push(path, error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value if nothing was recorded.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        self.or_some(Some(value))
    }

    /// As [`or`](Self::or), for a value that is absent only where [`check`](Self::check) recorded why.
    pub fn or_some<T>(self, value: Option<T>) -> Result<T, Self> {
        value.filter(|_| self.is_empty()).ok_or(self)
    }
}

impl From<FieldError> for FieldErrors {
    fn from(error: FieldError) -> Self {
        Self(vec![error])
    }
}

impl Display for FieldErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.0))
    }
}

impl std::error::Error for FieldErrors {}

/// A field that is accepted but has no effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct IgnoredField {
    pub path: String,
    pub reason: String,
}

impl IgnoredField {
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into() }
    }
}

impl Display for IgnoredField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

/// Several findings as one message.
pub fn join(findings: impl IntoIterator<Item = impl Display>) -> String {
    findings.into_iter().map(|finding| finding.to_string()).collect::<Vec<_>>().join("; ")
}
