//! Reads Kubernetes objects from the text of a file, within limits of size and nesting.

mod lines;
mod pasted;

use std::{io, iter};

pub use lines::Lines;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

pub const MAX_FILE_MIB: u64 = 8;
const MAX_DEPTH: usize = 64;
const MAX_DOCUMENTS: usize = 10_000;
/// Keys and values, counting each time that an alias repeats them.
const MAX_NODES: usize = 250_000;

/// What a file says is an object, though it may lack what every object needs.
pub struct Document {
    pub object: Value,
    pub lines: Lines,
}

/// Why a whole file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Unreadable {
    pub line: Option<usize>,
    pub message: String,
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        Self { line: None, message: error.to_string() }
    }
}

/// The objects of a YAML or JSON text, with Lists opened.
pub fn parse(text: &str) -> Result<Vec<Value>, Unreadable> {
    objects(documents(text)?)
}

/// A field with no value counts as absent, as it does for kubectl. A server-side apply would refuse it.
pub fn without_empty_fields(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name.clone(), without_empty_fields(value))).collect()
        }
        Value::Array(entries) => entries.iter().map(without_empty_fields).collect(),
        scalar => scalar.clone(),
    }
}

/// MLSysOps' own command takes an object as the value of one key, which is its kind, with a `name` in place of metadata.
fn unwrapped(Document { object, mut lines }: Document) -> Document {
    let only = object.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
    let Some((kind, Value::Object(fields))) = only.filter(|(kind, _)| kind.starts_with("MLSysOps")) else {
        return Document { object, lines };
    };
    let (mut fields, lines) = (fields.clone(), lines.take_field(kind));
    let name = fields
        .remove("name")
        .or_else(|| fields.get(&format!("{}_id", kind.trim_start_matches("MLSysOps").to_lowercase())).cloned());
    fields.extend([("apiVersion".into(), "mlsysops.eu/v1".into()), ("kind".into(), kind.as_str().into())]);
    fields.entry("metadata").or_insert(serde_json::json!({"name": name}));
    Document { object: fields.into(), lines }
}

/// MLSysOps' files put a node's or a GPU's `memory` in quotes, although its schemas make that an integer.
fn unquote_memory(value: &mut Value) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(unquote_memory),
        Value::Object(fields) => {
            for (name, value) in fields.iter_mut().filter(|(name, _)| *name != "metadata") {
                match value.as_str().and_then(|text| text.parse::<i64>().ok()) {
                    Some(number) if name == "memory" => *value = number.into(),
                    _ => unquote_memory(value),
                }
            }
        }
        _ => {}
    }
}

/// Up to version 2.3, Power Manager took a PowerWorkload's `reservedCPUs` as plain numbers. No schema can take both forms.
fn group_reserved_cpus(workload: &mut Value) {
    if let Some(Value::Array(entries)) = workload.pointer_mut("/spec/reservedCPUs")
        && !entries.is_empty()
        && entries.iter().all(Value::is_u64)
    {
        *entries = vec![serde_json::json!({"cores": entries})];
    }
}

/// UTF-8, or the UTF-16 that PowerShell writes.
pub fn decode(bytes: Vec<u8>) -> Result<String, Unreadable> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).map_err(|_| None)
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes)
            .map_err(|error| Some(error.as_bytes()[..error.utf8_error().valid_up_to()].split(|b| *b == b'\n').count())),
    };
    text.map_err(|line| Unreadable { line, message: "it is not UTF-8 text; save it as that".into() })
}

fn values(text: &str) -> Result<Vec<Value>, Unreadable> {
    let options = serde_saphyr::options! {
        // The parser's excerpt of the file could show a password.
        with_snippet: false,
        emit_comments: false,
        // As kubectl reads a mode such as 0644.
        legacy_octal_numbers: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_documents: MAX_DOCUMENTS,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: (2 * MAX_FILE_MIB as usize) << 20,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| explain(&error))
}

pub fn documents(text: &str) -> Result<Vec<Document>, Unreadable> {
    let text = text.trim_start_matches('\u{feff}');
    let values =
        values(text).map_err(|fault| pasted::blame(text, &fault, |text| values(text).err()).unwrap_or(fault))?;
    pasted::check(text)?;
    let mut documents = Vec::new();
    for (mut object, mut lines) in
        values.into_iter().zip(Lines::of_documents(text).into_iter().chain(iter::repeat_with(Lines::default)))
    {
        let is_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match object.get_mut("items") {
            Some(Value::Array(items)) if is_list => {
                let items = items.drain(..).enumerate();
                documents.extend(items.map(|(index, object)| Document { object, lines: lines.take_item(index) }));
            }
            Some(Value::Null) if is_list => {}
            _ => documents.push(unwrapped(Document { object, lines })),
        }
    }
    for Document { object, .. } in &mut documents {
        match (object["apiVersion"].as_str(), object["kind"].as_str()) {
            (Some("mlsysops.eu/v1"), _) => unquote_memory(object),
            (Some("power.intel.com/v1"), Some("PowerWorkload")) => group_reserved_cpus(object),
            _ => {}
        }
    }
    Ok(documents)
}

fn explain(error: &serde_saphyr::Error) -> Unreadable {
    use serde_saphyr::Error::{
        AliasError, AliasReplayLimitExceeded, AliasReplayStackDepthExceeded, Budget, ExternalMessage,
    };
    let too_deep = || format!("it nests more than {MAX_DEPTH} levels deep");
    let line = error.location().and_then(|location| usize::try_from(location.line()).ok()).filter(|line| *line > 0);
    let message = match error {
        AliasError { error, .. } => explain(error).message,
        Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        // The scanner runs ahead of the budget through a row of brackets, and meets its own, higher limit.
        ExternalMessage { msg, .. } if msg.contains("recursion limit") => too_deep(),
        Budget { breach: BudgetBreach::Documents { .. }, .. } => {
            format!("it has more than {MAX_DOCUMENTS} documents; split it")
        }
        Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("it has more than {MAX_NODES} keys and values, counting those that aliases repeat; split it")
        }
        Budget { .. } | AliasReplayLimitExceeded { .. } | AliasReplayStackDepthExceeded { .. } => {
            "its anchors and aliases repeat too much; use fewer, or split it".into()
        }
        error => format!("it is not valid YAML or JSON: {}", UserMessageFormatter.format_message(error)),
    };
    Unreadable { line, message }
}

pub fn objects(documents: Vec<Document>) -> Result<Vec<Value>, Unreadable> {
    let identified = |Document { object, lines }| {
        let is_text = |field: &&str| field.split('.').fold(&object, |value, name| &value[name]).is_string();
        match ["apiVersion", "kind", "metadata.name"].into_iter().find(|field| !is_text(field)) {
            Some(field) => Err(Unreadable {
                line: Some(lines.of(field)),
                message: format!("there is no text in {field}, which every object needs"),
            }),
            None => Ok(object),
        }
    };
    documents.into_iter().map(identified).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "---\napiVersion: v1\nkind: A\nmetadata:\n  name: a\n---\n# nothing\n---\n{apiVersion: v1, kind: B, metadata: {name: b}}\n";

    #[test]
    fn files_as_editors_save_them_read_like_the_clean_one() {
        let clean = parse(CLEAN).unwrap();
        assert_eq!(clean.len(), 2);
        let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": clean}).to_string();
        for bytes in
            [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes(), list.into_bytes()]
        {
            assert_eq!(parse(&decode(bytes).unwrap()).unwrap(), clean);
        }
    }

    #[test]
    fn a_wrapped_object_of_mlsysops_reads_like_a_plain_one() {
        let plain = "apiVersion: mlsysops.eu/v1\nkind: MLSysOpsNode\nmetadata: {name: a}\nmobile: true\n";
        let wrapped = "MLSysOpsNode:\n  name: a\n\n  mobile: true\n";
        assert_eq!(parse(wrapped).unwrap(), parse(plain).unwrap());
        assert_eq!(documents(wrapped).unwrap()[0].lines.of("mobile"), 4);
        assert!(parse("MLSysOpsNode: {mobile: true}").unwrap_err().message.contains("name"));
    }

    #[test]
    fn scalars_read_as_kubectl_reads_them() {
        let read = documents("[0644, 0x10, 10:30, yes, '007', 2027-01-02T03:04:05Z, 1e3]").unwrap().remove(0).object;
        assert_eq!(read, serde_json::json!([0o644, 16, "10:30", true, "007", "2027-01-02T03:04:05Z", 1000.0]));
    }

    #[test]
    fn a_document_that_is_only_a_tag_shifts_no_other_documents_lines() {
        for tag in ["!", "!!str", "!!null"] {
            let read = documents(&format!("--- {tag}\n---\nkind: A\n---\nkind: B\n")).unwrap();
            let objects = read.iter().filter(|document| document.object.is_object());
            assert_eq!(Vec::from_iter(objects.map(|document| document.lines.of("kind"))), [3, 5], "{tag}");
        }
    }

    #[test]
    fn what_is_no_object_is_refused_with_its_place() {
        let error = |text: &str| parse(text).unwrap_err().to_string();
        assert!(
            error(&format!("{CLEAN}---\napiVersion: v1\nkind: C"))
                .starts_with("line 11: there is no text in metadata.name")
        );
        assert!(error("a: 1\npassword: [secret\n").contains("line 2"));
        assert!(!error("a: 1\npassword: [secret\n").contains("secret"));
        assert!(parse(&"[".repeat(100_000)).is_err());
    }

    #[test]
    fn the_reserved_cpus_of_power_manager_2_3_read_like_those_of_2_4() {
        let read = |kind: &str, cpus: &str| {
            let text = format!("{{apiVersion: power.intel.com/v1, kind: {kind}, spec: {{reservedCPUs: {cpus}}}}}");
            documents(&text).unwrap().remove(0).object["spec"]["reservedCPUs"].to_string()
        };
        assert_eq!(read("PowerWorkload", "[0, 1]"), r#"[{"cores":[0,1]}]"#);
        assert_eq!(read("PowerWorkload", "[{cores: [0, 1]}]"), r#"[{"cores":[0,1]}]"#);
        assert_eq!([read("PowerWorkload", "[]"), read("TimeOfDay", "[0, 1]")], ["[]", "[0,1]"]);
    }

    #[test]
    fn what_pasting_leaves_behind_is_refused_with_its_line() {
        let refusal = |text: &str| documents(text).err().map(|error| error.to_string()).unwrap_or_default();
        for second in ["~~b: 2", "b:~2", "b: ~2", "b: 2~", "b: 2~# two", "b~: 2", "b: [1,~2]", "b: {c:~2}", "~", "---~"]
        {
            let text = format!("a: 1\n{second}\nz: 3\n").replace('~', "\u{a0}");
            assert!(refusal(&text).starts_with("line 2: it has a non-breaking space"), "{second}: {}", refusal(&text));
        }
        for (text, start) in [
            ("a:\n-\u{a0}b\n", "line 2: it has a non-breaking space"),
            ("a: b\u{200b}\n", "line 1: it has an invisible character (U+200B)"),
            ("```yaml\na: 1\n```\n", "line 1: it has a code fence"),
            ("a:\n\tb: 1\n", "line 2: it is indented with a tab"),
            ("a: |\n  \u{a0}b\nc: [\n", "line 3: it is not valid YAML"),
        ] {
            assert!(refusal(text).starts_with(start), "{text:?}: {}", refusal(text));
        }
    }

    #[test]
    fn a_non_breaking_space_that_is_text_stays() {
        let text = "#~note\na: 10~km\nb: '~'\nc: |\n  ~d:~\n".replace('~', "\u{a0}");
        let expected = serde_json::json!({"a": "10\u{a0}km", "b": "\u{a0}", "c": "\u{a0}d:\u{a0}\n"});
        assert_eq!(documents(&text).unwrap()[0].object, expected);
    }
}
