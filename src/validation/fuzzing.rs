//! Damaged copies of the examples, through the reader, the schemas and every kind's own rules.

use std::fs;

use super::*;

fn examples() -> Vec<Vec<u8>> {
    let files = manifests::files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"), true).unwrap();
    let text = String::from_iter(files.iter().map(|file| fs::read_to_string(file).unwrap() + "---\n"));
    // Edits to comments would be wasted.
    let text = String::from_iter(text.lines().map(|line| format!("{}\n", line.split('#').next().unwrap())));
    text.split_terminator("---\n").map(Vec::from).collect()
}

fn assert_findings_are_within(content: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    let breaks = content.iter().filter(|byte| b"\r\n".contains(byte)).count();
    for Finding { line, message, .. } in validate(&[file.path().into()], "default").findings {
        assert!(!message.is_empty() && line.is_none_or(|line| (1..=breaks + 2).contains(&line)), "{line:?}: {message}");
    }
}

skerry_testing::fuzz!(files, 500, examples(), |content: &[u8]| assert_findings_are_within(content));

#[test]
fn a_file_that_is_only_a_tag_is_refused_at_a_line_that_it_has() {
    assert_findings_are_within(b"!");
}
