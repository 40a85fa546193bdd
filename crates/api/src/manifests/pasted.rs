//! Finds what a web page or a word processor leaves in pasted YAML, which the parser misreads or blames on another line.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::Unreadable;

/// It looks like a space or like nothing, and YAML takes it for a letter.
fn is_odd(character: char) -> bool {
    character.is_whitespace() && !character.is_ascii() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// An odd space where a plain one would have been syntax. Between words it is only text.
fn misplaced(text: &str) -> Option<char> {
    let text = text.trim_ascii();
    let is_syntax = |(at, odd): &(usize, char)| {
        let (before, after) = (&text[..*at], &text[at + odd.len_utf8()..]);
        ["", "-", "- ", "---"].contains(&before) || before.ends_with(':') || after.is_empty() || after.starts_with('#')
    };
    text.char_indices().filter(|(_, character)| is_odd(*character)).find(is_syntax).map(|(_, odd)| odd)
}

fn refuse(odd: char, line: usize) -> Unreadable {
    let what = if odd == '\u{a0}' { "a non-breaking space" } else { "an invisible character" };
    let remedy = "replace it with a plain space, or put the text in quotes if it is meant";
    let message = format!("it has {what} (U+{:04X}), which YAML takes for a letter; {remedy}", u32::from(odd));
    Unreadable { line: Some(line), message }
}

/// For a text that has been parsed. Comments, quoted text and blocks may hold anything.
pub fn check(text: &str) -> Result<(), Unreadable> {
    if !text.contains(is_odd) {
        return Ok(());
    }
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if let Event::Scalar(scalar, ScalarStyle::Plain, ..) = &event
            && let Some(odd) = misplaced(scalar)
        {
            // Unquoted text may run over several lines.
            let mut lines = text.lines().zip(1..).skip(span.start.line().saturating_sub(1));
            return Err(refuse(odd, lines.find(|(line, _)| line.contains(odd)).map_or(span.start.line(), |it| it.1)));
        }
    }
    Ok(())
}

/// For a text that is not YAML: the cause of what was `found`, if `fault` gets further without it.
pub fn blame(text: &str, found: &Unreadable, fault: impl Fn(&str) -> Option<Unreadable>) -> Option<Unreadable> {
    let helps = |cleaned: String| fault(&cleaned).is_none_or(|other| other.line > found.line);
    let lines = || {
        text.lines().zip(1..).take(found.line.unwrap_or(usize::MAX)).filter(|it| !it.0.trim_ascii().starts_with('#'))
    };
    let at = |line, message: &str| Some(Unreadable { line: Some(line), message: message.into() });
    if let Some((odd, line)) = lines().find_map(|(text, line)| Some((misplaced(text)?, line)))
        && helps(text.replace(is_odd, " "))
    {
        Some(refuse(odd, line))
    } else if let Some((_, line)) = lines().find(|(text, _)| text.starts_with("```")) {
        at(line, "it has a code fence from Markdown; remove the lines that start with ```")
    } else if let Some((_, line)) = lines().find(|(text, _)| text.starts_with('\t'))
        && helps(text.replace('\t', "  "))
    {
        at(line, "it is indented with a tab, which YAML does not allow; use spaces")
    } else {
        None
    }
}
