use proptest::prelude::*;
use skerry_api::amounts::{Allocation, Amounts, MIB, Resource};
use skerry_api::autoscaling::{Bounds, ContainerSize, ContainerStatus};

use super::plan::{Ground, KubeletFacts};
use super::*;
use crate::cluster::{Autoscaler, PendingResize, Qos};
use crate::testing::{allocation, amounts, workload};

struct Case {
    workload: Workload,
    pod: Pod,
    ground: Ground,
    bounds: Bounds,
    may_shrink: bool,
}

impl Case {
    /// A pod that uses 100Mi, in a cluster that allows everything.
    fn new(spec: Allocation) -> Self {
        let workload = workload(spec);
        let used = || Ok([("app".into(), 100 * MIB)].into());
        let kubelet = KubeletFacts { has_static_cpu_policy: Ok(false), memory: used(), charged_memory: used() };
        let ground =
            Ground { can_resize: true, can_lower_memory_limit: true, kubelet: Some(kubelet), ..Ground::default() };
        Self { pod: Pod::clone(&workload.pods[0]), workload, ground, bounds: Bounds::default(), may_shrink: true }
    }

    /// Plans and applies. Returns what the container then has, and what was in the way.
    fn pursue(&mut self, aim: Aim) -> (Allocation, String) {
        let Plan { changes, obstacles, .. } = plan(&self.workload, &self.pod, aim, &self.ground);
        if let Some(changed) = changes.first().map(|(_, allocation)| *allocation) {
            (self.pod.containers[0].spec, self.pod.containers[0].resized) = (changed, Resource::ALL.into());
        }
        (self.pod.containers[0].spec, join(obstacles.iter().map(|obstacle| &obstacle.message)))
    }

    fn resize_to(&mut self, requests: Amounts) -> (Allocation, String) {
        let sizes = &[ContainerSize { name: "app".into(), resources: Allocation { requests, ..Default::default() } }];
        self.pursue(Aim::Resize { sizes, bounds: self.bounds, may_shrink: self.may_shrink })
    }

    fn resize(&mut self, requests: [&str; 2]) -> (Allocation, String) {
        self.resize_to(amounts(requests))
    }
}

fn burstable() -> Allocation {
    allocation(["1", "500Mi"], ["2", "1000Mi"])
}

fn guaranteed() -> Allocation {
    allocation(["1", "500Mi"], ["1", "500Mi"])
}

const SMALL: [&str; 2] = ["100m", "200Mi"];

#[test]
fn a_burstable_pod_keeps_its_limits_and_a_guaranteed_one_its_class() {
    assert_eq!(Case::new(burstable()).resize(SMALL), (allocation(SMALL, ["2", "1000Mi"]), String::new()));
    assert_eq!(Case::new(guaranteed()).resize(SMALL), (allocation(SMALL, SMALL), String::new()));
    assert_eq!(Case::new(burstable()).resize(["3", "2Gi"]).0, allocation(["2999m", "2Gi"], ["3", "2Gi"]));
}

#[test]
fn what_cannot_change_stays_with_the_reason_and_the_rest_goes_ahead() {
    type Change = fn(&mut Case);
    let (cpu_only, memory_only) = (["100m", "500Mi"], ["1", "200Mi"]);
    let cases: [(Change, [&str; 2], &str); 9] = [
        (|it| it.ground.can_resize = false, ["1", "500Mi"], "cannot resize pods in place"),
        (|it| it.ground.can_lower_memory_limit = false, cpu_only, "before Kubernetes 1.34"),
        (|it| it.pod.containers[0].restarts_for.push(Resource::Memory), cpu_only, "RestartContainer for memory"),
        (|it| it.ground.kubelet.as_mut().unwrap().has_static_cpu_policy = Ok(true), memory_only, "static CPU policy"),
        (|it| it.ground.kubelet.as_mut().unwrap().memory = Err("it is down".into()), cpu_only, "it is down"),
        (
            |it| it.ground.kubelet.as_mut().unwrap().memory = Ok([("app".into(), 190 * MIB)].into()),
            cpu_only,
            "too much",
        ),
        (|it| it.pod.containers[0].id = None, ["1", "500Mi"], "not running"),
        (|it| it.pod.containers[0].is_ready = false, ["1", "500Mi"], "once it is ready"),
        (|it| it.may_shrink = false, ["1", "500Mi"], "stale"),
    ];
    for (change, result, reason) in cases {
        let mut case = Case::new(guaranteed());
        change(&mut case);
        let (spec, obstacles) = case.resize(SMALL);
        assert_eq!(spec, allocation(result, result), "{reason}");
        assert!(obstacles.contains(reason), "{obstacles}");
    }
}

#[test]
fn a_limit_that_the_page_cache_would_pass_is_not_set_or_is_withdrawn_and_cpu_goes_ahead() {
    for was_refused in [false, true] {
        let mut case = Case::new(guaranteed());
        if was_refused {
            case.resize(SMALL);
            case.pod.containers[0].actual = Some(allocation(SMALL, ["1", "500Mi"]));
            case.pod.resize = Some(PendingResize { has_failed: true, message: "Error".into() });
        }
        case.ground.kubelet.as_mut().unwrap().charged_memory = Ok([("app".into(), 400 * MIB)].into());
        let (spec, obstacles) = case.resize(SMALL);
        assert_eq!(spec, allocation(["100m", "500Mi"], ["100m", "500Mi"]));
        assert!(obstacles.contains("page cache"), "{obstacles}");
    }
}

#[test]
fn a_stale_recommendation_may_still_raise() {
    let mut case = Case { may_shrink: false, ..Case::new(burstable()) };
    assert_eq!(case.resize(["100m", "1200Mi"]).0, allocation(["1", "1200Mi"], ["2", "1200Mi"]));
}

#[test]
fn a_resource_that_an_hpa_scales_on_goes_back_to_the_template() {
    let mut case = Case::new(burstable());
    case.resize(SMALL);
    case.workload.autoscaler = Some(Autoscaler { name: "web".into(), resources: vec![(Resource::Cpu, None)] });
    assert_eq!(case.resize(SMALL).0.requests, amounts(["1", "200Mi"]));
}

#[test]
fn a_limit_range_bounds_requests_and_their_distance_from_limits() {
    let item = json!({"type": "Container", "min": {"cpu": "300m"}, "max": {"cpu": "2"}, "maxLimitRequestRatio": {"memory": "2.5"}});
    let mut case = Case::new(burstable());
    case.ground.ranges = ranges::Ranges::of(&[serde_json::from_value(json!({"spec": {"limits": [item]}})).unwrap()]);
    assert_eq!(case.resize(SMALL).0.requests, amounts(["300m", "400Mi"]));
    assert_eq!(case.resize(["5", "400Mi"]).1, "a LimitRange allows app at most 2000m of cpu");
}

#[test]
fn only_what_the_executor_resized_is_restored_and_never_below_its_use() {
    let mut case = Case::new(allocation(["1", "50Mi"], ["", "90Mi"]));
    case.pod.containers[0].spec.requests.cpu = Some(5);
    assert_eq!(case.pursue(Aim::Restore).0.requests.cpu, Some(5));
    case.resize(SMALL);
    let (spec, obstacles) = case.pursue(Aim::Restore);
    assert_eq!(spec, allocation(["1", "200Mi"], ["", "200Mi"]));
    assert_eq!(obstacles, "app uses too much memory to go down to 90Mi");
}

#[test]
fn a_best_effort_pod_gets_a_template_patch_instead() {
    let case = Case::new(Allocation::default());
    let sizes = &[ContainerSize { name: "app".into(), resources: allocation(SMALL, ["", ""]) }];
    let aim = Aim::Resize { sizes, bounds: case.bounds, may_shrink: true };
    let obstacles = plan(&case.workload, &case.pod, aim, &case.ground).obstacles;
    let obstacles = obstacles.into_iter().map(|obstacle| (obstacle, vec!["web-1".into(), "web-2".into()])).collect();
    let containers = vec![ContainerStatus { name: "app".into(), steady: amounts(SMALL), ..Default::default() }];
    let status = AlamedaRecommendationStatus { containers, ..Default::default() };
    let execution = report::execution(&case.workload, Mode::Resize, &status, &obstacles).unwrap();
    assert_eq!(execution.message, "web-1 and 1 more: a BestEffort pod cannot be given requests in place");
    let patch: Value = serde_json::from_str(&execution.template_patch.unwrap()).unwrap();
    let resources = json!({"requests": {"cpu": "100m", "memory": "200Mi"}});
    assert_eq!(patch["spec"]["template"]["spec"]["containers"], json!([{"name": "app", "resources": resources}]));
}

#[test]
fn replicas_stay_within_the_scalers_bounds_and_are_left_to_an_hpa() {
    let mut web = workload(burstable());
    let rule = ReplicaRule { bounds: 1..=4, utilization: 0.7, traffic: None };
    let plan = |now| Some(ReplicaPlan { now, day_peak: now, capped: false });
    assert_eq!(replicas(&web, &rule, plan(9), false), Ok(4));
    Arc::make_mut(&mut web.template).replicas = Some(3);
    assert_eq!(replicas(&web, &rule, plan(0), true), Ok(1));
    assert!(replicas(&web, &rule, plan(1), false).unwrap_err().message.contains("stale"));
    web.autoscaler = Some(Autoscaler::default());
    assert!(replicas(&web, &rule, plan(4), true).unwrap_err().message.contains("HPA"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn resizing_keeps_the_class_and_the_bounds_settles_at_once_and_can_be_undone(
        units in prop::array::uniform8(2_u64..6),
    ) {
        let amounts = |at: usize| Amounts { cpu: Some(units[at] * 100), memory: Some(units[at + 1] * 100 * MIB) };
        let template = Allocation { requests: amounts(0), limits: amounts(0).at_least(amounts(2)) };
        let mut case = Case { bounds: Bounds { max: amounts(4), ..Bounds::default() }, ..Case::new(template) };
        let (resized, _) = case.resize_to(amounts(6));
        prop_assert_eq!(resized.requests == resized.limits, case.pod.qos == Qos::Guaranteed);
        prop_assert_eq!(resized.limits.at_least(resized.requests), resized.limits);
        prop_assert_eq!(case.bounds.clamp(resized.requests), resized.requests);
        prop_assert_eq!(case.resize_to(amounts(6)).0, resized);
        prop_assert_eq!(case.pursue(Aim::Restore).0, template);
    }
}
