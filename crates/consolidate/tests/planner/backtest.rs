//! Replays of generated traces.

use proptest::{prelude::*, test_runner::RngSeed};
use skerry_consolidate::backtest::{self, Backtest, Change, Error, Event};
use skerry_rightsize::{
    ContainerId, DAY, Load, STEP, Sample, Series, Settings,
    example::{START, Shape},
};

const DAYS: u32 = 4;

fn series(path: &str, shape: Shape, cores: f32, seed: u32) -> Series {
    let samples = shape.samples(cores, 900.0, seed).take_while(|sample| sample.time < START + DAYS * DAY);
    Series { id: ContainerId::parse(path), samples: samples.collect(), ..Series::default() }
}

fn run(history: &[Series], warm_up_days: u32) -> Result<Backtest, Error> {
    backtest::run(history, Settings::default(), warm_up_days, "8,32".parse().expect("a size"))
}

/// Each request of a pod, in millicores.
fn requests(backtest: &Backtest, name: &str) -> Vec<(u32, u64)> {
    let of_pod = |Event { time, change }: &Event| match change {
        Change::Place { pod, request, .. } if pod == name => Some((*time, request.cpu_millis)),
        _ => None,
    };
    backtest.events.iter().filter_map(of_pod).collect()
}

#[test]
fn containers_share_a_pod_and_replicas_come_and_go() {
    let mut history = [series("shop/web/app", Shape::Flat, 1.0, 1), series("shop/web/proxy", Shape::Flat, 1.0, 1)];
    let alone = requests(&run(&history[..1], 2).unwrap(), "shop/web/app");
    history[0].load =
        [(0, 1), (2, 2), (3, 1)].map(|(day, replicas)| Load { time: START + day * DAY, cpu: 1.0, replicas }).into();
    let backtest = run(&history, 2).unwrap();
    assert_eq!(requests(&backtest, "shop/web").last().unwrap().1, 2 * alone.last().unwrap().1);
    assert_eq!(requests(&backtest, "shop/web#2")[0].0, START + 2 * DAY + STEP);
    assert!(
        backtest
            .events
            .contains(&Event { time: START + 3 * DAY + STEP, change: Change::Remove { pod: "shop/web#2".into() } })
    );
}

#[test]
fn gaps_late_starters_and_giants_are_placed_throughout() {
    let mut history =
        ["gaps", "late", "giant"].map(|name| series(name, Shape::Flat, if name == "giant" { 50.0 } else { 1.0 }, 1));
    history[0].samples.retain(|sample| sample.time / 20_000 % 2 == 0);
    history[0].samples[30].memory = f32::NAN;
    history[1].samples.retain(|sample| sample.time > START + 3 * DAY);
    let backtest = run(&history, 2).unwrap();
    assert_eq!((backtest.larger_than_a_host, backtest.skerry.pending_minutes_per_pod_day), (1, 0.0));
    assert_eq!(requests(&backtest, "giant").last().unwrap().1, 8000);
    let late = requests(&backtest, "late");
    assert!(late[0] == (START + DAY, 25) && late.last().unwrap().1 > 1000, "{late:?}");
    assert_eq!(run(&history, 0).unwrap().skerry.pending_minutes_per_pod_day, 0.0);
}

#[test]
fn a_trace_too_short_or_too_long_is_refused() {
    let mut history = [series("web", Shape::Flat, 1.0, 1)];
    for (history, days) in [(&[][..], 0), (&history[..], DAYS), (&history[..], u32::MAX)] {
        assert_eq!(run(history, days).unwrap_err(), Error::TooShort(days));
    }
    history[0].samples[0].time = START - 1000 * DAY;
    assert_eq!(run(&history, 1).unwrap_err(), Error::TooLong(1003));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn later_samples_never_change_an_earlier_decision(seed in 0..1000u32, hour in 49..90u32, step in 0..2u32, factor in 2.0..4.0f32) {
        let shapes = [Shape::Daytime, Shape::Daytime, Shape::Nightly, Shape::Daytime, Shape::Leaking];
        let mut history = Vec::from_iter(shapes.into_iter().zip(seed..).map(|(shape, seed)| series(&format!("app-{seed}"), shape, 2.0, seed)));
        let before = run(&history, 2).unwrap().events;
        let cut = START + hour * 3600 + step * STEP;
        for sample in history.iter_mut().flat_map(|series| &mut series.samples).filter(|sample| sample.time >= cut) {
            *sample = Sample { cpu: sample.cpu * factor, memory: sample.memory * factor, ..*sample };
        }
        let after = run(&history, 2).unwrap().events;
        let until_cut = |events: &[Event]| events[..events.partition_point(|event| event.time <= cut)].to_vec();
        prop_assert_eq!(until_cut(&before), until_cut(&after));
        prop_assert_ne!(before, after);
    }
}
