//! Recording and storing a pool's demand.

use proptest::prelude::*;
use skerry_consolidate::*;

use crate::fixture::NOW;

fn cpu(cpu_millis: u64) -> Demand {
    Demand { cpu_millis, memory_bytes: 1 << 20 }
}

fn points(history: &History) -> Vec<(u32, u64)> {
    history.points().map(|point| (point.time - NOW, point.demand.cpu_millis)).collect()
}

#[test]
fn buckets_keep_their_peaks_and_rest_adds_nothing() {
    let mut history = History::default();
    let records = [(0, 5), (100, 5), (9000, 5), (9010, 8), (9020, 3), (9400, 3), (9600, 1), (90_000, 1)];
    let changed = records.map(|(seconds, millis)| history.record(NOW + seconds, cpu(millis), 1));
    assert_eq!(changed, [true, false, false, true, true, false, true, false]);
    assert_eq!(points(&history), [(0, 5), (9000, 8), (9300, 3), (9600, 1)]);
}

#[test]
fn a_fortnight_of_the_largest_changes_is_under_200_kb() {
    let mut history = History::default();
    for bucket in 0..20 * 288 {
        history.record(NOW + 300 * bucket, Demand { cpu_millis: u64::MAX, memory_bytes: u64::MAX }, u32::MAX - bucket);
    }
    assert_eq!(history.points().len(), 14 * 288 + 1);
    assert!(history.to_json().len() < 200_000);
}

#[test]
fn version_1_is_read_and_anything_else_is_refused() {
    let history = History::from_json(str::from_utf8(&skerry_testing::fixture("demand-v1.json")).unwrap()).unwrap();
    assert_eq!(points(&history), [(0, 5), (600, 8)]);
    for (text, message) in [
        (r#"{"version":2,"series":{}}"#, "has version 2, and this Skerry reads only version 1"),
        (r#"{"version":1,"points":[[1,0,0,0],[0,0,0,0]]}"#, "out of order or range"),
        (r#"{"version":1,"points":[[4294967295,0,0,0]]}"#, "out of order or range"),
        ("", "cannot be read"),
    ] {
        assert!(History::from_json(text).unwrap_err().to_string().contains(message), "{text}");
    }
}

skerry_testing::fuzz!(
    stored,
    1000,
    [r#"{"version":1,"points":[[5759000,5,1,1],[2,8000,1,2],[9,1,1,1]]}"#],
    |text: &str| {
        if let Ok(mut history) = History::from_json(text) {
            history.record(NOW, cpu(1), 1);
            assert_eq!(History::from_json(&history.to_json()).ok().as_ref(), Some(&history));
            plan(
                &Cluster { now: NOW, pools: vec![Pool { history, ..Pool::default() }], ..Cluster::default() },
                &Memory::default(),
            );
        }
    }
);

proptest! {
    #[test]
    fn what_is_stored_is_read_back_even_if_the_clock_jumps(records in prop::collection::vec((0..3000u32, 0..4u64), 0..20)) {
        let mut history = History::default();
        records.into_iter().for_each(|(seconds, millis)| _ = history.record(NOW + seconds, cpu(millis), 1));
        prop_assert_eq!(History::from_json(&history.to_json()).unwrap(), history);
    }
}
