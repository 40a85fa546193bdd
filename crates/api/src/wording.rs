//! Small turns of phrase that messages share.

/// "1 host", "2 hosts".
pub fn count(number: impl std::fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The most bytes of one of the many reasons that a status or an annotation holds.
pub const MAX_REASON: usize = 300;

/// At most so many bytes, ending in an ellipsis if any are left out.
pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

/// serde's complaint about a value, without the names of Rust's types.
pub fn mismatch(error: impl std::fmt::Display) -> String {
    let text = error.to_string();
    let Some((found, rest)) = text.rsplit_once(", expected ") else { return text };
    let (wanted, place) = rest.split_at(rest.find(" at line ").unwrap_or(rest.len()));
    let wanted = match wanted {
        "a map" => "a mapping",
        "a sequence" => "a list",
        "a string" => "text",
        "f32" | "f64" => "a number",
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is neither negative nor too large",
        // Kubernetes' own types give only their names.
        name if name.starts_with("struct ") || name.starts_with(char::is_uppercase) => "a mapping",
        other => other,
    };
    format!("{found}, expected {wanted}{place}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::power::PowerWorkloadSpec;

    #[test]
    fn long_messages_are_cut_between_characters() {
        assert_eq!([shorten("αβγδ", 6), shorten("αβγ", 6)], ["α…", "αβγ"]);
    }

    #[test]
    fn a_mismatch_names_no_type_of_rusts() {
        let complaint = |text| mismatch(serde_json::from_str::<PowerWorkloadSpec>(text).unwrap_err());
        assert_eq!(
            complaint(r#"{"reservedCPUs": [0]}"#),
            "invalid type: integer `0`, expected a mapping at line 1 column 19"
        );
        assert!(complaint(r#"{"reservedCPUs": [{"cores": [0.5]}]}"#).contains("expected a whole number at"));
        assert_eq!(complaint("{}"), "missing field `name` at line 1 column 2");
    }
}
