//! The dashboard and the optimizer's frontend, in Chromium.

mod browser;
mod identity;
mod stopped;

use std::collections::BTreeMap;

use browser::{Browser, ENTER};
use serde_json::{Value, json};
use skerry_local::SYSFS_MOUNT;

use crate::harness::{Fleet, eventually, workload_cluster};
use crate::rightsizing::rig::{HOUR, NODE_PORT, Rig, now, recommendation};
use crate::slice::request;

/// Would leave an attribute, and become an element.
const MARKUP: &str = r#""'><b data-markup>&amp;</b>"#;
const CLUSTER: &str = "/clusters/skerry-system/shared";
const WORKLOAD: &str = "/workloads/shown/deployment-web";

fn site(name: &str, id: &str, layer: &str, location: [f64; 2], nodes: &[&str]) -> Value {
    json!({
        "apiVersion": "mlsysops.eu/v1", "kind": "MLSysOpsDatacenter", "metadata": {"name": name},
        "datacenter_id": id, "cluster_id": "none", "continuum": layer, "locality": id, "location": location, "nodes": nodes,
    })
}

/// Gives the Deployment `web` a size, from eight days that are busy by day. Returns a token that may read it.
fn size_a_workload(rig: &Rig) -> String {
    rig.deploy("web", json!({"resources": {"requests": {"cpu": "200m", "memory": "256Mi"}}}));
    rig.install(json!({}));
    let sample = |ago: u32| {
        let time = now() - ago * HOUR;
        json!({"time": time, "cpu": if time / HOUR % 24 < 12 { 0.02 } else { 0.08 }, "memory": (40 + ago % 5) << 20})
    };
    let web = json!({"path": "shown/deployment/web/app", "samples": Vec::from_iter((1..=192).map(sample))});
    let import = json!({"source": format!("generated {MARKUP}"), "containers": [web]}).to_string();
    assert_eq!(rig.call(&rig.token("cluster-admin", true), "/api/v1/history", Some(&import)).0, 200);
    rig.wait_for(&recommendation("web"), "/status/monthlyCost/present", ".");
    rig.token("view", false)
}

/// Follows every link but those to other tests' workloads, and gives each page's text by its path.
fn walk(browser: &Browser, origin: &str, name: &str) -> BTreeMap<String, String> {
    let (mut pages, mut queue) = (BTreeMap::new(), vec!["/".to_owned()]);
    while let Some(path) = queue.pop() {
        let is_foreign = path.contains("/workloads/") && !path.ends_with(WORKLOAD);
        if !pages.contains_key(&path) && !is_foreign && path != "/openapi.json" {
            browser.open(&format!("{origin}{path}"));
            browser.inspect(&format!("{name}{path}"));
            queue.extend(browser.links());
            pages.insert(path, browser.text());
        }
    }
    pages
}

#[track_caller]
fn assert_says(page: &str, texts: &[&str]) {
    for text in texts {
        assert!(page.contains(text), "{text:?} is not in:\n{page}");
    }
}

#[test]
fn every_page_shows_a_live_fleet_by_keyboard_narrow_and_dark_with_names_as_text() {
    let rig = Rig::new("shown");
    let test = &rig.fleet.test;
    let origin = serde_json::from_str::<Value>(&test.run(&["up", "-o", "json"])).unwrap()["dashboardUrl"].clone();
    let origin = origin.as_str().unwrap();
    let zone = format!("{SYSFS_MOUNT}/class/powercap/intel-rapl:0");
    let metered = |script: String| test.on_host(Fleet::CONTROL_PLANE, &script);
    metered(format!(
        "mkdir -p {zone}; cd {zone}; echo package-0 >name; echo 262143328850 >max_energy_range_uj; echo 0 >energy_uj
        systemctl restart skerry-agent"
    ));
    let reader = size_a_workload(&rig);
    let browser = Browser::start(test);

    // What is applied appears on a page that is open, and the focus stays where it was.
    browser.open(origin);
    browser.tab_to("nav a[href='/clusters']");
    test.apply(&site("shown-a", MARKUP, "far_edge", [22.94, 39.36], &[MARKUP]));
    test.apply(&site("shown-b", "delft", "cloud", [4.36, 52.01], &[]));
    let too_large = json!({"name": MARKUP, "infrastructure": {"nodes": {"count": 9}}});
    test.apply(&request("SliceRequest", "default", "shown", too_large));
    test.apply(&workload_cluster(
        "shown-bad",
        json!({"nodePools": [{"name": "a", "nodeCount": 1, "labels": {"a": MARKUP}}]}),
    ));
    let waiting = test.wait_for("slicerequest/shown", "WaitingForHosts").replace('`', "");
    for text in ["Far edge", "delft", &waiting, "nodePools[0]"] {
        browser.wait_for(text);
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('.map .far_edge, .map .cloud').length >= 2"), true);
    assert_eq!(browser.evaluate("document.querySelector('.map use').getBBox().width > 359"), true);
    for next in [format!("a[href='{CLUSTER}']"), format!("a[href='{CLUSTER}/nodes']")] {
        browser.press(ENTER);
        eventually("the link is followed", || {
            browser.evaluate(&format!("document.querySelector({})", json!(next))).as_object().map(drop).ok_or(())
        });
        browser.tab_to(&next);
    }
    browser.press(ENTER);
    let mut joules = 0;
    eventually("energy is shown", || {
        joules += 100;
        metered(format!("cd {zone}; echo {joules}000000 >next; mv next energy_uj"));
        Some(browser.text()).filter(|text| !text.contains("since the agent started")).map_or(Ok(()), Err)
    });

    let pages = walk(&browser, origin, "fleet");
    let in_cluster = |end: &str| &pages[&format!("{CLUSTER}{end}")];
    let saving = rig.get(&recommendation("web"))["status"]["monthlyCost"].clone();
    let saving = format!("{:.2}", saving["template"].as_f64().unwrap() - saving["steady"].as_f64().unwrap());
    assert_says(&pages["/"], &[MARKUP, "Cloud", Fleet::PINNED]);
    assert_says(&pages["/hosts"], &[Fleet::GENERAL, &test.address_of(Fleet::GENERAL).to_string(), "sandbox"]);
    assert_says(&pages["/clusters"], &["3 of 3", "shown-bad", "<b data-markup>"]);
    assert_says(&pages["/slices"], &[MARKUP, &waiting]);
    assert_says(in_cluster(""), &["3 of 3", "control-plane", Fleet::PINNED]);
    assert_says(in_cluster("/nodes"), &["simulated CPUs", "intel_pstate", "simulated counter", " W ", "Not measured"]);
    assert_says(
        in_cluster("/workloads"),
        &["200m →", "256Mi →", &format!("{saving} USD"), "generated history", "coredns"],
    );
    let sized = [
        "Size for a manifest",
        "Size for this hour",
        "kubectl patch deployment web",
        "200m",
        "256Mi",
        "up to 80m",
        &saving,
        "generated history",
        MARKUP,
    ];
    assert_says(in_cluster(WORKLOAD), &sized);
    browser.open(&format!("{origin}{CLUSTER}{WORKLOAD}"));
    let drawn = "[...document.querySelectorAll('.plot path')].filter(it => it.getBBox().width > 25).length";
    assert_eq!(browser.evaluate(drawn), 8, "use, band, forecast and the size for a manifest, of CPU and of memory");

    let frontend = format!("http://{}:{NODE_PORT}", rig.node_address());
    browser.open(&frontend);
    browser.inspect("optimizer-sign-in");
    browser.sign_in(&reader);
    browser.wait_for("Deployment in shown");
    let pages = walk(&browser, &frontend, "optimizer");
    assert!(!pages["/"].contains("coredns"), "{}", pages["/"]);
    assert_says(&pages[WORKLOAD], &sized);
    let statuses = ["", &reader].map(|token| rig.call(token, "/workloads/kube-system/deployment-coredns", None).0);
    assert_eq!(statuses, [401, 403]);

    metered(format!("rm -r {SYSFS_MOUNT}/class; systemctl restart skerry-agent"));
    test.kubectl(&[
        "delete",
        "mlsdatacenter/shown-a",
        "mlsdatacenter/shown-b",
        "slr/shown",
        "workloadcluster/shown-bad",
    ]);
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn a_resized_workload_shows_its_saving_and_its_command_and_keeps_them_without_the_optimizer() {
    let rig = Rig::new("resized");
    let test = &rig.fleet.test;
    let up = serde_json::from_str::<Value>(&test.run(&["up", "-o", "json"])).unwrap();
    let list = format!("{}{CLUSTER}/workloads", up["dashboardUrl"].as_str().unwrap());
    let page = format!("{list}/resized/deployment-web");
    rig.deploy("web", json!({"resources": {"requests": {"cpu": "300m", "memory": "512Mi"}}}));
    rig.scaler("resized", "all", json!({}));
    rig.install(json!({"enableExecution": true}));
    // It is busy by day, and this is the middle of its night.
    let load = |ago: u32| 0.05 - 0.035 * (ago as f32 * std::f32::consts::TAU / 24.0).cos();
    let sample = |ago: u32| json!({"time": now() - ago * HOUR, "cpu": load(ago), "memory": (150 + ago % 24) << 20});
    let web = json!({"path": "resized/deployment/web/app", "samples": Vec::from_iter((1..=192).map(sample))});
    let import = json!({"source": "generated samples", "containers": [web]}).to_string();
    assert_eq!(rig.call(&rig.token("cluster-admin", true), "/api/v1/history", Some(&import)).0, 200);
    rig.wait_for_sizes("web", 1, |size| size.requests.cpu < Some(80));
    let status = eventually("the recommendation has the pod's new size", || {
        let status = rig.get(&recommendation("web"))["status"].take();
        let container = &status["containers"][0];
        if container["requests"] == container["nextHour"] { Ok(status) } else { Err(status) }
    });
    let cost = |part: &str| status["monthlyCost"][part].as_f64().unwrap();
    let size = |part: &str| status["containers"][0][part]["cpu"].as_str().unwrap();
    let saving = format!("{:.2}", cost("template") - cost("steady"));
    assert!(cost("template") > 2.0 * cost("steady") && size("steady") != size("nextHour"), "{status}");

    let browser = Browser::start(test);
    let look = |name: &str, says: &str| {
        for (url, end) in [(&list, "list"), (&page, "workload")] {
            browser.open(url);
            browser.wait_for(says);
            browser.inspect(&format!("{name}-{end}"));
            assert_says(&browser.text(), &[&saving, "300m", size("steady"), size("nextHour")]);
        }
    };
    look("resized", "Saving against the template");
    rig.apply_service(json!({"enableExecution": true, "alamedaAi": {"replicas": 0}}));
    look("without-optimizer", "The cluster answers, but its optimizer does not");

    let command = browser.evaluate("document.querySelector('pre').textContent");
    let words: Vec<_> = command.as_str().unwrap().split(' ').map(|word| word.trim_matches('\'')).collect();
    assert_eq!(words[0], "skerry");
    test.run(&words[1..]);
    assert_eq!(
        rig.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"],
        size("steady")
    );
}
