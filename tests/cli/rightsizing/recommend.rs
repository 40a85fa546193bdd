//! `skerry recommend` on generated data and CSV files.

use skerry_rightsize::example::Shape;

use super::{assert_fails, json, skerry, stdout, trace};

#[test]
fn the_example_shows_sizes_savings_and_reasons() {
    insta::assert_snapshot!(stdout(skerry(".", "recommend --example")));
}

#[test]
fn patches_raise_a_limit_that_is_in_the_way_and_leave_what_an_hpa_scales_on() {
    insta::assert_snapshot!(stdout(skerry(".", "recommend --example -o patches")));
}

#[test]
fn csv_has_a_row_for_each_container() {
    insta::assert_snapshot!(stdout(skerry(".", "recommend --example -o csv -n shop")));
}

#[test]
fn json_says_that_it_is_generated_and_costs_follow_the_prices() {
    let report = json(skerry(".", "recommend --example -o json -n data --cpu-price 1 --memory-price 0"));
    assert_eq!(report["generated"], true);
    // Four cores once and half a core twice, for 730 hours.
    assert_eq!(report["monthlyCost"]["present"], 3650.0);
    assert_eq!(report["namespaces"][0]["monthlyCost"], report["monthlyCost"]);
    assert_eq!(report["workloads"][1]["name"], "data/statefulset/db");
    let band = |edge: &str| report["containers"][1]["cpuForecast"]["week"][edge].as_f64().unwrap();
    assert!(band("low") < 0.7 && 0.7 < band("high") && (band("expected") - 0.7).abs() < 0.02);
}

#[test]
fn a_container_that_is_gone_is_neither_sized_nor_counted() {
    let days = |days: usize| Shape::Flat.samples(1.0, 500.0, 1).take(days * 288);
    let report = json(skerry(trace([("gone", days(2)), ("here", days(5))]), "recommend --csv trace.csv -o json"));
    assert_eq!(report["containers"][0]["status"], "stale");
    assert_eq!(report["monthlyCost"], report["containers"][1]["monthlyCost"]);
}

#[test]
fn a_file_for_each_resource_gives_one_row_and_the_flags_adjust_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, value) in [("a.csv", "0.001"), ("b.csv", "1048576000")] {
        let rows: String = (0..25).map(|hour| format!("{},{value}\n", 1_736_121_600 + hour * 3600)).collect();
        std::fs::write(folder.path().join(name), format!("Time,db-0\n{rows}")).unwrap();
    }
    let files = "recommend --csv a.csv --resource cpu --csv b.csv --resource memory -o json";
    let size = |flags: &str| json(skerry(&folder, &format!("{files}{flags}")))["containers"][0]["recommended"].take();
    let tuned = size(" --min-cpu 70m --memory-headroom 100%");
    assert_eq!(
        (tuned["cpu"].as_f64(), tuned["memory"].as_u64()),
        (Some(0.07), size("")["memory"].as_u64().map(|it| 2 * it))
    );
    let alone = json(skerry(&folder, "recommend --csv b.csv --resource memory -o json"));
    assert!(alone["containers"][0]["recommended"]["cpu"].is_null(), "{alone}");
    assert_fails(skerry(&folder, "recommend --csv a.csv"), 1, "add --resource cpu or --resource memory");
}

#[test]
fn names_stay_text_in_every_output() {
    let names = ["=1+1", "shop/deployment/a'$(id)/app", "\"two\nlines\x1b[2J\""];
    let folder = trace(names.map(|name| (name, Shape::Flat.samples(1.0, 500.0, 1).take(288))));
    assert!(stdout(skerry(&folder, "recommend --csv trace.csv -o csv")).contains(",'=1+1,"));
    assert!(!stdout(skerry(&folder, "recommend --csv trace.csv")).contains('\x1b'));
    let patches = skerry(&folder, "recommend --csv trace.csv -o patches");
    assert!(String::from_utf8_lossy(&patches.stdout).lines().all(|line| line.starts_with('#')));
    assert_fails(patches, 1, "nothing to patch");
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.csv"), "workload,timestamp,cpu,memory\nweb,0,lots,1Gi\n").unwrap();
    for (arguments, code, message) in [
        ("recommend --csv bad.csv", 1, "cannot read bad.csv: line 2: cpu \"lots\" is not a number"),
        ("recommend --csv absent.csv", 1, "cannot read absent.csv: No such file"),
        ("recommend --example -n nowhere", 1, "no container is in namespace nowhere"),
        ("recommend --prometheus localhost:9090", 1, "not a URL such as http://localhost:9090"),
        ("recommend --example --min-memory 64", 2, "such as 64Mi"),
        ("recommend", 2, "--example"),
        ("recommend --example --days 3", 2, "cannot be used with"),
        ("recommend --example --cpu-price NaN", 2, "expected a number"),
    ] {
        assert_fails(skerry(&folder, arguments), code, message);
    }
}
