//! A slice that is booked for later, and the record of what was held.

use jiff::{SignedDuration, Timestamp, Unit};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::request;
use crate::harness::{Tenant, TestHome, eventually, extended, send_signal};

const LEAD: SignedDuration = SignedDuration::from_secs(150);

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn machines(namespace: &str, name: &str, count: u32, terms: Value) -> Value {
    request("SliceRequest", namespace, name, extended(json!({"infrastructure": {"nodes": {"count": count}}}), terms))
}

#[test]
#[ignore = "waits for a booked time, and builds a cluster"]
fn a_booked_slice_is_ready_at_its_start_although_others_ask_in_between_and_usage_has_it_all() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_BOOKING_LEAD", format!("{LEAD:#}"));
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    let [teacher, ada] = ["teacher", "ada"].map(|name| Tenant::add(&test, name, &["--max-hosts", "6"]));
    let start = (Timestamp::now() + SignedDuration::from_secs(75) + LEAD).round(Unit::Second).unwrap();
    let infrastructure = json!({"masters": {"count": 1}, "workers": {"count": 1}});
    let class = json!({"start": start, "duration": "1h", "infrastructure": infrastructure, "kubernetes": {"kubernetestype": "vanilla"}});
    teacher.apply(&request("SliceRequest", "teacher", "class", class)).unwrap();
    test.wait_for("slr/class -n teacher", "Booked");
    assert_eq!(
        (test.claimed_hosts(), &test.get("slr/class -n teacher")["spec"]["status"]),
        (String::new(), &json!("accepted"))
    );

    let end = start + SignedDuration::from_hours(1);
    ada.apply(&machines("ada", "clash", 1, json!({"start": start, "duration": "10m"}))).unwrap();
    test.wait_for_message("slr/clash -n ada", "NoRoom", &format!("the first start at which it fits is {}", end + LEAD));
    ada.kubectl.run(&["delete", "slr", "clash"]);
    ada.apply(&machines("ada", "brief", 1, json!({"duration": "30s"}))).unwrap();
    test.wait_until_ready("slr/brief -n ada");
    test.patch("slr/brief -n ada", json!({"spec": {"duration": "1h"}}));
    test.wait_for_message("slr/brief -n ada", "NoRoom", &format!("booked for another slice from {}", start - LEAD));
    ada.apply(&machines("ada", "long", 1, json!({"duration": "1h"}))).unwrap();
    test.wait_for_message("slr/long -n ada", "WaitingForHosts", "number 1 in the queue");
    assert_eq!(test.get("slr/long -n ada")["status"]["queue"], json!({"position": 1, "expectedStart": end}));

    // The booking lives in no memory.
    let restart = || send_signal(test.management().operator_pid(), Signal::SIGKILL);
    restart();
    test.wait_for("slr/brief -n ada", "Expired");
    test.wait_until_ready("slr/class -n teacher");
    let status = &test.get("slr/class -n teacher")["status"];
    assert!(time(&status["conditions"][0]["lastTransitionTime"]) <= start, "{status}");
    assert_eq!([time(&status["leaseStart"]), time(&status["leaseEnd"])], [start, end]);
    test.patch("slr/class -n teacher", json!({"spec": {"start": end}}));
    test.wait_for_message("slr/class -n teacher", "InvalidSpec", "cannot change once the slice has its hosts");

    let brief = test.get("slr/brief -n ada")["status"].clone();
    ada.kubectl.run(&["delete", "slr", "--all"]);
    let deleted = Timestamp::now();
    teacher.kubectl.run(&["delete", "slr", "class", "--timeout=10m"]);
    let gone = Timestamp::now();
    test.wait_for_claims("");
    restart();
    assert!(
        ada.skerry(&["usage"]).is_err() && ada.kubectl.try_line("delete configmaps --all -n skerry-system").is_err()
    );

    let usage =
        || serde_json::from_str::<Value>(&eventually("it is read", || test.try_run(&["usage", "-o", "json"]))).unwrap();
    let (rows, cpus) = (usage(), test.get("host/a")["status"]["facts"]["cpus"].as_f64().unwrap());
    let [first, second] = &rows.as_array().unwrap()[..] else { panic!("{rows}") };
    assert_eq!(
        [&first["request"], &second["tenant"], &second["open"]],
        [&json!("brief"), &json!("teacher"), &json!(false)]
    );
    // The record has whole seconds, and a busy operator may take a few to act.
    let is_between = |value: &Value, from: Timestamp, until: Timestamp| {
        (from - SignedDuration::from_secs(1)..=until + SignedDuration::from_secs(1)).contains(&time(value))
    };
    let a_moment = SignedDuration::from_secs(15);
    assert!(is_between(&first["from"], time(&brief["leaseStart"]) - a_moment, time(&brief["leaseStart"])), "{rows}");
    assert!(is_between(&first["until"], time(&brief["leaseEnd"]), start - LEAD), "{rows}");
    assert!(
        is_between(&second["from"], start - LEAD, start - LEAD + a_moment)
            && is_between(&second["until"], deleted, gone),
        "{rows}"
    );
    for (row, hosts) in [(first, 1.0), (second, 2.0)] {
        let seconds = time(&row["until"]).duration_since(time(&row["from"])).as_secs_f64();
        let [host_hours, cpu_hours] = ["hostHours", "cpuHours"].map(|field| row[field].as_f64().unwrap());
        assert!(
            (host_hours * 3600.0 - hosts * seconds).abs() <= 2.0 && (cpu_hours - cpus * host_hours).abs() < 1e-9,
            "{row}"
        );
    }
    assert_eq!(test.run(&["usage", "-o", "csv", "--since", &format!("{:.0}", start - LEAD)]).lines().count(), 2);
    let backup = test.scratch("backup").display().to_string();
    test.run(&["backup", &backup]);
    let restored = TestHome::new();
    test.run(&["down"]);
    restored.run(&["restore", &backup]);
    assert_eq!(serde_json::from_str::<Value>(&restored.run(&["usage", "-o", "json"])).unwrap(), rows);
}
