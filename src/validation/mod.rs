//! Checks files without a cluster: first as the API server would, and then by the reconcilers' own rules.

#[cfg(test)]
mod fuzzing;
mod kinds;
mod schema;
mod text;
mod types;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kinds::Kind;
use serde::Serialize;
use serde_json::{Value, json};
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_operator::preview;

use crate::manifests::{self, Document, Lines, Unreadable};
use crate::objects;

#[derive(Default, Serialize)]
pub struct Report {
    pub files: usize,
    /// How many objects were checked.
    pub checked: usize,
    /// How many were of kinds that Skerry does not serve.
    pub skipped: usize,
    /// By file and line.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    pub file: String,
    pub line: Option<usize>,
    pub severity: Severity,
    pub check: Check,
    /// As in `workloadcluster/edge`.
    pub object: Option<String>,
    pub field: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The object would be refused, or would stall.
    Error,
    /// A field has no effect, or it depends on the cluster whether it has.
    Warning,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    /// Reading the file.
    Syntax,
    /// The API server's.
    Schema,
    /// A reconciler's.
    Rules,
}

/// Where an object came from.
struct Origin {
    file: String,
    title: Option<String>,
    lines: Lines,
}

/// Checks the objects of all paths together. Those without a namespace are taken to be in `namespace`.
pub fn validate(paths: &[PathBuf], namespace: &str) -> Report {
    let mut report = Report::default();
    let (mut admitted, mut objects, mut first_places) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (file, Document { mut object, lines }) in report.read(paths) {
        let is_named = object["kind"].is_string() && object["metadata"]["name"].is_string();
        let origin = Origin { file, title: is_named.then(|| objects::title(&object)), lines };
        let Some(doubts) = report.admit(&origin, &mut object, namespace) else { continue };
        let identity = json!([object["apiVersion"], object["metadata"]["namespace"], origin.title]).to_string();
        let place = format!("{}:{}", origin.file, origin.lines.of("metadata.name"));
        if let Some(earlier) = first_places.insert(identity, place).filter(|_| matches!(Kind::of(&object), Ok(Some(_))))
        {
            let message = format!("the object is also at {earlier}, and this one would replace that");
            report.add(&origin, Severity::Warning, Check::Rules, FieldError::new("metadata.name", message));
        }
        admitted.push((origin, doubts));
        objects.push(object);
    }
    for ((origin, doubts), plan) in admitted.into_iter().zip(preview::offline(&objects)) {
        plan.refused.into_iter().for_each(|error| report.add(&origin, Severity::Error, Check::Rules, error));
        let mut ignored = BTreeMap::from_iter(doubts.into_iter().map(|field| (field.path, field.reason)));
        let reasons = plan.ignored.into_iter().map(|field| (ignored.remove(&field.path), field));
        for (better, IgnoredField { path, reason }) in reasons {
            report.add(&origin, Severity::Warning, Check::Rules, FieldError::new(path, better.unwrap_or(reason)));
        }
    }
    report.findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    report
}

/// The object as an API server would store it, or why that would refuse it. Someone else's kind passes as it is.
pub fn admitted(mut object: Value) -> Result<Value, FieldErrors> {
    let errors = Kind::of(&object)?.map(|kind| kind.admit(&mut object).errors);
    errors.unwrap_or_default().or(object)
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// A file that cannot be read does not stop the others.
    fn read(&mut self, paths: &[PathBuf]) -> Vec<(String, Document)> {
        let name = |path: &Path| if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        let mut documents = Vec::new();
        for path in paths {
            let files = manifests::files(path, true).map_err(|error| self.unreadable(name(path), error.into()));
            for file in files.unwrap_or_default() {
                self.files += 1;
                match manifests::read_file(&file) {
                    Ok(read) => documents.extend(read.into_iter().map(|document| (name(&file), document))),
                    Err(error) => self.unreadable(name(&file), error),
                }
            }
        }
        documents
    }

    fn unreadable(&mut self, file: String, Unreadable { line, message }: Unreadable) {
        let (severity, check) = (Severity::Error, Check::Syntax);
        self.findings.push(Finding { file, line, severity, check, object: None, field: None, message });
    }

    /// Does what the API server would. Unless that refuses the object, gives the fields that look misspelt.
    fn admit(&mut self, origin: &Origin, object: &mut Value, namespace: &str) -> Option<Vec<IgnoredField>> {
        let verdict = match Kind::of(object) {
            Ok(None) => {
                *(if preview::is_read_offline(object) { &mut self.checked } else { &mut self.skipped }) += 1;
                return Some(vec![]);
            }
            Ok(Some(kind)) => {
                let verdict = kind.admit(object);
                if let Some(metadata) = object["metadata"].as_object_mut() {
                    let given = metadata.remove("namespace").filter(|given| given != "");
                    metadata
                        .extend(kind.is_namespaced.then(|| ("namespace".into(), given.unwrap_or(namespace.into()))));
                }
                verdict
            }
            Err(error) => schema::Verdict { errors: error.into(), doubts: vec![] },
        };
        self.checked += 1;
        let doubts = verdict.errors.is_empty().then_some(verdict.doubts);
        verdict.errors.0.into_iter().for_each(|error| self.add(origin, Severity::Error, Check::Schema, error));
        doubts
    }

    fn add(&mut self, origin: &Origin, severity: Severity, check: Check, FieldError { path, message }: FieldError) {
        let (file, line, object) = (origin.file.clone(), Some(origin.lines.of(&path)), origin.title.clone());
        let field = Some(path).filter(|path| !path.is_empty());
        self.findings.push(Finding { file, line, severity, check, object, field, message });
    }
}
