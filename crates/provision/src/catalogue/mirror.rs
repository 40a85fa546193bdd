//! Where hosts download from at a site without internet.

use std::collections::BTreeMap;

use skerry_api::keys::{CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE};

use crate::step::Variables;

/// In the ConfigMap: a URL below which each download lies as HOST/PATH.
const URL_KEY: &str = "mirror";
/// In the ConfigMap: what `sha256sum` prints for the mirror's files.
const DIGESTS_KEY: &str = "digests";

/// By default there is none, and hosts download from upstream.
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    /// Never with credentials.
    url: String,
    /// The SHA-256 of each file, by its path below the URL.
    digests: BTreeMap<String, String>,
    fault: Option<String>,
}

impl Mirror {
    pub(crate) fn read(config_map: &BTreeMap<String, String>) -> Self {
        let text = |key| config_map.get(key).map_or("", |text| text.trim());
        let parts = text(URL_KEY).trim_end_matches('/').split_once("://");
        let parts = parts.filter(|(scheme, _)| scheme.chars().all(|letter| letter.is_ascii_alphabetic()));
        let (scheme, rest) = parts.unwrap_or(("", text(URL_KEY)));
        let after_credentials = after_credentials(rest);
        let url =
            if scheme.is_empty() { String::new() } else { format!("{scheme}://") } + after_credentials.unwrap_or(rest);

        let lines = Vec::from_iter(text(DIGESTS_KEY).lines().map(str::trim).filter(|line| !line.is_empty()));
        let is_authenticated = url.is_empty() || ["https", "file"].contains(&scheme);
        let fault = if after_credentials.is_some() {
            Some(format!(
                "`{URL_KEY}` has credentials, which every tenant can read; change that password, take it out of the URL, \
                 and let the mirror admit the hosts by their addresses"
            ))
        } else if let Some(index) = lines.iter().position(|line| digest_line(line).is_none()) {
            Some(format!("line {} of `{DIGESTS_KEY}` is not a SHA-256 and a path, as sha256sum prints them", index + 1))
        } else if lines.is_empty() && !is_authenticated {
            Some(format!(
                "`{URL_KEY}` has no TLS, so nothing would verify what hosts run as root; use HTTPS, or set `{DIGESTS_KEY}` \
                 to what `find . -type f -exec sha256sum {{}} +` prints in the mirror's folder"
            ))
        } else {
            None
        };
        let fault = fault.map(|fault| format!("in the ConfigMap {SYSTEM_NAMESPACE}/{CATALOGUE_CONFIG_MAP}, {fault}"));
        Self { url, digests: lines.into_iter().filter_map(digest_line).collect(), fault }
    }

    /// Why nothing is downloaded from it.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// Adds what the recipes' library needs to know of it.
    pub(crate) fn describe(&self, variables: Variables) -> Variables {
        variables
            .set("mirror", &self.url)
            .set("mirror_fault", self.fault().unwrap_or_default())
            .set_map("mirror_digests", &self.digests)
    }
}

/// Takes a URL without its scheme. A password may hold a slash and a scheme may be mistyped, so an `@` counts as part of
/// the path only where what comes before it reads as a host, a port and folders. So does `ada:123/x`, which passes.
fn after_credentials(rest: &str) -> Option<&str> {
    let (before, after) = rest.rsplit_once('@')?;
    let is_in_path = before.split_once('/').is_some_and(|(host, path)| {
        let is_port = |text: &str| text.parse::<u16>().is_ok();
        let is_host = host.ends_with(']') || host.rsplit_once(':').is_none_or(|(_, port)| is_port(port));
        is_host && !host.contains('@') && !path.contains(':')
    });
    (!is_in_path).then_some(after)
}

/// The path and the digest.
fn digest_line(line: &str) -> Option<(String, String)> {
    let (digest, path) = line.split_once(char::is_whitespace)?;
    let path = path.trim_start().trim_start_matches('*').trim_start_matches("./");
    let is_sound = digest.len() == 64 && digest.chars().all(|c| c.is_ascii_hexdigit()) && !path.is_empty();
    is_sound.then(|| (path.into(), digest.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use skerry_api::names::digest;

    use super::*;
    use crate::prelude;

    fn mirror(url: &str, digests: &str) -> Mirror {
        Mirror::read(&[(URL_KEY.into(), url.into()), (DIGESTS_KEY.into(), digests.into())].into())
    }

    #[test]
    fn a_mirror_that_leaks_or_verifies_nothing_is_refused() {
        let listed = format!("{}  ./a.example/b\r\n", digest("b"));
        for (url, digests, fault) in [
            ("", "", ""),
            ("https://files.example/m@1/", "", ""),
            ("https://[2001:db8::1]:8443/m@1", "", ""),
            ("http://files.example", &listed, ""),
            ("http://files.example", "", "has no TLS"),
            ("files.example", "", "has no TLS"),
            ("https://ada:s3cret@files.example", &listed, "has credentials"),
            ("https://ada:s3cret/x@files.example", "", "has credentials"),
            ("https://ada:s3cret@files.example/m@1", "", "has credentials"),
            ("https://https://ada:s3cret@files.example", "", "has credentials"),
            ("https:/ada:s3cret@files.example", &listed, "has credentials"),
            ("://192.https://ada:s3cret@files.example", &listed, "has credentials"),
            ("ada:s3cret@files.example/https://a", &listed, "has credentials"),
            ("https://files.example", "0123 a.example/b", "line 1 of `digests`"),
        ] {
            let mirror = mirror(url, digests);
            let found = mirror.fault().unwrap_or_default();
            assert!(found.contains(fault) && found.is_empty() == fault.is_empty(), "{url}: {found}");
            assert!(!mirror.describe(Variables::default()).to_string().contains("s3cret"));
        }
    }

    #[test]
    fn only_a_download_that_matches_its_digest_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("a.example")).unwrap();
        for name in ["v1+k3s1", "altered", "unlisted"] {
            std::fs::write(folder.path().join("a.example").join(name), "sound").unwrap();
        }
        let digests = format!("{}  a.example/v1+k3s1\n{} *a.example/altered", digest("sound"), digest("other"));
        let fetch = |mirror: &Mirror, name: &str| {
            let (variables, copy) = (mirror.describe(Variables::default()), folder.path().join(format!("{name}.copy")));
            let library = include_str!("../../scripts/recipe-library.sh");
            let script = format!(r#"{}{variables}{library} fetch "https://a.example/$1" "$2""#, prelude::WHOLE);
            let output = Command::new("bash").args(["-c", &script, "bash", name]).arg(&copy).output().unwrap();
            assert_eq!(output.status.success(), copy.exists());
            String::from_utf8(output.stderr).unwrap()
        };
        let listed = mirror(&format!("file://{}", folder.path().display()), &digests);
        assert_eq!(fetch(&listed, "v1%2Bk3s1"), "");
        assert!(fetch(&listed, "altered").contains("a.example/altered does not match"));
        assert!(fetch(&listed, "unlisted").contains("does not list a.example/unlisted"));
        assert!(fetch(&mirror("http://127.0.0.1:1", ""), "any").contains("has no TLS"));
    }

    skerry_testing::fuzz!(
        urls,
        500,
        ["https://ada:pw@files.example/m/", "http://192.0.2.1:80", "file:///srv"],
        |url: &str| {
            let url = mirror(url, "").url;
            let authority = url.split_once("://").map_or(&*url, |(_, rest)| rest).split('/').next().unwrap_or_default();
            assert!(!authority.contains('@'), "{url}");
        }
    );
}
