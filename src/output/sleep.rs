//! What `skerry status` says of sleep: the fleet's sleeping hosts, and a built cluster's autoscaled pools.

use skerry_api::names;
use skerry_api::wording::count;
use skerry_view::autoscaling::{Autoscaling, Pool, PoolNode, Step};
use skerry_view::{Overview, sleep};

use super::{printable, table};

/// A day, in columns of half an hour.
const COLUMNS: i64 = 48;
const COLUMN_SECONDS: i64 = 1800;
/// The first stands for nothing at all, so that one host among many does not look like none.
const BARS: [char; 9] = ['.', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The paragraphs on the fleet, of which there are none until a host sleeps.
pub fn of_fleet(overview: &Overview) -> Vec<String> {
    let hosts =
        Vec::from_iter(overview.hosts.iter().filter_map(|host| {
            Some(printable(&format!("  host {} is {}", host.title(), host.details.sleep.as_ref()?)))
        }));
    let hosts = (!hosts.is_empty()).then(|| format!("Sleeping:\n{}", hosts.join("\n")));
    let saved = overview.savings.map(|savings| {
        let hint = match overview.clusters.iter().any(|cluster| cluster.details.autoscaled) {
            true => "\n`skerry status --cluster NAME` shows hosts on against demand, and why each node is needed.",
            false => "",
        };
        format!("Saved by sleep: {}{hint}", sleep::describe(&savings))
    });
    hosts.into_iter().chain(saved).collect()
}

pub fn of_cluster(autoscaling: &Autoscaling) -> String {
    let held_back = autoscaling.held_back.iter().map(|why| format!("No node is put to sleep for now: {why}"));
    let mut paragraphs = Vec::from_iter(held_back.map(|text| printable(&text)));
    for pool in &autoscaling.pools {
        let mut lines = vec![format!("Pool {}, at least {} awake:", pool.name, pool.min)];
        lines.extend(chart(pool, autoscaling.time.as_second()));
        lines.extend(
            pool.wanted.iter().map(|it| format!("It asks for {}: {}", count(it.hosts, "more host"), it.reason)),
        );
        paragraphs.push(Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n  "));
        if !pool.nodes.is_empty() {
            paragraphs.push(table(["NODE", "STATE", "NEEDED", "UNTIL", "WHY"], pool.nodes.iter().map(row)));
        }
    }
    let left_out = autoscaling.pools_left_out;
    paragraphs.extend((left_out > 0).then(|| format!("Not shown: {}.", count(left_out, "more pool"))));
    paragraphs.join("\n\n")
}

fn row(node: &PoolNode) -> [String; 5] {
    let needed = node.needed.map_or("-", |needed| if needed { "yes" } else { "no" });
    let kept_on = node.kept_on.as_ref().map(|why| format!(" (kept on: {why})")).unwrap_or_default();
    let why = format!("{}{kept_on}", node.reason.as_deref().unwrap_or("-"));
    let until = node.until.map_or("-".into(), |until| until.to_string());
    [printable(&node.name), names::spelling(&node.state), needed.into(), until, printable(&why)]
}

/// The peak of each half hour, in two rows on one scale. A column from before the record began is blank.
fn chart(pool: &Pool, now: i64) -> Vec<String> {
    let Some(last) = pool.history.last() else {
        let error = pool.history_error.as_ref().map(|why| format!("There is no chart: {why}"));
        return vec![error.unwrap_or("No demand has been recorded yet.".into())];
    };
    let peaks =
        |of: fn(&Step) -> Option<f64>| {
            Vec::from_iter((-COLUMNS..0).map(|column| now + column * COLUMN_SECONDS).map(|start| {
                pool.spans(start, start + COLUMN_SECONDS).filter_map(|(.., step)| of(step)).reduce(f64::max)
            }))
        };
    let (on, demand) = (peaks(|step| Some(step.hosts_on.into())), peaks(|step| step.demand_hosts));
    let peak = |row: &[Option<f64>]| row.iter().flatten().copied().fold(0.0, f64::max);
    let top = peak(&on).max(peak(&demand)).max(1.0);
    let bar = |hosts: f64| BARS[((hosts / top * 8.0).ceil() as usize).min(BARS.len() - 1)];
    let bars = |row: &[Option<f64>]| String::from_iter(row.iter().map(|hosts| hosts.map_or(' ', bar)));
    vec![
        format!("hosts on  {}  now {}, at most {}", bars(&on), last.hosts_on, peak(&on)),
        match last.demand_hosts {
            Some(hosts) => format!("demand    {}  now {hosts:.1}, at most {:.1}", bars(&demand), peak(&demand)),
            None => "demand    unknown, as is the size of its nodes".into(),
        },
        format!("          {:<1$}now", "24 h ago", COLUMNS as usize - "now".len()),
    ]
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::{Value, json};
    use skerry_view::inside::Inside;

    use super::*;
    use crate::output::overview;
    use crate::output::served::client;

    /// An API server's answers, by path.
    fn answers() -> Value {
        serde_json::from_str(include_str!("../../crates/view/testdata/sleeping.json")).unwrap()
    }

    fn now() -> Timestamp {
        "2027-01-01T03:00:00Z".parse().unwrap()
    }

    #[tokio::test]
    async fn only_a_host_that_has_failed_to_wake_is_not_ready() {
        let fleet = Overview::read_at(&client(answers()), now()).await.unwrap();
        insta::assert_snapshot!(overview::render(&fleet), @r"
        SITE   LAYER   MEMBERS   FREE   STATE
        lab    edge    5         2      Ready, with 1 host not ready

        HOST    ADDRESS     SITE   CLUSTER   POOL   STATE
        a       192.0.2.1   lab    edge      main   Ready
        b       192.0.2.2   lab    edge      main   Asleep
        c       192.0.2.3   lab    edge      main   Waking
        spare   192.0.2.4   lab    -         -      Asleep
        stuck   192.0.2.5   lab    -         -      Stalled (WakeFailed)

        CLUSTER   VERSION   HOSTS                       ENDPOINT   STATE
        edge      1.34.3    1/1 (+1 asleep, 1 waking)   -          Ready

        Sleeping:
          host b is asleep until 2027-01-01T06:30:00Z: its pods fit on other nodes
          host c is waking
          host spare is asleep until it is needed: no cluster has claimed it

        Saved by sleep: 12.00 host-hours, 180.0 Wh measured by BMC, 500.0 Wh estimated from idleWatts
        `skerry status --cluster NAME` shows hosts on against demand, and why each node is needed.

        Not ready:
          host stuck: it has not answered since it was switched on (since 2027-01-01T01:00:00Z)
        ");
        let savings = json!({"hostHours": 12.0, "measuredWattHours": 180.0, "estimatedWattHours": 500.0});
        assert_eq!(json!(fleet)["savings"], savings);
    }

    #[tokio::test]
    async fn a_fleet_that_has_never_slept_has_no_word_of_it() {
        let mut answers = answers();
        answers["/apis/skerry.dev/v1/hosts"]["items"].as_array_mut().unwrap().truncate(1);
        let cluster = &mut answers["/apis/skerry.dev/v1/clusters"]["items"][0];
        cluster["status"]["hosts"].as_array_mut().unwrap().truncate(1);
        cluster["spec"]["pools"] = json!([{"name": "main", "count": 1}]);
        let fleet = Overview::read_at(&client(answers), now()).await.unwrap();
        let output = format!("{} {}", overview::render(&fleet), json!(fleet)).to_lowercase();
        assert!(["sleep", "waking", "sav", "autoscal"].iter().all(|word| !output.contains(word)), "{output}");
    }

    #[tokio::test]
    async fn each_pool_has_its_own_chart_and_the_reason_for_each_node() {
        let autoscaling = Inside(client(answers())).autoscaling(now()).await.unwrap().unwrap();
        insta::assert_snapshot!(of_cluster(&autoscaling), @r"
        No node is put to sleep for now: the forecasts are stale

        Pool main, at least 1 awake:
          hosts on      ▃▃▃▆▆▆▆████████████████████▆▆▆▆▆▆▆▆▃▃▃▃▃▃▃▃▃  now 1, at most 3
          demand        ▂▂▂▂▄▄▄▅▅▇▇▇▇▇▇▇▇▇▇▆▆▆▆▆▆▄▄▄▄▄▄▄▄▂▂▂▂▂▂▂▂▂▂▂  now 0.4, at most 2.6
                    24 h ago                                     now

        NODE   STATE    NEEDED   UNTIL                  WHY
        a      Awake    yes      -                      the pod <b> [2Jshop/db opts out (kept on: it has a local volume)
        b      Asleep   no       2027-01-01T06:30:00Z   its pods fit on other nodes
        c      Waking   yes      -                      a pod is pending

        Pool gpu, at least 0 awake:
          There is no chart: the demand history cannot be read: EOF while parsing an object at line 1 column 1
          It asks for 1 more host: a pod is pending
        ");
    }
}
