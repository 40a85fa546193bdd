//! Pins: which file holds a package, and the SHA-256 that it must have.
//!
//! A pins file is what `sha256sum` prints in a mirror's folder, under a line that gives the format's version. The
//! built-in pins are one such file, and the user's own take precedence.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::binary::Package;
use super::version::{Number, number};
use super::{Arch, Binary, Project, debian, upstream};

const BUILT_IN: &str = include_str!("pins.txt");
pub(super) const HEADER: &str = "# skerry-pins 1";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Conda,
    TarBz2,
    /// An upstream archive.
    TarGz,
    /// An upstream file that is the binary itself.
    Bare(Binary),
    /// Debian's package of this binary.
    Deb(Binary),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Pin {
    pub package: Package,
    pub version: String,
    pub arch: Arch,
    pub format: Format,
    /// The path within a mirror: the channel's `linux-64/NAME.conda`, Debian's `debian/pool/…`, or an upstream host and path.
    pub file: String,
    pub sha256: String,
}

impl Pin {
    pub fn is_upstream(&self) -> bool {
        matches!(self.format, Format::TarGz | Format::Bare(_))
    }

    pub fn project(&self) -> Project {
        self.package.project()
    }

    pub fn number(&self) -> Number {
        number(&self.version)
    }

    pub fn binaries(&self) -> impl Iterator<Item = Binary> {
        let has_etcdutl = self.package == Package::Etcd && self.number() >= [3, 6, 0];
        let binaries = self.package.binaries().chain(has_etcdutl.then_some(Binary::Etcdutl));
        binaries.filter(|binary| !matches!(self.format, Format::Bare(only) | Format::Deb(only) if only != *binary))
    }

    pub fn holds(&self, binary: Binary) -> bool {
        self.binaries().any(|held| held == binary)
    }

    /// A binary's path inside the package.
    pub fn member(&self, binary: Binary) -> String {
        match self.format {
            Format::Conda | Format::TarBz2 => binary.member(),
            Format::TarGz | Format::Bare(_) => upstream::member(binary, &self.version, self.arch),
            Format::Deb(_) => format!("usr/bin/{}", binary.file_name()),
        }
    }

    pub fn publisher(&self) -> &'static str {
        match self.format {
            Format::Conda | Format::TarBz2 => "conda-forge",
            Format::TarGz | Format::Bare(_) => "upstream",
            Format::Deb(_) => "Debian",
        }
    }
}

/// As a line of a pins file.
impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.sha256, self.file)
    }
}

impl From<Pin> for String {
    fn from(pin: Pin) -> Self {
        pin.to_string()
    }
}

impl TryFrom<String> for Pin {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Self, &'static str> {
        parse_line(&line)?.ok_or("names no package that Skerry installs")
    }
}

pub(super) fn built_in() -> Vec<Pin> {
    parse(BUILT_IN).unwrap_or_default()
}

pub(super) fn read(path: &Path) -> Result<Vec<Pin>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err("it is larger than 1 MiB".to_owned());
    }
    parse(&String::from_utf8_lossy(&bytes))
}

pub(super) fn parse(text: &str) -> Result<Vec<Pin>, String> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).map(str::trim);
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    if !lines.next().is_some_and(|(_, first)| first.split_whitespace().eq(HEADER.split(' '))) {
        return Err(format!("it must be UTF-8 text whose first line is {HEADER:?}"));
    }
    lines
        .filter(|(_, line)| !line.starts_with('#'))
        .filter_map(|(number, line)| parse_line(line).map_err(|what| format!("line {number} {what}")).transpose())
        .collect()
}

/// Reads one line. A conda package that Skerry has no use for gives `None`, so a whole channel's list can be used.
fn parse_line(line: &str) -> Result<Option<Pin>, &'static str> {
    let (sha256, file) = line.split_once(char::is_whitespace).ok_or("must hold a SHA-256 and a file")?;
    if sha256.len() != 64 || !sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err("must start with 64 hexadecimal digits");
    }

    let file = file.trim_start().trim_start_matches('*').trim_start_matches("./");
    let (file, sha256) = (file.strip_prefix("https://").unwrap_or(file), sha256.to_ascii_lowercase());
    // Passing over a misspelt release would quietly install the channel's build in its place.
    if file.split('/').next().is_some_and(|host| upstream::HOSTS.contains(&host)) {
        let pin = upstream::recognise(file, &sha256);
        return pin.map(Some).ok_or("names no release that Skerry installs; check its path, or remove the line");
    }
    if file.starts_with(debian::FOLDER) {
        return debian::recognise(file, &sha256).map(Some).ok_or("names neither of Debian's packages of etcd");
    }
    let (arch, name) = Arch::ALL
        .into_iter()
        .find_map(|arch| Some((arch, file.strip_prefix(arch.subdir())?.strip_prefix('/')?)))
        .ok_or("must name a file in linux-64/ or linux-aarch64/, or an upstream release such as dl.k8s.io/release/…")?;

    const SHAPE: &str = "must name a file NAME-VERSION-BUILD.conda or NAME-VERSION-BUILD.tar.bz2";
    let (format, stem) = [(Format::Conda, ".conda"), (Format::TarBz2, ".tar.bz2")]
        .into_iter()
        .find_map(|(format, suffix)| Some((format, name.strip_suffix(suffix)?)))
        .filter(|(_, stem)| stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c)))
        .ok_or(SHAPE)?;
    let (package, version) = stem.rsplit_once('-').and_then(|(rest, _build)| rest.rsplit_once('-')).ok_or(SHAPE)?;

    Ok(Package::from_name(package).map(|package| Pin {
        package,
        version: version.to_owned(),
        arch,
        format,
        file: file.to_owned(),
        sha256,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_another_editor_reads_like_a_clean_one() {
        let untidy = format!("\u{feff}\n{}", BUILT_IN.replace("  ", "\t*./").replace('\n', " \r\n\r\n# note\r\n"));
        assert_eq!(parse(&untidy), parse(BUILT_IN));
    }

    #[test]
    fn a_bad_line_is_refused_by_its_number() {
        let hash = "a".repeat(64);
        for (line, problem) in [
            (hash.clone(), "line 2 must hold"),
            ("abc linux-64/etcd-3-0.conda".to_owned(), "line 2 must start with 64"),
            (format!("{hash} osx-64/etcd-3-0.conda"), "line 2 must name a file in"),
            (format!("{hash} dl.k8s.io/release/v1.34.3/bin/linux/x86_64/kubelet"), "line 2 names no release"),
            (format!("{hash} get.helm.sh/helm-v4/../../../x-linux-amd64.tar.gz"), "line 2 names no release"),
            (format!("{hash} linux-64/etcd-3-0.zip"), "line 2 must name a file NAME"),
            (format!("{hash} linux-64/etcd-3-0/../../x.conda"), "line 2 must name a file NAME"),
        ] {
            let found = parse(&format!("{HEADER}\n{line}")).unwrap_err();
            assert!(found.starts_with(problem), "{found}");
        }
    }

    #[test]
    fn etcdutl_comes_with_the_releases_whose_etcdctl_cannot_restore() {
        for (version, expected) in [("3.4.16", false), ("3.5.21", false), ("3.6.4", true), ("3.10.0", true)] {
            let pin = upstream::recognise(&upstream::file(Binary::Etcd, version, Arch::Amd64), "").unwrap();
            assert_eq!(pin.binaries().any(|binary| binary == Binary::Etcdutl), expected, "{version}");
        }
    }

    #[test]
    fn a_later_format_is_refused() {
        assert!(parse("# skerry-pins 2\n").unwrap_err().contains(HEADER));
    }

    #[test]
    fn the_stored_pins_open() {
        let pins = parse(str::from_utf8(&skerry_testing::fixture("pins-v1.txt")).unwrap()).unwrap();
        let found = Vec::from_iter(pins.iter().map(|pin| (pin.version.as_str(), pin.format)));
        assert_eq!(
            found,
            [("3.4.16", Format::TarBz2), ("1.34.3", Format::Bare(Binary::Kubelet)), ("3.6.4", Format::TarGz)]
        );
    }

    skerry_testing::fuzz!(files, 2000, [skerry_testing::fixture("pins-v1.txt")], |text: &str| {
        // The file and the version become paths in the cache.
        for pin in parse(text).unwrap_or_default() {
            assert!(pin.file.split('/').all(|part| !["", ".", ".."].contains(&part)) && !pin.version.contains('/'));
            assert!(pin.sha256.len() == 64 && pin.binaries().all(|binary| !pin.member(binary).is_empty()));
        }
    });
}
