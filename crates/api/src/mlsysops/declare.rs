//! Declares this group's several hundred fields, nearly all of them optional, at one line each.

use schemars::Schema;
use serde_json::json;

/// One struct. A field is `"description" name: Type`, and perhaps `= transform` for its schema. Those that are `required`
/// come first. Any other may be absent, is left out while it has its default, and may have its `"spelling"` before its name.
macro_rules! record {
    ($(#[$meta:meta])* $name:ident {
        $(required $rdoc:literal $rfield:ident: $rtype:ty $(= $rrule:expr)?,)*
        $($doc:literal $($spelling:literal)? $field:ident: $type:ty $(= $rule:expr)?,)*
    }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            $(#[doc = $rdoc] $(#[schemars(transform = $rrule)])? pub $rfield: $rtype,)*
            $(
                #[doc = $doc]
                #[serde(default, skip_serializing_if = "super::declare::is_default" $(, rename = $spelling)?)]
                $(#[schemars(transform = $rule)])?
                pub $field: $type,
            )*
        }
    };
}

/// Several, each with a default.
macro_rules! records {
    ($($(#[$meta:meta])* $name:ident $fields:tt)+) => {
        $(super::declare::record! { #[derive(Default)] $(#[$meta])* $name $fields })+
    };
}

pub(super) use {record, records};

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Limits a text, or each text of a list, to these space-separated words. They are only ever compared, so they need no type.
pub fn one_of(words: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        let words = json!(Vec::from_iter(words.split_whitespace()));
        match schema.get_mut("items") {
            Some(items) => items["enum"] = words,
            None => drop(schema.insert("enum".into(), words)),
        }
    }
}

/// The same for fields of an object whose type serves in several places.
pub fn limited(fields: &'static [(&str, &str)]) -> impl FnMut(&mut Schema) {
    move |schema| {
        let Some(properties) = schema.get_mut("properties") else { return };
        for (field, words) in fields {
            properties[field]["enum"] = json!(Vec::from_iter(words.split_whitespace()));
        }
    }
}
