//! The fields of a Cluster that only `vanilla` can honour.

use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::skerry::{CONTROL_PLANE, CONTROL_PLANE_ROLE, ClusterSpec, Endpoint, Pool};
use skerry_provision::artifacts::MINORS;
use skerry_provision::packaged::Installer;

use super::kubernetes::Kubernetes;
use super::record::Built;

/// Takes out what the distribution cannot do, and says what that is.
pub fn restrict(
    kubernetes: &mut Kubernetes,
    pools: &mut [Pool],
    spec: &ClusterSpec,
    built: Option<&Built>,
    errors: &mut FieldErrors,
) -> Vec<IgnoredField> {
    let Some((asked, installer)) = spec.kubernetes.as_ref().zip(Installer::of(kubernetes.distribution)) else {
        return vec![];
    };
    let (name, is_snap) = (installer.name(), installer == Installer::MicroK8s);
    if let Some(built) = built.filter(|built| built.version != kubernetes.version.to_string()) {
        errors.push(
            "spec.kubernetes.version",
            format!("Skerry does not upgrade {name}; set it back to {}", built.version),
        );
    }

    if built.is_none() && !kubernetes.version.is_tested() {
        let known = Vec::from_iter(MINORS.iter().filter_map(|minor| Some(minor.tested()?.to_string()))).join(" or ");
        errors.push("spec.kubernetes.version", format!("Skerry installs {name} only at {known}"));
    }

    // k0s would refuse its whole configuration.
    let is_refused = |subject: &String| installer == Installer::K0s && subject.starts_with("*.");
    let mut fields = Vec::from_iter(
        [
            ("kubernetes.version", is_snap && kubernetes.names_patch, "comes only in the newest patch of each minor"),
            ("kubernetes.containerdVersion", asked.containerd_version.is_some(), "brings its own containerd"),
            ("kubernetes.criToolsVersion", asked.cri_tools_version.is_some(), "brings its own tools for containers"),
            (
                "controlPlane.endpoint",
                kubernetes.endpoint.as_ref().and_then(Endpoint::floating).is_some(),
                "gets no floating address from Skerry; for a balancer of your own, write ADDRESS:PORT",
            ),
            (
                "controlPlane.extraSANs",
                kubernetes.extra_names.iter().any(is_refused),
                "takes no wildcard, so those names are left out; write each name in full",
            ),
            (
                "network.loadBalancerPools",
                !kubernetes.load_balancers.is_empty(),
                "gets no floating addresses from Skerry",
            ),
            ("maintenance", spec.maintenance.is_some(), "is never upgraded or restarted by Skerry"),
        ]
        .map(|(path, is_set, reason)| (path.to_owned(), is_set, reason)),
    );
    const OWN_TOOLS: &str = "has its own settings for that, which Skerry does not change";
    fields.extend(spec.options.fields_for_nodes().map(|field| (field.to_owned(), true, OWN_TOOLS)));
    kubernetes.runtime = Default::default();
    kubernetes.endpoint.take_if(|endpoint| endpoint.floating().is_some());
    kubernetes.extra_names.retain(|subject| !is_refused(subject));

    for pool in pools {
        let index = spec.pools.iter().position(|other| other.name == pool.name);
        let path = index.map_or("controlPlane".into(), |index| format!("pools[{index}]"));
        let is_dropped = is_snap && !pool.plain && pool.node.kubelet.take().is_some();
        fields.push((
            format!("{path}.kubelet"),
            is_dropped,
            "gives every node the kubelet settings of its first master",
        ));
        fields.push((format!("{path}.containerd"), !pool.plain && pool.node.containerd.take().is_some(), OWN_TOOLS));
        fields.push((
            format!("{path}.kernel"),
            !pool.plain && pool.node.kernel.take().is_some(),
            "is never rebooted by Skerry",
        ));
        // The other two set this value themselves.
        if pool.name == CONTROL_PLANE && !is_snap {
            pool.labels.insert(CONTROL_PLANE_ROLE.into(), "true".into());
        }
    }
    let set = fields.into_iter().filter(|(_, is_set, _)| *is_set);
    set.map(|(path, _, reason)| IgnoredField::new(format!("spec.{path}"), format!("{name} {reason}"))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use skerry_api::skerry::Distribution;
    use skerry_provision::vanilla::Secrets;

    use super::*;
    use crate::model::{Design, Record};

    fn spec(kubernetes: Value) -> ClusterSpec {
        serde_json::from_value(json!({
            "kubernetes": kubernetes,
            "controlPlane": {"endpoint": "192.0.2.9", "kubelet": {"cpuPolicy": "static"}},
            "pools": [{"name": "a", "count": 1, "kubelet": {"reservedCPUs": "0"}}],
            "network": {"loadBalancerPools": ["192.0.2.10"]},
            "maintenance": {"startTime": "2027-01-02T01:00:00Z", "endTime": "2027-01-02T05:00:00Z", "recurrence": "FREQ=WEEKLY"},
        }))
        .unwrap()
    }

    #[test]
    fn what_a_distribution_cannot_honour_is_reported_and_left_out() {
        let ignored = |distribution: &str| {
            let versions = json!({"distribution": distribution, "version": "1.33.4", "containerdVersion": "1", "criToolsVersion": "1"});
            let design = Design::parse(&spec(versions), None).unwrap();
            let is_kept = design.kubernetes.unwrap().endpoint.is_some() || design.windows.is_some();
            assert_eq!(is_kept, distribution == "vanilla");
            assert_eq!(design.pools[1].node.kubelet.is_none(), distribution == "microk8s");
            Vec::from_iter(design.ignored.iter().map(|field| field.path.trim_start_matches("spec."))).join(" ")
        };
        let shared = "kubernetes.containerdVersion kubernetes.criToolsVersion controlPlane.endpoint \
                      network.loadBalancerPools maintenance";
        assert_eq!(["vanilla", "k3s", "k0s"].map(ignored), ["", shared, shared]);
        assert_eq!(ignored("microk8s"), format!("kubernetes.version {shared} controlPlane.kubelet pools[0].kubelet"));
    }

    #[test]
    fn the_control_plane_s_label_keeps_the_value_that_the_distribution_gives_it() {
        let value = |distribution: &str| {
            let design = Design::parse(&spec(json!({"distribution": distribution})), None).unwrap();
            design.pool(CONTROL_PLANE).unwrap().labels[CONTROL_PLANE_ROLE].clone()
        };
        assert_eq!(["vanilla", "k3s", "k0s"].map(value), ["", "true", "true"]);
    }

    #[test]
    fn a_wildcard_name_is_kept_from_k0s_alone() {
        let outcome = |distribution: &str| {
            let control_plane = json!({"extraSANs": ["*.lab.example", "api.example"]});
            let spec = json!({"kubernetes": {"distribution": distribution}, "controlPlane": control_plane});
            let design = Design::parse(&serde_json::from_value(spec).unwrap(), None).unwrap();
            let is_reported = design.ignored.iter().any(|field| field.path == "spec.controlPlane.extraSANs");
            (design.kubernetes.unwrap().extra_names.join(" "), is_reported)
        };
        assert_eq!(outcome("k0s"), ("api.example".to_owned(), true));
        assert_eq!(outcome("k3s"), ("*.lab.example api.example".to_owned(), false));
    }

    #[test]
    fn neither_the_distribution_nor_its_version_changes_once_built() {
        let secrets = Secrets::generate(jiff::Timestamp::UNIX_EPOCH, jiff::SignedDuration::from_hours(1)).unwrap();
        let built = Built::new("1.33.4".into(), spec(json!({})).parse().unwrap(), None, secrets);
        let record = Record { kubernetes: Some(Built { distribution: Distribution::K3s, ..built }) };
        let fault = |kubernetes| Design::parse(&spec(kubernetes), Some(&record)).err().unwrap_or_default().to_string();
        assert_eq!(fault(json!({"distribution": "k3s"})), "");
        assert!(
            fault(json!({"distribution": "k3s", "version": "1.34"})).ends_with("upgrade k3s; set it back to 1.33.4")
        );
        assert!(fault(json!({})).starts_with("spec.kubernetes.distribution: cannot change"));
    }
}
