//! Which line of a text each field is on.

use std::collections::BTreeMap;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

/// The line of a field, and those of the fields or entries inside it. What an alias stands for is on the alias's line.
#[derive(Default)]
pub struct Lines {
    line: usize,
    /// By `.field` or `[index]`.
    inside: BTreeMap<String, Lines>,
}

impl Lines {
    /// For each document that is not empty. The text must have been parsed already, which bounds its depth.
    pub(super) fn of_documents(text: &str) -> Vec<Self> {
        let events = Parser::new_from_str(text).map_while(Result::ok);
        let events =
            events.filter(|(event, _)| event.is_node() || matches!(event, Event::MappingEnd | Event::SequenceEnd));
        let mut events = events.map(|(event, span)| (event, span.start.line()));
        let mut documents = Vec::new();
        while let Some(root) = events.next() {
            let is_empty = is_null(&root.0);
            let lines = Self::read(root, &mut events);
            documents.extend((!is_empty).then_some(lines));
        }
        documents
    }

    fn read<'a>((start, line): (Event<'a>, usize), events: &mut impl Iterator<Item = (Event<'a>, usize)>) -> Self {
        let mut inside = BTreeMap::new();
        let is_mapping = matches!(start, Event::MappingStart(..));
        while (is_mapping || matches!(start, Event::SequenceStart(..)))
            && let Some(next) = events.next().filter(|(event, _)| event.is_node())
        {
            if is_mapping {
                let name = format!(".{}", next.0.scalar().map_or("", |(text, _)| text));
                let line = Self::read(next, events).line;
                inside.extend(events.next().map(|value| (name, Self { line, ..Self::read(value, events) })));
            } else {
                inside.insert(format!("[{}]", inside.len()), Self::read(next, events));
            }
        }
        Self { line, inside }
    }

    /// Takes out the lines of a List's item.
    pub(super) fn take_item(&mut self, index: usize) -> Self {
        let item = self.inside.get_mut(".items").and_then(|items| items.inside.remove(&format!("[{index}]")));
        item.unwrap_or(Self { line: self.line, inside: BTreeMap::new() })
    }

    pub(super) fn take_field(&mut self, name: &str) -> Self {
        self.inside.remove(&format!(".{name}")).unwrap_or_default()
    }

    /// The line of a field such as `spec.pools[1].name`, or else of the nearest one around it that the text has.
    /// Where none is known, it is the first.
    pub fn of(&self, path: &str) -> usize {
        self.below(&format!(".{path}")).max(1)
    }

    fn below(&self, path: &str) -> usize {
        // Longest first, since a label's key has dots of its own.
        let mut ends = [path.len()].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(at, _)| at));
        ends.find_map(|end| Some(self.inside.get(&path[..end])?.below(&path[end..]))).unwrap_or(self.line)
    }
}

/// Whether `serde_saphyr` skips a document with this root. Lines are paired with its values by position.
fn is_null(root: &Event<'_>) -> bool {
    match root.tag() {
        Some(tag) => tag.is_yaml_core_schema_tag("null") || tag.suffix() == "null",
        None => matches!(root.scalar(), Some(("" | "~" | "null" | "Null" | "NULL", ScalarStyle::Plain))),
    }
}
