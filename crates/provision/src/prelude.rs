//! The settings and functions that come before each script on a host.

use std::collections::HashSet;

pub(crate) const WHOLE: &str = include_str!("../scripts/prelude.sh");

/// The prelude without its comments, and with only the functions that `script` needs: a host is sent it at every step.
/// It ends with its only blank line.
pub(crate) fn for_script(script: &str) -> String {
    let (mut needed, mut mentioned) = (String::from("\n"), HashSet::<&str>::from_iter(words(script)));
    for paragraph in WHOLE.rsplit("\n\n") {
        let code = Vec::from_iter(paragraph.lines().filter(|line| !line.trim_start().starts_with('#')));
        let function = code.first().and_then(|line| line.strip_suffix("() {"));
        if function.is_none_or(|name| mentioned.contains(name)) {
            mentioned.extend(code.iter().copied().flat_map(words));
            needed.insert_str(0, &(code.join("\n") + "\n"));
        }
    }
    needed
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn functions(text: &str) -> Vec<String> {
        let output = Command::new("bash").args(["-c", &format!("{text}compgen -A function")]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
    }

    #[test]
    fn a_script_gets_the_functions_that_it_calls_and_those_that_they_call() {
        assert_eq!(functions(&for_script("require_claim a")), ["line_of", "require_claim"]);
        assert_eq!(
            functions(&for_script("install_packages a")),
            ["apt_get", "fail", "has", "install_packages", "use_proxy"]
        );
    }

    #[test]
    fn each_function_is_a_paragraph_and_calls_only_earlier_ones() {
        let all = functions(WHOLE);
        assert_eq!(functions(&for_script(WHOLE)), all);
        for name in &all {
            let text = for_script(name);
            let called = Vec::from_iter(all.iter().filter(|other| words(&text).any(|word| word == *other)).cloned());
            assert_eq!(functions(&text), called, "{name}");
        }
    }
}
