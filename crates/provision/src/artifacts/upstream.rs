//! The upstream releases: where each file is published, and where the binaries lie inside it.
//!
//! A release is known by its URL without the scheme. That is also its path in a mirror and in the cache.

use super::binary::Package;
use super::pins::{Format, Pin};
use super::{Arch, Binary};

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
    let format = if package.follows_kubernetes() { Format::Bare(binary) } else { Format::TarGz };
    Some(Pin { package, version: version.into(), arch, format, file: path.into(), sha256: sha256.into() })
}
