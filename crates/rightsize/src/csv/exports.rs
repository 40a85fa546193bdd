//! Files that other tools write: rows for pods, `kubectl top`, Grafana's panels and Prometheus's answers.

use super::{tests::assert_refused, *};
use crate::{Bytes, Cores, Sample, present::Resources, size::MIB};

const START: u32 = 1_738_332_000;

fn hinted(file: &str, hints: Hints) -> Vec<Series> {
    read_with(file.as_bytes(), &hints).unwrap_or_else(|error| panic!("{error}\n{file}"))
}

fn of(resource: Amount) -> Hints {
    Hints { resource: Some(resource), ..Hints::default() }
}

/// Each container's path, then the minutes after [`START`], cores and mebibytes of each sample.
fn summary(history: &[Series]) -> String {
    let sample = |it: &Sample| format!(" {}:{}/{}", (it.time - START) / 60, it.cpu, it.memory / MIB);
    let series = |it: &Series| format!("{}{}", it.id, it.samples.iter().map(sample).collect::<String>());
    history.iter().map(series).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn assert_reads(file: &str, expected: &str) {
    assert_eq!(summary(&hinted(file, Hints::default())), expected, "{file}");
}

#[test]
fn pods_give_the_busiest_ones_use_and_their_number() {
    let row = |(second, pod, usage)| format!("{},api,{pod},{usage}\n", START + second);
    let rows = [(0, "a", "3,1Gi"), (7, "b", "0.5,2Gi"), (3600, "a", "1,1Gi"), (3600, "b", "2,1Gi")].map(row).concat();
    let history = hinted(&format!("time,workload,Pod name,cpu,memory\n{rows}"), Hints::default());
    assert_eq!(summary(&history), "api 0:3/2048 60:2/1024");
    assert_eq!((history[0].present.replicas, history[0].load[5].replicas, history[0].load[5].cpu), (Some(2), 2, 3.5));
}

#[test]
fn replicas_that_only_a_node_or_an_id_tells_apart_are_not_averaged() {
    for title in ["node", "Host name", "replica_id"] {
        let file = format!("workload,time,{title},cpu\nagent,{START},n-1,2\nagent,{},n-2,0.1\n", START + 1);
        assert_reads(&file, "agent 0:2/NaN");
    }
}

#[test]
fn a_pods_total_and_its_sandbox_are_no_containers() {
    let rows = [("pg", 64), ("", 65), ("POD", 1)].map(|(name, size)| format!("{START},db-0,{name},{size}Mi\n"));
    assert_reads(&format!("Time,pod,container,Value\n{}", rows.concat()), "statefulset/db/pg 0:NaN/64");
    let file = format!("Time;{{pod=\"db-0\"}};{{container=\"pg\", pod=\"db-0\"}}\n{START};65Mi;64Mi\n");
    assert_reads(&file, "statefulset/db/pg 0:NaN/64");
}

#[test]
fn grafanas_series_as_rows_are_told_apart_by_their_legend() {
    let file = |titles| format!("{titles}\ndb-0;{START};64 MiB\napi;{};80 MiB\n", START + 1);
    for titles in ["Series;Time;Value", "Metric;Time;Value", "pod;Time;Value #A"] {
        assert_reads(&file(titles), "api 0:NaN/80; statefulset/db 0:NaN/64");
    }
    assert_refused(file("Whose;Time;Value"), "names workload");
}

#[test]
fn the_newest_running_pod_gives_the_requests_and_limits() {
    let file = format!(
        "pod,time,cpu,memory,cpu_request,CPU limit (m),mem_limit_mib\n\
         api-x2k4p,{START},1,1Gi,4,8000,8192\napi-x2k4p,{later},,,4,8000,8192\napi-q7wzt,{later},1,1Gi,1,0,2048\n",
        later = START + 3600
    );
    let history = hinted(&file, Hints::default());
    assert_eq!(history[0].present.requests.cpu, Some(Cores(1.0)));
    assert_eq!(history[0].present.limits, Resources { cpu: None, memory: Some(Bytes(2 << 30)) });
    assert_eq!(history[0].starts, [START + 3600]);
}

#[test]
fn kubectl_top_reads_as_a_table_or_as_a_log() {
    const POD: &str = "api-6b7c9d8f54-m4n8r";
    const TITLES: &str = "CPU(cores)   MEMORY(bytes)";
    let (plain, full) = ("deployment/api 0:0.04/96", "lab/deployment/api/app 0:0.04/96");
    for (file, expected) in [
        (format!("Time,Pod,CPU(cores),Memory(bytes)\n2025-01-31 14:00,{POD},40m,96Mi\n"), plain),
        (format!("date,time,NAME,CPU(cores),MEMORY(bytes)\n2025-01-31,14:00:00,{POD},40m,96Mi\n"), plain),
        (format!("ts,NAMESPACE,POD,NAME,CPU(cores),MEMORY(bytes)\n{START},lab,{POD},app,40m,96Mi\n"), full),
        (format!("2025-01-31 14:00:00\nNAME   {TITLES}\n{POD}   40m   96Mi   \n"), plain),
        (format!("Fri Jan 31 14:00:00 UTC 2025\nNAME {TITLES}\n{POD} 40m 96Mi\n ____ ____\n 40m 96Mi\n"), plain),
        (format!("Fri 31 Jan 2025 03:00:00 PM CET\r\n{POD} 40m 96Mi\r\nerror: Metrics API not available\r\n"), plain),
        (format!("=== {START} ===\nNAMESPACE POD NAME {TITLES}\nlab {POD} app 40m 96Mi\n\n"), full),
        (format!("[2025-01-31 14:00:01] NAME {TITLES}\n[2025-01-31 14:00:01] {POD} 40m 96Mi\n"), plain),
        (format!("2025-01-31T14:00:00Z {POD} 40m 96Mi\n"), plain),
        (format!("2025-01-31 14:00:00,{POD}   40m   96Mi\n"), plain),
    ] {
        assert_reads(&file, expected);
    }
    assert_refused(format!("NAME {TITLES}\n{POD} 40m 96Mi\n"), "line 2: no time comes before this line");
    assert_refused(format!("{START}\nlab {POD} 40m 96Mi\n"), "line 2: without a header");
    assert_refused(format!("{START}\nNAME CPU(cores) CPU% MEMORY(bytes)\n"), "not the columns of `kubectl top pod`");
}

#[test]
fn later_rows_settle_the_order_of_day_and_month() {
    let note = "x".repeat(100_000);
    for format in ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%-m/%-d/%y %-I:%M %p", "%d-%m-%Y %H:%M:%S"] {
        // From 1 February, with rows so long that the 13th is in a later block.
        let times: Vec<_> = (1..=13).map(|day| START + day * 86_400).collect();
        let row = |&time| format!("api,{},1,1Gi,{note}\n", crate::timestamp(time).strftime(format));
        let file =
            |days: usize| format!("app,time,cpu,memory,note\n{}", times[..days].iter().map(row).collect::<String>());
        let read: Vec<_> = hinted(&file(13), Hints::default())[0].samples.iter().map(|it| it.time).collect();
        assert_eq!(read, times, "{format}");
        assert_refused(file(12), "could be day first or month first; add --date-order");
    }
    let hints = Hints { date_order: Some(DateOrder::DayFirst), ..Hints::default() };
    assert_eq!(summary(&hinted("app,time,cpu\napi,01/02/2025 14:00,1\n", hints)), "api 1440:1/NaN");
    assert_refused(
        "app,time,cpu\napi,13/01/2025,1\napi,01/14/2025,1\n",
        "line 3: time \"01/14/2025\" has day and month",
    );
}

#[test]
fn one_resource_is_enough() {
    assert_reads(&format!("workload,timestamp,cpu,memory\napi,{START},2,\n"), "api 0:2/NaN");
    assert_reads(&format!("workload,timestamp,memory,cpu_request\napi,{START},64Mi,1\n"), "api 0:NaN/64");
    assert_reads(&format!("pod,timestamp,value\napi,{START},64Mi\n"), "api 0:NaN/64");
}

#[test]
fn a_grafana_panel_has_a_column_for_each_pod() {
    let file = "sep=,\n\"Time\",\"app-x2k4p\",\"app-q7wzt\",\"memcached-0\",\"limits\"\n\
                2025-01-31 14:00:00,64 MiB,,1.25 GiB,4 GiB\n2025-01-31 14:05:00,64 MiB,80 MiB,,4 GiB\n";
    assert_reads(file, "app 0:NaN/64 5:NaN/80; statefulset/memcached 0:NaN/1280");
    assert_reads("Note,DB-0,Time\nlate,64Mi,2025-01-31 14:00\n", "statefulset/db 0:NaN/64");
    assert_refused("Time,db-0\n2025-01-31 14:00,#DIV/0!\n2025-01-31 14:05,9Mi\n", "line 2: db-0 \"#DIV/0!\" is not");
    let file = "Time,\"{container=\"\"pg\"\", namespace=\"\"lab\"\", pod=\"\"db-1\"\"}\"\n1738332000000,0.5\n";
    assert_eq!(summary(&hinted(file, of(Amount::Cpu))), "lab/statefulset/db/pg 0:0.5/NaN");
    assert_refused(file, "add --resource cpu or --resource memory");
}

fn answer(series: &[(&str, [f64; 2])]) -> String {
    let points = |(labels, [a, b]): &(&str, [f64; 2])| {
        format!(r#"{{"metric":{{{labels}}},"values":[[{START},"{a}"],[{}.5,"{b}"]]}}"#, START + 300)
    };
    let result = series.iter().map(points).collect::<Vec<_>>().join(",");
    format!(r#"{{"status":"success","data":{{"resultType":"matrix","result":[{result}]}}}}"#)
}

#[test]
fn an_answer_of_prometheus_is_read_as_its_metric_or_the_hint_says() {
    let unnamed = answer(&[(r#""pod":"api""#, [0.5, 2.0])]);
    assert_eq!(summary(&hinted(&unnamed, of(Amount::Cpu))), "api 0:0.5/NaN 5:2/NaN");
    assert_refused(&unnamed, "add --resource");
    let whole: serde_json::Value = serde_json::from_str(&unnamed).unwrap();
    for part in [&whole["data"], &whole["data"]["result"]] {
        assert_eq!(summary(&hinted(&format!("{part:#}"), of(Amount::Cpu))), "api 0:0.5/NaN 5:2/NaN");
    }
    let named = answer(&[
        (r#""__name__":"container_cpu_usage_seconds_total","pod":"db-0","container":"pg""#, [9000.0, 9150.0]),
        (r#""__name__":"container_memory_working_set_bytes","pod":"db-0","container":"pg""#, [MIB.into(); 2]),
        (r#""__name__":"container_memory_working_set_bytes","pod":"db-0""#, [1e9; 2]),
    ]);
    assert_reads(&format!("\u{feff}\n{named}"), "statefulset/db/pg 0:0.5/1 5:NaN/1");
    assert_refused(named.replacen('{', r#"{"warnings":["a store is down"],"#, 1), "in full: \"a store is down\"");
    assert_refused(r#"{"items": []}"#, "not an answer of Prometheus's query_range");
}

#[test]
fn clusters_are_never_merged() {
    let table = format!("cluster,workload,time,cpu\neast,api,{START},1\nwest,api,{START},2\n");
    let json = answer(&[(r#""cluster":"east","pod":"api""#, [1.0; 2]), (r#""cluster":"west","pod":"api""#, [2.0; 2])]);
    let by_context = table.replace("cluster", "context");
    assert_refused(by_context, r#"context has the values ["east", "west"]"#);
    for file in [table, json] {
        let refusal = read_with(file.as_bytes(), &of(Amount::Cpu)).unwrap_err().to_string();
        assert!(refusal.contains(r#"cluster has the values ["east", "west"]"#), "{refusal}");
        let hints = Hints { labels: vec![("cluster".into(), "west".into())], ..of(Amount::Cpu) };
        assert_eq!(hinted(&file, hints)[0].samples[0].cpu, 2.0);
    }
}

#[test]
fn files_of_one_resource_each_are_joined() {
    let file = |resource, value| hinted(&format!("Time,db-0\n{START},{value}\n"), of(resource));
    assert_eq!(summary(&join(vec![file(Amount::Cpu, 2), file(Amount::Memory, 1 << 21)])), "statefulset/db 0:2/2");
}
