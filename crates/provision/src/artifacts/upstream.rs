//! The upstream releases: where each file is published, and where the binaries lie inside it.
//!
//! A release is known by its URL without the scheme. That is also its path in a mirror and in the cache.

use super::binary::Package;
use super::pins::{Format, Pin};
use super::{Arch, Binary, Project};

pub(super) const HOSTS: [&str; 3] = ["dl.k8s.io", "github.com", "get.helm.sh"];

/// The release that holds a binary.
pub(super) fn file(binary: Binary, version: &str, arch: Arch) -> String {
    let github =
        |repository: &str, name: String| format!("github.com/{repository}/releases/download/v{version}/{name}");
    match binary.package() {
        Package::Server | Package::Node | Package::Client => {
            format!("dl.k8s.io/release/v{version}/bin/linux/{arch}/{}", binary.file_name())
        }
        Package::Etcd => github("etcd-io/etcd", format!("etcd-v{version}-linux-{arch}.tar.gz")),
        Package::CoreDns => github("coredns/coredns", format!("coredns_{version}_linux_{arch}.tgz")),
        Package::CniPlugins => {
            github("containernetworking/plugins", format!("cni-plugins-linux-{arch}-v{version}.tgz"))
        }
        Package::Helm => format!("get.helm.sh/helm-v{version}-linux-{arch}.tar.gz"),
    }
}

/// The file that publishes the SHA-256 of `release`.
pub(super) fn checksums(project: Project, release: &str) -> String {
    match project {
        Project::Etcd => format!("{}/SHA256SUMS", release.rsplit_once('/').map_or(release, |(folder, _)| folder)),
        Project::Helm => format!("{release}.sha256sum"),
        _ => format!("{release}.sha256"),
    }
}

/// Reads a hash alone, or what `sha256sum` prints.
pub(super) fn checksum(published: &str, release: &str) -> Option<String> {
    published.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let hash = words.next().filter(|hash| hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let name = |path: &'_ str| path.rsplit(['/', '*']).next().map(str::to_owned);
        words.next().is_none_or(|file| name(file) == name(release)).then(|| hash.to_ascii_lowercase())
    })
}

/// Where a project's versions are listed: a file at its publisher, and the folder that has one for each in a mirror.
pub(super) fn listing(project: Project, minor: u32) -> Option<(String, String)> {
    let repository = match project {
        Project::Kubernetes => {
            return Some((format!("dl.k8s.io/release/stable-1.{minor}.txt"), "dl.k8s.io/release".into()));
        }
        Project::Etcd => "etcd-io/etcd",
        Project::CoreDns => "coredns/coredns",
        Project::CniPlugins => "containernetworking/plugins",
        Project::Helm => return None,
    };
    let tags = format!("api.github.com/repos/{repository}/git/matching-refs/tags/v");
    Some((tags, format!("github.com/{repository}/releases/download")))
}

/// The versions that a listing names, as `v1.2.3` between quotes, slashes or spaces. Pre-releases are left out.
pub(super) fn versions(listing: &str) -> impl Iterator<Item = &str> {
    let is_release = |version: &&str| {
        version.split('.').count() == 3 && version.split('.').all(|part| part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    listing.split(['"', '/', ' ', '\r', '\n']).filter_map(|word| word.strip_prefix('v')).filter(is_release)
}

/// A binary's path inside its archive.
pub(super) fn member(binary: Binary, version: &str, arch: Arch) -> String {
    let name = binary.file_name();
    match binary.package() {
        Package::Etcd => format!("etcd-v{version}-linux-{arch}/{name}"),
        Package::Helm => format!("linux-{arch}/{name}"),
        _ => name.to_owned(),
    }
}

/// The pin for a path, if that is exactly where upstream publishes a binary.
pub(super) fn recognise(path: &str, sha256: &str) -> Option<Pin> {
    let folder = path.split('/').find_map(|part| part.strip_prefix('v'));
    let version = folder.or_else(|| Some(path.strip_prefix("get.helm.sh/helm-v")?.rsplit_once("-linux-")?.0))?;
    if !version.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) {
        return None;
    }
    let mut candidates = Binary::ALL.into_iter().flat_map(|binary| Arch::ALL.map(|arch| (binary, arch)));
    let (binary, arch) = candidates.find(|(binary, arch)| file(*binary, version, *arch) == path)?;
    let package = binary.package();
    let format = if package.project() == Project::Kubernetes { Format::Bare(binary) } else { Format::TarGz };
    Some(Pin { package, version: version.into(), arch, format, file: path.into(), sha256: sha256.into() })
}
