//! How long `skerry status` and the dashboard take to answer for a large fleet, beside a plain listing of its objects.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use http::Method;
use serde_json::Value;
use skerry_simulation::objects;
use tokio::runtime::Runtime;

use crate::{load_average, stored};

const RUNS: usize = 5;
const KINDS: [&str; 3] =
    ["/apis/skerry.dev/v1/hosts", "/apis/skerry.dev/v1/clusters", "/apis/mlsysops.eu/v1/mlsysopsdatacenters"];
/// Each with something that it must say. The pages that look inside a cluster need a real one.
const PAGES: [(&str, &str); 10] = [
    ("/", "site-0-host-0"),
    ("/?q=not+ready", "Unreachable"),
    ("/hosts", "site-0-host-0"),
    ("/hosts?page=9999", "Previous</a>"),
    ("/hosts?q=site-1-host-7", "1 of "),
    ("/clusters", "site-0-0"),
    ("/clusters/default/site-0-0", "site-0-host-"),
    ("/slices", "no slices"),
    ("/apps", "no apps"),
    ("/bundles", "no bundles"),
];

fn time(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn median(mut work: impl FnMut()) -> Duration {
    let mut times = Vec::from_iter((0..RUNS).map(|_| time(&mut work)));
    times.sort();
    times[RUNS / 2]
}

/// Gives the times of the slower form of `status`, and of the slowest page.
pub fn measure(sites: usize) -> [Duration; 2] {
    let (test, runtime) = (stored::fleet(sites), Runtime::new().unwrap());
    let client = runtime.block_on(skerry_simulation::client(&test.management().kubeconfig_path()));
    let mut bytes = 0;
    let plain = median(|| {
        let lists = try_join_all(KINDS.map(|path| objects::send(&client, Method::GET, path, "")));
        bytes = runtime.block_on(lists).unwrap().iter().map(String::len).sum::<usize>();
    });
    println!(
        "A plain listing of their {} MiB, unparsed, takes {plain:.2?}, at a load of {}",
        bytes >> 20,
        load_average()
    );
    let report = |what: &str, took: Duration| {
        println!("  {took:>9.1?}  {:>5.2} times the listing: {what}", took.div_duration_f64(plain));
        took
    };

    let last = format!("site-{}-host-9", sites - 1);
    let status = ["status", "status -o json"].map(|line| {
        let arguments = Vec::from_iter(line.split(' '));
        report(&format!("skerry {line}"), median(|| assert!(test.run(&arguments).contains(&last))))
    });

    let up: Value = test.run(&["up", "-o", "json"]).parse().unwrap();
    let fetch = |(path, says): (&str, &str)| {
        let (code, page) = test.curl(&format!("{}{path}", up["dashboardUrl"].as_str().unwrap()), &[]);
        assert!(code == 200 && page.contains(says), "{path}: {page}");
    };
    let first = report("the dashboard's first page, for which it lists the fleet", time(|| fetch(PAGES[0])));
    let pages = PAGES.map(|page| report(page.0, median(|| fetch(page))));
    [status[0].max(status[1]), pages.into_iter().fold(first, Duration::max)]
}
