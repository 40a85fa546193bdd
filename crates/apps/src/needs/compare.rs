//! The comparisons that requirements are made of, and their messages.

/// A requirement that is not met.
#[derive(Clone, Debug, PartialEq)]
pub struct Unmet {
    pub path: String,
    pub message: String,
}

/// The part of an app that is being compared.
pub struct Path(String);

impl Path {
    pub fn new(path: &str) -> Self {
        Self(path.into())
    }

    pub fn field(&self, field: &str) -> Self {
        Self(format!("{}.{field}", self.0))
    }

    pub fn unmet(&self, field: &str, message: String) -> Unmet {
        Unmet { path: self.field(field).0, message }
    }

    pub fn require(&self, field: &str, holds: bool, message: impl FnOnce() -> String) -> Result<(), Unmet> {
        if holds { Ok(()) } else { Err(self.unmet(field, message())) }
    }

    /// With nothing wanted, anything will do.
    pub fn any_of<'a>(
        &self,
        field: &str,
        wanted: impl IntoIterator<Item = &'a String>,
        has: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), Unmet> {
        let (wanted, has) = (Vec::from_iter(wanted), Vec::from_iter(has));
        // Without quotes, the country `it` would read as a word.
        let list = |names: &[&String], joint| Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(joint);
        let holds = wanted.is_empty() || wanted.iter().any(|name| has.contains(name));
        self.require(field, holds, || contrast(list(&wanted, " or "), (!has.is_empty()).then(|| list(&has, ", "))))
    }

    pub fn at_least(&self, field: &str, wanted: Option<f64>, has: Option<f64>) -> Result<(), Unmet> {
        let Some(wanted) = wanted else { return Ok(()) };
        self.require(field, has.is_some_and(|has| has >= wanted), || contrast(format!("at least {wanted}"), has))
    }

    pub fn at_most(&self, field: &str, wanted: Option<f64>, has: Option<f64>) -> Result<(), Unmet> {
        let Some(wanted) = wanted else { return Ok(()) };
        self.require(field, has.is_some_and(|has| has <= wanted), || contrast(format!("at most {wanted}"), has))
    }
}

fn contrast(wanted: String, has: Option<impl std::fmt::Display>) -> String {
    match has {
        Some(has) => format!("needs {wanted}, and the node has {has}"),
        None => format!("needs {wanted}, and none is known for the node"),
    }
}
