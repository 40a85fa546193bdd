//! The sizes that ordinary exports give, from the file to the report.

use serde_json::{Value, json};
use skerry_rightsize::example::START;
use skerry_rightsize::{HOUR, timestamp};
use tempfile::TempDir;

use super::{json, skerry, stdout};

const POD: &str = "shop-6b7c9d8f54-m4n8r";

/// A folder with the file `usage`, which has what `rows` writes for each hour of ten days.
fn export(head: &str, rows: impl Fn(jiff::Timestamp) -> String) -> TempDir {
    let rows: String = (0..240).map(|hour| rows(timestamp(START + hour * HOUR)) + "\n").collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("usage"), format!("{head}\n{rows}")).unwrap();
    folder
}

fn size(folder: &TempDir, flags: &str) -> Value {
    let report = json(skerry(folder, &format!("recommend --csv usage -o json{flags}")));
    let [row] = &report["containers"].as_array().unwrap()[..] else { panic!("{report}") };
    row["recommended"].clone()
}

#[test]
fn each_format_gives_the_same_size() {
    for folder in [
        export("Timestamp,Pod,CPU(cores),Memory(bytes)", |time| format!("{time},{POD},400m,200Mi")),
        export("", |time| format!("{time}\nNAME  CPU(cores)  MEMORY(bytes)\n{POD}  400m  200Mi")),
        export("app,time,cpu,memory", |time| format!("shop,{},0.4,2.097152E+08", time.strftime("%d/%m/%Y %H:%M"))),
    ] {
        assert_eq!(size(&folder, ""), json!({"cpu": 0.42, "memory": 210 << 20}));
    }
}

#[test]
fn a_file_of_one_resource_leaves_the_other_alone() {
    let answer = |time: jiff::Timestamp| {
        let result = json!([{"metric": {"pod": POD}, "values": [[time.as_second(), "0.4"]]}]);
        json!({"status": "success", "data": {"result": result}}).to_string()
    };
    let cpu = json!({"cpu": 0.42, "memory": null});
    assert_eq!(size(&export("app,time,cpu,memory", |time| format!("shop,{time},0.4,")), ""), cpu);
    assert_eq!(size(&export("", answer), " --resource cpu"), cpu);
    let panel = export(&format!("Time,{POD}"), |time| format!("{time},200 MiB"));
    assert_eq!(size(&panel, ""), json!({"cpu": null, "memory": 210 << 20}));
}

#[test]
fn replicas_are_sized_for_the_busiest() {
    let folder = export("time,workload,pod,cpu", |time| format!("{time},shop,a,3\n{time},shop,b,0.2"));
    assert_eq!(size(&folder, "")["cpu"], 3.15);
}

#[test]
fn a_files_limits_are_raised_where_the_requests_would_pass_them() {
    let head = "workload,time,cpu,memory,cpu_request,memory_request,cpu_limit,memory_limit";
    let folder = export(head, |time| format!("lab/deployment/shop/app,{time},400m,200Mi,50m,64Mi,410m,205Mi"));
    let script = stdout(skerry(&folder, "recommend --csv usage -o patches"));
    let patch: Value = serde_json::from_str(script.lines().last().unwrap().split('\'').nth(1).unwrap()).unwrap();
    let resources = patch["spec"]["template"]["spec"]["containers"][0]["resources"].clone();
    let sizes: skerry_api::amounts::Allocation = serde_json::from_value(resources).unwrap();
    assert_eq!((sizes.requests.cpu, sizes.limits.cpu), (Some(420), Some(800)));
    assert!(sizes.requests.memory > Some(205 << 20) && sizes.limits.memory > sizes.requests.memory, "{script}");
}
