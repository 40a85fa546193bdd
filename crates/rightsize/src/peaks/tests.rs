//! Start-ups, rare peaks and jobs, through [`recommend`].

use super::*;
use crate::{
    ContainerId, Series,
    cost::Prices,
    example::START,
    recommend::{Options, Recommendation, recommend},
    size::MIB,
};

/// `usage` gives the cores and mebibytes at each second from the start, or nothing where the container does not run.
fn series(path: &str, days: u32, usage: impl Fn(u32) -> Option<(f32, f32)>) -> Series {
    let sample = |at| usage(at).map(|(cpu, mebibytes)| Sample { time: START + at, cpu, memory: mebibytes * MIB });
    let samples = (0..days * DAY).step_by(STEP as usize).filter_map(sample).collect();
    Series { id: ContainerId::parse(path), samples, ..Series::default() }
}

/// Beside a container that runs until the end of the 14th day.
fn tuned(series: Series, tuning: Tuning) -> Recommendation {
    let history = [series, self::series("clock", 14, |_| Some((0.1, 100.0)))];
    recommend(&history, Options { settings: Settings::default(), tuning }, Prices::DEFAULT).containers.remove(0)
}

fn advise(series: Series) -> Recommendation {
    tuned(series, Tuning::DEFAULT)
}

/// In millicores and mebibytes.
#[track_caller]
fn size(advised: &Recommendation) -> (u64, u64) {
    let size = advised.sizing().unwrap_or_else(|| panic!("{}", advised.reason)).recommended;
    ((size.cpu.unwrap().0 * 1000.0).round() as u64, size.memory.unwrap().0 >> 20)
}

fn starting_at(start: u32) -> impl Fn(u32) -> Option<(f32, f32)> {
    move |at| Some(if (start..start + 600).contains(&at) { (2.0, 1200.0) } else { (0.1, 450.0) })
}

#[test]
fn a_manifest_covers_a_start_up_however_it_is_known_and_however_long_ago() {
    let first_samples = series("web", 14, |at| starting_at(4 * DAY)(at).filter(|_| at >= 4 * DAY));
    let after_a_gap = series("web", 14, |at| starting_at(DAY)(at).filter(|_| !(DAY - HOUR..DAY).contains(&at)));
    let announced = Series { starts: vec![START + DAY + 20], ..series("web", 14, starting_at(DAY)) };
    for series in [first_samples, after_a_gap, announced, series("web", 40, starting_at(0))] {
        let advised = advise(series);
        assert_eq!(size(&advised), (2100, 1260));
        assert!(advised.reason.contains("uses 2000m of CPU to start; it uses 1200Mi of memory to start"));
        assert!(advised.sizing().unwrap().next_hour.cpu < Some(Cores(0.5)));
    }
}

#[test]
fn a_start_up_is_forgotten_once_it_is_old_and_a_later_one_needed_less() {
    let (cpu, memory) = size(&advise(Series { starts: vec![START + 30 * DAY], ..series("web", 40, starting_at(0)) }));
    assert!(cpu < 200 && memory < 600, "{cpu} {memory}");
}

/// Ten minutes at two cores in each twelve hours, from the first sample on.
fn bursts(at: u32) -> Option<(f32, f32)> {
    Some((if at % (12 * HOUR) < 600 { 2.0 } else { 0.1 }, 450.0))
}

#[test]
fn a_history_that_begins_in_a_burst_shows_no_start_up_but_a_restart_does() {
    for (starts, is_covered) in [(vec![], false), (vec![START], false), (vec![START + DAY], true)] {
        let advised = advise(Series { starts, ..series("web", 14, bursts) });
        assert_eq!((size(&advised).0 >= 2000, advised.reason.contains("to start")), (is_covered, is_covered));
    }
}

#[test]
fn a_recorded_start_up_is_taken_back_only_once_its_samples_have_expired() {
    let recorded = Size::at_least(2.0, 0.0);
    for (time, expected) in [(START, None), (START - DAY, Some(recorded))] {
        let mut peaks = Peaks::default();
        series("web", 7, bursts).samples.into_iter().for_each(|sample| peaks.observe(sample));
        peaks.remember_startup(time, recorded);
        assert_eq!(peaks.startup(START + 7 * DAY).map(|(_, size)| size), expected);
    }
}

#[test]
fn a_start_up_may_be_left_to_burst_but_not_past_the_limit() {
    let advised = tuned(series("web", 14, starting_at(0)), Tuning { burst_at_startup: true, ..Tuning::DEFAULT });
    assert!(size(&advised).0 < 200 && size(&advised).1 >= 1200);
    assert!(advised.sizing().unwrap().recommended_limits.cpu >= Some(Cores(2.0)));
}

#[test]
fn a_rare_peak_is_covered_or_named_and_is_within_the_limits() {
    let weekly = |at: u32| Some((if (at + 2 * DAY) % (7 * DAY) < 8 * HOUR { 4.0 } else { 0.05 }, 300.0));
    let once = |at: u32| Some((0.05, if at / HOUR == 30 { 2000.0 } else { 300.0 }));
    let (weekly, once) = (advise(series("web", 14, weekly)), advise(series("web", 14, once)));
    for (advised, is_covered, name) in [
        (&weekly, size(&weekly).0 >= 4000, "a CPU peak of 4000m for an hour or more on 2 days, last on 2025-01-18"),
        (&once, size(&once).1 >= 2000, "a memory peak of 2000Mi on 2025-01-07"),
    ] {
        let is_named = advised.reason.contains(name) && advised.sizing().unwrap().confidence < Confidence::High;
        assert!(is_covered || is_named, "{}", advised.reason);
    }
    assert!(weekly.sizing().unwrap().recommended_limits.cpu > Some(Cores(4.0)));
    assert!(once.sizing().unwrap().recommended_limits.memory > Some(Bytes(2000 << 20)));
}

#[test]
fn a_job_is_sized_from_its_runs_and_priced_for_their_length() {
    for (path, every, confidence) in [
        ("ops/cronjob/backup/dump", DAY, Confidence::High),
        ("ops/cronjob/backup/dump", HOUR, Confidence::High),
        ("ops/cronjob/backup/dump", 7 * DAY, Confidence::Low),
        ("backup", DAY, Confidence::High),
    ] {
        let advised = advise(series(path, 14, |at| (at % every < 1200).then_some((1.0, 800.0))));
        assert_eq!((size(&advised), advised.sizing().unwrap().confidence), ((1050, 840), confidence));
        let always = Prices::DEFAULT.monthly(Size::at_least(1.05, 840.0 * MIB), 1.0);
        let share = advised.sizing().unwrap().monthly_cost.recommended / always;
        assert!((share * f64::from(every) / 1200.0 - 1.0).abs() < 0.05, "{every}: {share}");
    }
}

#[test]
fn a_new_job_or_a_coarse_export_is_not_enough_data() {
    let new = series("ops/cronjob/backup/dump", 14, |at| (at > 14 * DAY - HOUR).then_some((1.0, 800.0)));
    for series in [new, series("web", 14, |at| at.is_multiple_of(DAY).then_some((1.0, 800.0)))] {
        assert!(advise(series).reason.starts_with("not enough data"));
    }
}

#[test]
fn floors_and_headroom_move_sizes_either_way() {
    let flat = |cores, mebibytes| series("web", 14, move |_| Some((cores, mebibytes)));
    let floor = |cpu, mebibytes: u64| Tuning {
        floor: Size { cpu: Cores(cpu), memory: Bytes(mebibytes << 20) },
        ..Tuning::DEFAULT
    };
    assert_eq!(size(&advise(flat(0.001, 20.0))), (10, 100));
    assert_eq!(size(&tuned(flat(0.001, 20.0), floor(0.005, 32))), (5, 32));
    assert_eq!(size(&tuned(flat(0.001, 20.0), floor(0.25, 512))), (250, 512));
    let (cpu, memory) = size(&advise(flat(1.0, 1000.0)));
    let roomy = Tuning { cpu_headroom: 1.0, memory_headroom: 0.5, ..Tuning::DEFAULT };
    assert_eq!(size(&tuned(flat(1.0, 1000.0), roomy)), (2 * cpu, (3 * memory).div_ceil(2)));
}

#[test]
fn a_kill_counts_after_an_older_one_at_a_higher_limit_and_where_it_is_the_only_sign_of_life() {
    let kill = |day: u32, mebibytes: u64| OomKill { time: START + day * DAY, limit: mebibytes << 20 };
    let killed =
        |days, kills: &[OomKill]| advise(Series { kills: kills.into(), ..series("web", days, |_| Some((0.1, 200.0))) });
    assert_eq!(size(&killed(14, &[kill(4, 1024), kill(10, 256)])).1, 356);
    assert_eq!(size(&killed(10, &[kill(13, 256)])).1, 356);
    assert!(killed(0, &[kill(13, 256)]).reason.ends_with("256Mi limit on 2025-01-19, so it needs at least 356Mi"));
}
