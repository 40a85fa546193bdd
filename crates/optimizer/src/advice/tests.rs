use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use skerry_api::amounts::{Allocation, MIB, Resource};
use skerry_api::autoscaling::{AlertKind, rules};
use skerry_rightsize::example::{START, Shape};
use skerry_rightsize::{OomKill, Sample, Settings};

use super::*;
use crate::DAY;
use crate::cluster::Autoscaler;
use crate::history::{Needs, Slot, Track};
use crate::testing::{allocation, amounts, workload};

const END: UnixTime = START + 14 * DAY;

struct Case {
    workload: Workload,
    track: Track,
    rule: Option<Rule>,
    outage: Option<String>,
    previous: Option<AlamedaRecommendation>,
    now: UnixTime,
}

impl Case {
    fn new(spec: Allocation, samples: impl Iterator<Item = Sample>) -> Self {
        let mut track = Track::new(Needs { settings: Settings::default(), load: true });
        let mut now = END;
        for Sample { time, cpu, memory } in samples {
            track.observe(Slot { time, cpu, memory, total_cpu: cpu });
            now = time;
        }
        Self { workload: workload(spec), track, rule: None, outage: None, previous: None, now }
    }

    fn flat(spec: Allocation) -> Self {
        Self::new(spec, Shape::Flat.samples(0.2, 300.0, 1))
    }

    fn ruled(mut self, controller: Value) -> Self {
        let scaler =
            json!({"metadata": {"namespace": "shop"}, "spec": {"clusterName": "", "controllers": [controller]}});
        self.rule = rules::parse(&serde_json::from_value(scaler).unwrap(), "").rules.pop();
        self
    }

    fn with<T>(&mut self, decide: impl FnOnce(&Facts) -> T) -> T {
        decide(&Facts {
            workload: &self.workload,
            readings: &[self.track.read(self.now)],
            rule: self.rule.as_ref(),
            mode: Mode::Resize,
            outage: self.outage.clone(),
            previous: self.previous.as_ref(),
            prices: Prices::DEFAULT,
            now: self.now,
        })
    }

    fn alerts(&mut self, pending: &mut alerts::Pending) -> Vec<AlertKind> {
        let alerts = self.with(|facts| pending.firing(facts, false, Duration::from_secs(600)));
        alerts.into_iter().map(|alert| alert.kind).collect()
    }
}

fn roomy() -> Allocation {
    allocation(["2", "1Gi"], ["", "2Gi"])
}

#[test]
fn an_oversized_container_gets_less_and_keeps_its_limit() {
    let Advised { spec, status, verdict } = Case::flat(roomy()).with(advise);
    let Allocation { requests, limits } = spec.containers[0].resources;
    assert!((200..400).contains(&requests.cpu.unwrap()) && (300..400).contains(&(requests.memory.unwrap() / MIB)));
    assert_eq!((limits, status.confidence, &*verdict.reason), (roomy().limits, Some(Confidence::High), "Ready"));
    assert!(status.monthly_cost.is_some_and(|cost| cost.recommended < cost.present / 4.0));
}

#[test]
fn a_guaranteed_containers_limit_stays_well_above_its_highest_peak() {
    let spike =
        |sample: Sample| Sample { memory: if sample.time == START + DAY { 1e9 } else { sample.memory }, ..sample };
    let mut case = Case::new(allocation(["2", "2Gi"], ["2", "2Gi"]), Shape::Flat.samples(0.2, 300.0, 1).map(spike));
    let resources = case.with(advise).spec.containers[0].resources;
    assert!(resources.requests == resources.limits && resources.limits.memory >= Some(1_200_000_000), "{resources:?}");
}

fn patched(status: &AlamedaRecommendationStatus, spec: &str) -> Allocation {
    let patch: Value = serde_json::from_str(status.template_patch.as_ref().unwrap()).unwrap();
    serde_json::from_value(patch.pointer(&format!("{spec}/template/spec/containers/0/resources")).unwrap().clone())
        .unwrap()
}

#[test]
fn a_template_covers_a_start_up_and_so_do_the_limits_of_a_resized_guaranteed_pod() {
    let starting = |it: Sample| if it.time < START + 600 { Sample { cpu: 2.0, memory: 1.3e9, ..it } } else { it };
    let advised = |spec| Case::new(spec, Shape::Flat.samples(0.2, 300.0, 1).map(starting)).with(advise);
    let covers = |amounts: Amounts| amounts.cpu >= Some(2000) && amounts.memory >= Some(1_300_000_000);
    let Advised { spec, status, .. } = advised(roomy());
    assert!(covers(patched(&status, "/spec").requests) && covers(status.containers[0].safe_limits));
    assert!(spec.containers[0].resources.requests.cpu < Some(500));
    assert!(covers(advised(allocation(["4", "4Gi"], ["4", "4Gi"])).spec.containers[0].resources.limits));
}

#[test]
fn a_template_patch_keeps_the_class_and_raises_limits_that_are_in_the_way() {
    let patch = |requests, limits| patched(&Case::flat(allocation(requests, limits)).with(advise).status, "/spec");
    let (guaranteed, burstable) = (patch(["2", "2Gi"], ["2", "2Gi"]), patch(["9m", "9Mi"], ["99m", "99Mi"]));
    assert_eq!(guaranteed.requests, guaranteed.limits);
    assert!(burstable.limits.cpu > burstable.requests.cpu && burstable.limits.memory >= burstable.requests.memory);
}

#[test]
fn a_cron_job_is_sized_between_its_runs_and_priced_for_their_length() {
    let runs = (START..END).step_by(300).filter(|time| time % DAY < 1200);
    let mut case = Case::new(roomy(), runs.map(|time| Sample { time, cpu: 1.0, memory: (800 * MIB) as f32 }));
    (case.workload.key.kind, case.workload.pods, case.now) = (Kind::CronJob, vec![], END - HOUR);
    let Advised { status, verdict, .. } = case.with(advise);
    assert_eq!(
        (patched(&status, "/spec/jobTemplate/spec").requests, &*verdict.reason),
        (amounts(["1050m", "840Mi"]), "Ready")
    );
    let always = Prices::DEFAULT.monthly(size(roomy().requests), 1.0);
    assert!((status.monthly_cost.unwrap().template.unwrap() * 72.0 / always - 1.0).abs() < 0.02);
}

#[test]
fn an_operators_pods_get_advice_and_no_patch() {
    let mut case = Case::flat(roomy());
    case.workload.key.kind = Kind::Custom("Cluster".into());
    let status = case.with(advise).status;
    assert!(status.template_patch.is_none() && status.containers[0].reason.contains("from the Cluster web"));
}

#[test]
fn the_saving_against_the_template_remains_when_pods_have_been_resized() {
    let mut case = Case::flat(roomy());
    let before = case.with(advise);
    Arc::make_mut(&mut case.workload.pods[0]).containers[0].spec = before.spec.containers[0].resources;
    let [before, after] = [before, case.with(advise)].map(|it| it.status.monthly_cost.unwrap());
    assert_eq!((after.present, after.template, after.steady), (after.recommended, Some(before.present), before.steady));
}

#[test]
fn a_kill_raises_memory_without_history_and_says_where_the_bounds_stop_it() {
    let controller =
        json!({"type": "generic", "scaling": "vpa", "selector": {}, "bounds": {"max": {"memory": "150Mi"}}});
    let mut case = Case::new(allocation(["1", "50Mi"], ["", "100Mi"]), std::iter::empty()).ruled(controller);
    case.track.observe_kill(OomKill { time: END, limit: 100 * MIB }, END);
    let Advised { spec, status, verdict } = case.with(advise);
    assert_eq!(spec.containers[0].resources, allocation(["", "150Mi"], ["", "150Mi"]));
    assert!(status.containers[0].reason.contains("needs 200Mi of memory, but the scaler's bounds.max.memory is 150Mi"));
    assert_eq!(verdict.message, "app: not enough data: samples in 0 of the 24 hours needed");
}

#[test]
fn nothing_shrinks_while_a_source_is_away_or_silent() {
    let away: fn(&mut Case) = |case| case.outage = Some("Prometheus is unreachable".into());
    for make_stale in [away, |case| case.now += HOUR] {
        let mut case = Case::flat(roomy());
        let containers = vec![ContainerSize { name: "app".into(), resources: roomy() }];
        case.previous = Some(AlamedaRecommendation::new("", AlamedaRecommendationSpec { containers }));
        make_stale(&mut case);
        let Advised { spec, status, verdict } = case.with(advise);
        assert_eq!((spec.containers[0].resources, status.stale, &*verdict.reason), (roomy(), true, "Stale"));
    }
}

#[test]
fn a_resource_that_an_hpa_scales_on_gets_advice_and_saves_nothing() {
    let mut case = Case::flat(allocation(["2", ""], ["", ""]));
    case.workload.autoscaler = Some(Autoscaler { name: "web".into(), resources: vec![(Resource::Cpu, None)] });
    let Advised { spec, status, .. } = case.with(advise);
    assert!(spec.containers[0].resources.requests.cpu < Some(400));
    assert!(status.containers[0].reason.ends_with("an HPA scales on cpu, so that is advice only"));
    assert!(status.monthly_cost.is_some_and(|cost| cost.recommended >= cost.present));
}

#[test]
fn replicas_rise_before_the_nightly_peak_and_for_load_that_was_not_forecast() {
    let target = json!({"kind": "Deployment", "namespace": "shop", "name": "web"});
    let generic = json!({"target": target, "hpaParameters": {"maxReplicas": 9, "targetUtilization": 50}});
    let replicas = |hour: u32, surprise: f32| {
        let samples = Shape::Nightly.samples(2.0, 100.0, 1).filter(|it| it.time <= END - DAY + hour * HOUR);
        let controller = json!({"type": "generic", "scaling": "hpa", "generic": generic});
        let mut case = Case::new(allocation(["1", ""], ["", ""]), samples).ruled(controller);
        case.track.observe(Slot { time: case.now, cpu: surprise, memory: 0.0, total_cpu: surprise });
        case.with(advise).status.replicas.unwrap().now
    };
    assert_eq!(
        [replicas(0, 0.0), replicas(1, 0.0), replicas(12, 0.0), replicas(12, 1.4), replicas(12, 50.0)],
        [1, 5, 1, 3, 9]
    );
}

#[test]
fn a_leak_alerts_before_it_reaches_the_limit() {
    let leaking = |limit| Case::new(allocation(["1", "1Mi"], ["", limit]), Shape::Leaking.samples(0.2, 300.0, 1));
    assert_eq!(leaking("525Mi").alerts(&mut Default::default()), [AlertKind::MemoryNearLimit]);
    assert_eq!(leaking("1Gi").alerts(&mut Default::default()), []);
}

#[test]
fn throttling_and_strange_use_alert_only_once_they_have_lasted() {
    let (mut case, mut pending) = (Case::flat(roomy()), alerts::Pending::default());
    case.now = END;
    case.track.throttled = Some(0.5);
    case.track.observe(Slot { time: END, cpu: 1.5, memory: 3e8, total_cpu: 1.5 });
    assert_eq!(case.alerts(&mut pending), []);
    case.now += 600;
    assert_eq!(case.alerts(&mut pending), [AlertKind::CpuThrottled, AlertKind::UsageOutsideForecast]);
    case.track.throttled = Some(0.0);
    case.track.observe(Slot { time: case.now, cpu: 0.2, memory: 3e8, total_cpu: 0.2 });
    assert_eq!(case.alerts(&mut pending), []);
}

#[test]
fn what_is_written_reads_back_equal_so_that_a_second_round_writes_nothing() {
    let mut case = Case::flat(roomy());
    Arc::make_mut(&mut case.workload.pods[0]).containers[0].spec.requests = amounts(["333m", "333M"]);
    let status = case.with(advise).status;
    assert_eq!(serde_json::from_str::<AlamedaRecommendationStatus>(&json!(status).to_string()).unwrap(), status);
}
