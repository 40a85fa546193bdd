//! What patches set, for files that give requests and limits.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{change::plan, *};
use crate::{Settings, cost::Prices, csv, recommend::Report, recommend::recommend};

/// A day of containers, each a path and `cpu,memory,cpu_request,memory_request,cpu_limit,memory_limit`.
fn report(containers: &[(&str, &str)]) -> Report {
    let mut file = String::from("workload,timestamp,cpu,memory,cpu_request,memory_request,cpu_limit,memory_limit\n");
    for (path, values) in containers {
        (0..25).for_each(|hour| file += &format!("{path},{},{values}\n", 1_736_121_600 + hour * 3600));
    }
    recommend(&csv::read(file.as_bytes()).unwrap(), Settings::default(), Prices::DEFAULT)
}

fn only_change(values: &str, limits: Limits) -> Change {
    plan(&report(&[("shop/deployment/web/app", values)]), limits).changes.pop_first().unwrap().1.remove(0)
}

fn number(quantity: &str) -> u32 {
    let scale = if quantity.ends_with("Gi") { 1024 } else { 1 };
    quantity.trim_end_matches(char::is_alphabetic).parse::<u32>().unwrap() * scale
}

#[test]
fn limits_change_only_when_they_are_in_the_way_or_are_asked_for() {
    let set = |values, limits| only_change(values, limits).limits.into_iter().collect::<Vec<_>>();
    let advice = [("cpu", "400m".to_owned()), ("memory", "601Mi".to_owned())];
    assert_eq!(set("200m,500.5Mi,1,1Gi,2,2Gi", Limits::Keep), []);
    assert_eq!(set("200m,500.5Mi,50m,64Mi,200m,501Mi", Limits::Keep), advice);
    assert_eq!(set("200m,500.5Mi,1,1Gi,2,2Gi", Limits::Memory), advice[1..]);
    assert_eq!(set("200m,500.5Mi,1,1Gi,,", Limits::All), advice);
}

#[test]
fn a_resource_without_samples_is_left_alone() {
    let Change { requests, limits, .. } = only_change("200m,,1,1Gi,1,1Gi", Limits::All);
    assert_eq!((requests.keys().collect::<Vec<_>>(), &limits), (vec![&"cpu"], &requests));
}

#[test]
fn a_pod_is_guaranteed_only_if_all_its_containers_are() {
    let containers = [("a/deployment/b/app", "200m,200Mi,1,1Gi,1,1Gi"), ("a/deployment/b/log", "5m,9Mi,1,1Gi,,")];
    assert!(!script(&report(&containers), Limits::Keep).text.contains(r#""limits""#));
}

#[test]
fn what_no_template_holds_is_skipped_with_the_place_to_set_it() {
    let usage = "200m,200Mi,1,1Gi,,";
    let paths = ["db/Cluster/pg/postgres", "shop/deployment/web/app", "shop/deployment/web/istio-proxy"];
    let Patches { text, workloads } = script(&report(&paths.map(|path| (path, usage))), Limits::Keep);
    assert!(
        text.contains("# Skipped db/Cluster/pg/postgres: an operator makes its pods from the Cluster pg"),
        "{text}"
    );
    assert!(workloads == 1 && !text.contains(r#""name":"istio-proxy""#), "{text}");
}

#[test]
fn a_command_is_refused_where_text_could_leave_its_quotes() {
    let patch = json!({"spec": {}});
    assert!(command(&Kind::Deployment, "shop", "web", &patch).is_some());
    assert!(command(&Kind::Deployment, "shop", "web; id", &patch).is_none());
    assert!(command(&Kind::Deployment, "shop", "web", &json!({"a": "'$(id)'"})).is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 150, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_patch_keeps_the_class_and_no_request_passes_its_limit(
        [cpu, memory, cpu_request, memory_request] in prop::array::uniform4(prop::sample::select(vec![1_u32, 10, 100, 490, 500])),
        [cpu_gap, memory_gap] in prop::array::uniform2(prop::sample::select(vec![0, 0, 9, 90])),
        chosen in prop::sample::select(vec![Limits::Keep, Limits::Memory, Limits::All]),
    ) {
        let before = [cpu_request + cpu_gap, memory_request + memory_gap];
        let values = format!("{cpu}m,{memory}Mi,{cpu_request}m,{memory_request}Mi,{}m,{}Mi", before[0], before[1]);
        let change = only_change(&values, chosen);
        let requests = ["cpu", "memory"].map(|name| number(&change.requests[name]));
        let limits = [("cpu", 0), ("memory", 1)].map(|(name, at)| change.limits.get(name).map_or(before[at], |it| number(it)));
        prop_assert!(requests[0] <= limits[0] && limits[1] >= requests[1].max(memory));
        prop_assert_eq!(requests == limits, cpu_gap + memory_gap == 0);
    }
}
