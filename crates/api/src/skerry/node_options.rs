//! What a pool, or a control plane, sets on its nodes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::field::FieldErrors;

const MAX_DROP_IN_BYTES: usize = 16 << 10;
/// The one section of containerd's configuration that is for runtimes and images.
const CRI: &str = "io.containerd.grpc.v1.cri";
const OWNED_IN_CRI: [&str; 3] = ["sandbox_image", "cni", "registry"];
const OWNED_SYSCTLS: [&str; 3] =
    ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables", "net.bridge.bridge-nf-call-ip6tables"];
/// Kubernetes' name for a size of huge pages, and the kernel's.
const PAGE_SIZES: [(&str, &str); 2] = [("2Mi", "2M"), ("1Gi", "1G")];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeOptions {
    /// Settings for their kubelets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelet: Option<Kubelet>,
    /// TOML in version 2 of containerd's configuration, which is merged into Skerry's; as for a GPU runtime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub containerd: Option<String>,
    /// Settings for their kernels. All but sysctls take a drain and a reboot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kubelet {
    /// static gives Guaranteed pods with whole CPUs exclusive use of them. The default is none.
    #[serde(default)]
    pub cpu_policy: CpuPolicy,
    /// CPUs kept for the system, as in 0-1,8.
    #[serde(rename = "reservedCPUs", skip_serializing_if = "Option::is_none")]
    pub reserved_cpus: Option<String>,
    /// How strictly a pod's CPUs and devices must share a NUMA node. The default is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_policy: Option<TopologyPolicy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CpuPolicy {
    #[default]
    None,
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TopologyPolicy {
    None,
    BestEffort,
    Restricted,
    SingleNumaNode,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kernel {
    /// How many huge pages of each size, 2Mi or 1Gi.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub hugepages: BTreeMap<String, u32>,
    /// CPUs that the kernel schedules nothing on unasked, as in 4-15.
    #[serde(rename = "isolatedCPUs", skip_serializing_if = "Option::is_none")]
    pub isolated_cpus: Option<String>,
    /// Further arguments for its command line, such as intel_iommu=on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub arguments: Vec<String>,
    /// Values by their dotted names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sysctls: BTreeMap<String, String>,
}

impl NodeOptions {
    pub(super) fn check(&self, path: &str, errors: &mut FieldErrors) {
        let reserved = self.kubelet.as_ref().and_then(|kubelet| kubelet.reserved_cpus.as_deref());
        errors.check(format!("{path}.kubelet.reservedCPUs"), reserved.map_or(Ok(()), check_cpus));
        errors.check(format!("{path}.containerd"), self.containerd_drop_in());
        self.kernel.iter().for_each(|kernel| kernel.check(&format!("{path}.kernel"), errors));
    }

    /// The names of the fields that are set.
    pub fn fields(&self) -> impl Iterator<Item = &'static str> + use<> {
        let set = [self.kubelet.is_some(), self.containerd.is_some(), self.kernel.is_some()];
        ["kubelet", "containerd", "kernel"].into_iter().zip(set).filter_map(|(name, is_set)| is_set.then_some(name))
    }

    /// Each of its fields, or else that of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            kubelet: self.kubelet.or(other.kubelet),
            containerd: self.containerd.or(other.containerd),
            kernel: self.kernel.or(other.kernel),
        }
    }

    pub fn containerd_drop_in(&self) -> Result<toml::Table, String> {
        let text = self.containerd.as_deref().unwrap_or_default();
        if text.len() > MAX_DROP_IN_BYTES {
            return Err("is larger than 16 KiB".into());
        }
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = error.span().map_or(1, |span| text[..span.start].split('\n').count());
            format!("is not TOML, in line {line}: {}", error.message())
        })?;
        let plugins = table.get("plugins").and_then(toml::Value::as_table);
        let is_later = plugins.is_some_and(|it| it.keys().any(|name| name.starts_with("io.containerd.cri.")));
        if is_later || table.get("version").is_some_and(|version| version.as_integer() != Some(2)) {
            return Err(format!("must be in version 2, which containerd 1 and 2 both read; use [plugins.\"{CRI}\"]"));
        }
        let at_top =
            ["root", "state", "grpc", "disabled_plugins", "imports"].into_iter().find(|it| table.contains_key(*it));
        let cri = plugins.and_then(|plugins| plugins.get(CRI));
        match at_top.or(OWNED_IN_CRI.into_iter().find(|key| cri.is_some_and(|cri| cri.get(key).is_some()))) {
            Some("registry") => Err("sets registry; use the cluster's registries for that".into()),
            Some(key) => Err(format!("sets {key}, which Skerry does; remove it")),
            None => Ok(table),
        }
    }
}

impl Kernel {
    /// All that goes on its command line.
    pub fn command_line(&self) -> Vec<String> {
        let pages = PAGE_SIZES.into_iter().filter_map(|(name, size)| Some((size, self.hugepages.get(name)?)));
        let pages = pages.flat_map(|(size, count)| [format!("hugepagesz={size}"), format!("hugepages={count}")]);
        let isolated = self.isolated_cpus.iter().map(|cpus| format!("isolcpus={cpus}"));
        pages.chain(isolated).chain(self.arguments.iter().cloned()).collect()
    }

    fn check(&self, path: &str, errors: &mut FieldErrors) {
        for size in self.hugepages.keys().filter(|size| PAGE_SIZES.iter().all(|(name, _)| name != *size)) {
            errors.push(format!("{path}.hugepages"), format!("{size:?} is no size of page; use 2Mi or 1Gi"));
        }
        errors.check(format!("{path}.isolatedCPUs"), self.isolated_cpus.as_deref().map_or(Ok(()), check_cpus));
        let is_word = |text: &str, marks: &str| {
            text.starts_with(|c: char| c.is_ascii_alphabetic())
                && text.len() <= 256
                && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        for (index, _) in self.arguments.iter().enumerate().filter(|(_, it)| !is_word(it, "-_.,:=/@+")) {
            errors.push(format!("{path}.arguments[{index}]"), "give one argument, without spaces or quotes");
        }
        for (name, value) in &self.sysctls {
            let fault = if !name.contains('.') || !name.split('.').all(|part| is_word(part, "-_")) {
                "is not a dotted name like vm.swappiness"
            } else if OWNED_SYSCTLS.contains(&name.as_str()) {
                "is set by Skerry; remove it"
            } else if value.is_empty() || value.len() > 256 || value.contains(char::is_control) {
                "needs a value of one line, and at most 256 bytes"
            } else {
                continue;
            };
            errors.push(format!("{path}.sysctls"), format!("{name:?} {fault}"));
        }
    }
}

fn check_cpus(list: &str) -> Result<(), String> {
    let is_span = |span: &str| {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        matches!((first.parse::<u16>(), last.parse::<u16>()), (Ok(first), Ok(last)) if first <= last)
    };
    list.split(',').all(is_span).then_some(()).ok_or_else(|| format!("{list:?} is not a list of CPUs like 0-1,8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named_by_its_field() {
        for (yaml, expected) in [
            ("kernel: {hugepages: {2M: 4}}", "p.kernel.hugepages: \"2M\" is no size"),
            ("kernel: {isolatedCPUs: 4-}", "p.kernel.isolatedCPUs: "),
            ("kernel: {arguments: ['a b']}", "p.kernel.arguments[0]: give one"),
            ("kernel: {arguments: ['a$(id)']}", "p.kernel.arguments[0]: give one"),
            ("kernel: {sysctls: {vm/../x: '1'}}", "p.kernel.sysctls: \"vm/../x\" is not a dotted name"),
            ("kernel: {sysctls: {net.bridge.bridge-nf-call-ip6tables: '0'}}", "p.kernel.sysctls: \"net.bridge"),
            ("kernel: {sysctls: {net.ipv4.ip_forward: '0'}}", "p.kernel.sysctls: \"net.ipv4.ip_forward\" is set by"),
            (r#"containerd: "a = 1\nb =""#, "p.containerd: is not TOML, in line 2"),
            ("containerd: version = 3", "p.containerd: must be in version 2"),
            ("containerd: root = '/x'", "p.containerd: sets root"),
            (r#"containerd: '[plugins."io.containerd.grpc.v1.cri".registry]'"#, "p.containerd: sets registry"),
        ] {
            let mut errors = FieldErrors::default();
            serde_saphyr::from_str::<NodeOptions>(yaml).unwrap().check("p", &mut errors);
            assert!(errors.to_string().starts_with(expected), "{yaml}: {errors}");
        }
    }

    #[test]
    fn each_count_of_pages_follows_its_size_on_the_command_line() {
        let kernel = "{hugepages: {1Gi: 2, 2Mi: 64}, isolatedCPUs: 2-3, arguments: [iommu=pt]}";
        assert_eq!(
            serde_saphyr::from_str::<Kernel>(kernel).unwrap().command_line().join(" "),
            "hugepagesz=2M hugepages=64 hugepagesz=1G hugepages=2 isolcpus=2-3 iommu=pt"
        );
    }
}
