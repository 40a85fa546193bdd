//! Renders the files under `templates/` and `distributions/`, and the templates in recipes.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
#[error("cannot render a template: {0}")]
pub struct Error(#[from] minijinja::Error);

/// A name that `values` lacks is an error. The filter `systemd` quotes one argument of a unit's command, and `json`
/// writes any value as YAML takes it.
pub fn render(source: &str, values: impl Serialize) -> Result<String, Error> {
    Ok(render_text(source, values)? + "\n")
}

/// As [`render`], without the newline that ends a file.
pub fn render_text(source: &str, values: impl Serialize) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("systemd", |argument: String| systemd_quote(&argument));
    environment.add_filter("json", |value: minijinja::Value| serde_json::json!(value).to_string());
    Ok(environment.render_str(source, Serde(values))?)
}

fn systemd_quote(argument: &str) -> String {
    if !argument.is_empty() && argument.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c)) {
        return argument.to_owned();
    }
    let escaped = argument.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r");
    format!("\"{}\"", escaped.replace('%', "%%").replace('$', "$$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_cannot_leave_its_line_or_be_expanded() {
        assert_eq!(systemd_quote("--name=a.b"), "--name=a.b");
        assert_eq!(systemd_quote("a \"b\"\nUser=%i $X\\"), r#""a \"b\"\nUser=%%i $$X\\""#);
    }
}
