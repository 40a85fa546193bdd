//! What the sizer promises, whatever its constants.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    backtest::decisions,
    example::{START, Shape},
    history::{DAY, STEP},
    size::MIB,
};

/// A sizer and its clock.
struct Run {
    sizer: Sizer,
    now: UnixTime,
}

impl Run {
    fn new(policy: Policy) -> Self {
        Self { sizer: Sizer::new(Settings { policy, ..Settings::default() }), now: START }
    }

    /// Two days at one core and 1000 MiB.
    fn settled() -> Self {
        let mut run = Self::new(Policy::Balanced);
        run.using(48 * HOUR, 1.0, 1000.0);
        run
    }

    fn using(&mut self, seconds: u32, cpu: f32, mebibytes: f32) -> &mut Self {
        for time in (self.now..self.now + seconds).step_by(STEP as usize) {
            self.sizer.observe(Sample { time, cpu, memory: mebibytes * MIB });
        }
        self.now += seconds;
        self
    }

    fn killed_at(&mut self, mebibytes: u64) -> &mut Self {
        self.sizer.observe_kill(OomKill { time: self.now, limit: mebibytes << 20 });
        self
    }

    fn size(&mut self) -> Size {
        self.sizer.decide(self.now).unwrap().next_hour
    }

    fn steady(&mut self) -> Size {
        self.sizer.decide(self.now).unwrap().steady
    }

    fn mebibytes(&mut self) -> u64 {
        self.size().memory.0 >> 20
    }
}

#[test]
fn too_little_history_says_how_much_is_needed() {
    let mut run = Run::new(Policy::Balanced);
    assert_eq!(run.sizer.decide(START), Err(NotEnoughData { hours: 0, needed: 24 }));
    run.using(23 * HOUR, 1.0, 1000.0);
    assert_eq!(run.sizer.decide(run.now), Err(NotEnoughData { hours: 23, needed: 24 }));
    assert!((1.0..1.05).contains(&run.using(HOUR, 1.0, 1000.0).size().cpu.0));
}

#[test]
fn cpu_rises_at_once_and_falls_by_steps() {
    let mut run = Run::settled();
    assert!(run.using(HOUR, 3.0, 1000.0).size().cpu >= Cores(3.0));
    let falling = [1, 1, 46].map(|hours| run.using(hours * HOUR, 1.0, 1000.0).size().cpu.0);
    assert!(falling[0] > 1.3 && falling.is_sorted_by(|a, b| a > b) && falling[2] < 1.2, "{falling:?}");
}

#[test]
fn cpu_rises_before_a_nightly_job_and_the_steady_size_covers_it() {
    let mut sizer = Sizer::new(Settings::default());
    let job_starts = START + 13 * DAY + 2 * HOUR;
    let mut advice_at = |now| {
        Shape::Nightly.samples(2.0, 500.0, 1).take_while(|sample| sample.time < now).for_each(|s| sizer.observe(s));
        sizer.decide(now).unwrap()
    };
    let (idle, starting) = (advice_at(job_starts - 3 * HOUR), advice_at(job_starts));
    assert!(idle.next_hour.cpu < Cores(0.5) && idle.steady.cpu > Cores(2.0), "{idle:?}");
    assert!(starting.next_hour.cpu > Cores(2.0), "{starting:?}");
}

#[test]
fn steady_use_gets_a_twentieth_more_for_a_manifest() {
    for cores in [0.2, 1.0, 16.0] {
        let size = Run::new(Policy::Balanced).using(8 * DAY, cores, 1000.0).steady();
        assert_eq!(size, Size::at_least(1.05 * cores, 1050.0 * MIB));
    }
}

#[test]
fn a_quiet_hour_at_the_start_of_a_history_does_not_count_as_a_day() {
    let mut run = Run::new(Policy::Balanced);
    let size = run.using(HOUR, 0.1, 700.0).using(2 * DAY, 2.0, 1000.0).steady();
    assert_eq!((size, run.mebibytes()), (Size::at_least(2.1, 1050.0 * MIB), 1050));
}

#[test]
fn a_manifest_written_after_the_weekend_covers_the_working_day() {
    let mut run = Run::new(Policy::Balanced);
    for _ in 0..5 {
        run.using(9 * HOUR, 1.0, 1000.0).using(8 * HOUR, 4.0, 1000.0).using(7 * HOUR, 1.0, 1000.0);
    }
    assert_eq!(run.using(2 * DAY, 1.0, 1000.0).steady().cpu, Cores(4.2));
}

#[test]
fn a_manifest_covers_a_weekly_peak_once_it_has_come_twice() {
    let mut run = Run::new(Policy::Balanced);
    let [once, twice] = [(); 2].map(|()| run.using(8 * HOUR, 4.0, 4000.0).using(160 * HOUR, 0.05, 1000.0).steady());
    assert!(once.cpu < Cores(1.0) && once.memory.0 < 1500 << 20, "{once:?}");
    assert!(twice.cpu == Cores(4.2) && twice.memory.0 >= 4200 << 20, "{twice:?}");
}

#[test]
fn a_container_four_times_as_large_gets_about_four_times_the_cpu() {
    for shape in [Shape::Daytime, Shape::Flat, Shape::Nightly] {
        let [small, large] = [1.0, 4.0].map(|cores| {
            let mut sizer = Sizer::new(Settings::default());
            let hourly = shape.samples(cores, 500.0, 1).filter_map(|sample| {
                sizer.observe(sample);
                sizer.next_hour(sample.time).ok()
            });
            hourly.map(|size| size.cpu.0).sum::<f64>()
        });
        assert!((3.88..4.12).contains(&(large / small)), "{shape:?}: {small} and {large}");
    }
}

#[test]
fn memory_rises_within_the_hour_and_stays_for_a_day() {
    let mut run = Run::settled();
    assert_eq!(run.using(STEP, 1.0, 4000.0).mebibytes(), 4200);
    assert!(run.using(23 * HOUR, 1.0, 1000.0).mebibytes() >= 4200);
    assert!(run.using(9 * DAY, 1.0, 1000.0).mebibytes() < 1500);
}

#[test]
fn a_small_excess_of_memory_is_given_up_in_the_end() {
    let mut run = Run::settled();
    assert!(run.using(STEP, 1.0, 1100.0).using(7 * DAY, 1.0, 1000.0).mebibytes() > 1155);
    assert_eq!(run.using(8 * DAY, 1.0, 1000.0).mebibytes(), 1050);
}

#[test]
fn cautious_memory_covers_a_start_up_peak_for_a_fortnight() {
    let mut run = Run::new(Policy::Cautious);
    run.using(STEP, 1.0, 4000.0);
    assert!(run.using(14 * DAY - STEP, 1.0, 1000.0).mebibytes() >= 4800);
    assert!(run.using(HOUR, 1.0, 1000.0).mebibytes() < 1250);
}

#[test]
fn a_kill_raises_memory_by_the_worst_replica_without_compounding() {
    let mut run = Run::settled();
    assert_eq!(run.killed_at(1200).mebibytes(), 1500);
    assert_eq!(run.using(HOUR, 1.0, 1000.0).killed_at(1200).killed_at(1024).mebibytes(), 1500);
    assert_eq!(run.killed_at(1500).mebibytes(), 1875);
    assert_eq!(run.using(6 * DAY, 1.0, 1000.0).mebibytes(), 1875);
    assert_eq!(run.using(2 * DAY, 1.0, 1000.0).mebibytes(), 1050);
}

#[test]
fn nothing_shrinks_while_samples_are_missing() {
    let mut run = Run::settled();
    let before = run.using(HOUR, 3.0, 2000.0).size();
    run.now += 10 * DAY;
    assert_eq!(run.size(), before);
    assert_eq!(run.sizer.decide(UnixTime::MAX), Err(NotEnoughData { hours: 0, needed: 24 }));
}

#[test]
fn repeated_late_and_impossible_samples_are_ignored() {
    let mut run = Run::settled();
    let now = run.now;
    for (time, value) in [(START, 1e12), (now - STEP, 1e12), (now, f32::INFINITY), (now + STEP, -1.0)] {
        run.sizer.observe(Sample { time, cpu: value, memory: value });
    }
    assert_eq!(run.sizer.next_hour(now + HOUR), Ok(Run::settled().size()));
}

#[test]
fn the_state_of_a_container_is_under_8_kib() {
    assert!(size_of::<Sizer>() < 8 << 10);
    assert!(!std::mem::needs_drop::<Sizer>(), "it holds more on the heap");
}

/// Up to a few days of samples from `start`, with gaps and missing values.
fn samples(start: UnixTime) -> impl Strategy<Value = Vec<Sample>> {
    let steps = prop_oneof![50 => 1..4u32, 1 => 4..600u32];
    let value = |most: f32| prop_oneof![20 => 0.0..most, 1 => Just(0.0), 1 => Just(f32::NAN)];
    prop::collection::vec((steps, value(8.0), value(8e9)), 100..500).prop_map(move |rows| {
        let mut next = start;
        let sample = |(steps, cpu, memory)| {
            let time = next;
            next += steps * STEP;
            Sample { time, cpu, memory }
        };
        rows.into_iter().map(sample).collect()
    })
}

fn settings() -> impl Strategy<Value = Settings> {
    prop_oneof![Just(Policy::Balanced), Just(Policy::Cautious)].prop_map(|policy| Settings { policy, min_hours: 1 })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn changing_later_samples_never_changes_an_earlier_decision(
        original in samples(START),
        other_future in samples(0),
        which in any::<prop::sample::Index>(),
        settings in settings(),
    ) {
        let all = decisions(&original, settings);
        let earlier = &all[..=which.index(all.len())];
        let cut = earlier[earlier.len() - 1].time;
        let past = original.iter().copied().filter(|sample| sample.time < cut);
        let future = other_future.iter().map(|&sample| Sample { time: cut + sample.time, ..sample });
        let mut changed = decisions(&past.chain(future).collect::<Vec<_>>(), settings);
        changed.retain(|decision| decision.time <= cut);
        prop_assert_eq!(changed, earlier);
    }

    #[test]
    fn asking_after_every_sample_gives_the_same_advice_as_asking_once(samples in samples(START), settings in settings()) {
        let (mut live, mut batch) = (Sizer::new(settings), Sizer::new(settings));
        for &sample in &samples {
            live.observe(sample);
            batch.observe(sample);
            if let Ok(size) = live.next_hour(sample.time + STEP) {
                prop_assert!(size.cpu >= Cores(0.01) && size.memory.0 as f32 >= sample.memory.max(100.0 * MIB));
            }
        }
        let end = samples[samples.len() - 1].time + STEP;
        prop_assert_eq!(live.decide(end), batch.decide(end));
    }
}
