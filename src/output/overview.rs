//! The tables of `skerry status`.

use std::mem::take;

use skerry_api::condition::Phase;
use skerry_api::wording::count;
use skerry_view::{Entry, Overview, SliceDetails};

use super::{delivered, printable, sleep, table};

pub fn render(overview: &Overview) -> String {
    let or_dash = |text: &Option<String>| text.clone().unwrap_or_else(|| "-".into());
    let mut report = Report::default();
    report.section(["SITE", "LAYER", "MEMBERS", "FREE", "STATE"], &overview.sites, |entry| {
        let site = &entry.details;
        let state = match site.not_ready {
            0 => state(entry),
            hosts => format!("{}, with {} not ready", state(entry), count(hosts, "host")),
        };
        [printable(&site.id), site.layer.as_str().into(), site.members.to_string(), site.free.to_string(), state]
    });
    report.section(["HOST", "ADDRESS", "SITE", "CLUSTER", "POOL", "STATE"], &overview.hosts, |entry| {
        let host = &entry.details;
        let notes = [
            host.sandbox.then(|| "sandbox".into()),
            host.runs_vms.then(|| "hypervisor".into()),
            host.hypervisor.as_ref().map(|on| format!("VM on {on}")),
        ];
        let notes = String::from_iter(notes.iter().flatten().map(|note| format!(" ({note})")));
        let address = printable(&(host.address.clone() + &notes));
        [entry.title(), address, or_dash(&host.site), or_dash(&host.cluster), or_dash(&host.pool), state(entry)]
    });
    report.section(["CLUSTER", "VERSION", "HOSTS", "ENDPOINT", "STATE"], &overview.clusters, |entry| {
        let cluster = &entry.details;
        let dormant = cluster.dormant_hosts().map(|hosts| format!(" (+{hosts})")).unwrap_or_default();
        let hosts = format!("{}/{}{dormant}", cluster.ready_hosts, cluster.awake_hosts());
        [entry.title(), or_dash(&cluster.version), hosts, or_dash(&cluster.endpoint), state(entry)]
    });
    report.section(["ATTACHED CLUSTER", "VERSION", "NODES", "ENDPOINT", "STATE"], &overview.attached, |entry| {
        let cluster = &entry.details;
        let [version, endpoint] = [&cluster.version, &cluster.endpoint].map(|text| printable(&or_dash(text)));
        [entry.title(), version, format!("{}/{}", cluster.ready_nodes, cluster.nodes), endpoint, state(entry)]
    });
    report.section(["SLICE", "CLUSTERS", "USER", "ENDS", "STATE"], &overview.slices, |entry| {
        let slice = &entry.details;
        let user = printable(&or_dash(&slice.user));
        [entry.title(), slice.clusters.len().to_string(), user, or_dash(&slice.lease_end), state(entry)]
    });
    report.list("Access to slices:", overview.slices.iter().flat_map(access).collect());
    report.explained(["BUNDLE", "HEALTHY", "HEALTHY ON", "STATE"], &overview.bundles, delivered::rollout, |entry| {
        let (bundle, clusters) = (&entry.details, printable(&delivered::healthy_clusters(&entry.details)));
        [entry.title(), format!("{}/{}", bundle.healthy, bundle.matched), clusters, state(entry)]
    });
    report.explained(["APP", "CLUSTERS", "STATE"], &overview.apps, delivered::rejections, |entry| {
        [entry.title(), printable(&delivered::clusters(&entry.details)), state(entry)]
    });
    let placed = overview.apps.iter().flat_map(delivered::placement);
    report.list("Placement:", Vec::from_iter(placed.map(|line| format!("  {}", printable(&line)))));
    report.tables.extend(sleep::of_fleet(overview));
    report.finish()
}

/// Each host's address, with the command that logs in if there is one, and the commands that fetch kubeconfigs.
fn access(slice: &Entry<SliceDetails>) -> Vec<String> {
    let (access, mut lines) = (&slice.details.access, vec![]);
    for cluster in &slice.details.clusters {
        let hosts = cluster.hosts.iter();
        lines.extend(hosts.map(|it| format!("host {}: {}", it.name, access.ssh.get(&it.name).unwrap_or(&it.address))));
        lines.extend(access.kubeconfig.get(&cluster.cluster).map(|it| format!("cluster {}: {it}", cluster.cluster)));
    }
    lines.extend(access.note.iter().map(|note| format!("note: {note}")));
    let heading = (!lines.is_empty()).then(|| format!("  slice {}:", slice.title()));
    heading.into_iter().chain(lines.iter().map(|line| format!("    {}", printable(line)))).collect()
}

fn state<D>(entry: &Entry<D>) -> String {
    match entry.standing.phase {
        _ if entry.paused => "Paused".into(),
        Phase::Stalled if !entry.standing.has_ended() => format!("Stalled ({})", entry.standing.reason),
        _ => entry.standing.reason.clone(),
    }
}

#[derive(Default)]
struct Report {
    tables: Vec<String>,
    not_ready: Vec<String>,
    ignored: Vec<String>,
}

impl Report {
    fn section<D, const N: usize>(
        &mut self,
        header: [&str; N],
        entries: &[Entry<D>],
        row: impl Fn(&Entry<D>) -> [String; N],
    ) {
        self.explained(header, entries, |_| vec![], row);
    }

    /// `causes` gives the lines that follow the message of an entry that is not ready.
    fn explained<D, const N: usize>(
        &mut self,
        header: [&str; N],
        entries: &[Entry<D>],
        causes: fn(&D) -> Vec<String>,
        row: impl Fn(&Entry<D>) -> [String; N],
    ) {
        if !entries.is_empty() {
            self.tables.push(table(header, entries.iter().map(row)));
        }
        for entry in entries {
            let note = |text: &str| format!("  {} {}: {}", header[0].to_lowercase(), entry.title(), printable(text));
            if entry.needs_attention() {
                let since = entry.since.map(|since| format!(" (since {since:.0})")).unwrap_or_default();
                self.not_ready.push(note(&entry.standing.message) + &since);
                self.not_ready.extend(causes(&entry.details).iter().map(|line| format!("    {}", printable(line))));
            }
            self.ignored.extend(entry.fields_ignored.as_deref().map(note));
        }
    }

    fn list(&mut self, heading: &str, lines: Vec<String>) {
        self.tables.extend((!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n"))));
    }

    fn finish(mut self) -> String {
        if self.tables.is_empty() {
            return "Nothing is here yet. Register a machine with `skerry host add`, or try `sudo skerry demo`.".into();
        }
        let (not_ready, ignored) = (take(&mut self.not_ready), take(&mut self.ignored));
        self.list("Not ready:", not_ready);
        self.list("Fields without effect:", ignored);
        self.tables.join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::output::served::client;

    fn answers() -> Value {
        include_str!("../../crates/view/testdata/lent.json").parse().unwrap()
    }

    #[tokio::test]
    async fn a_lease_that_has_ended_is_no_fault() {
        let mut answers = answers();
        let condition = |type_, status| {
            let time = "2027-01-01T08:00:00Z";
            json!({"type": type_, "status": status, "reason": "Expired", "message": "", "lastTransitionTime": time})
        };
        answers["/apis/swn.uom.gr/v1/slicerequests"]["items"][1]["status"] =
            json!({"conditions": [condition("Ready", "False"), condition("Stalled", "True")]});
        let text = render(&Overview::read(&client(answers)).await.unwrap());
        assert!(text.contains("  Expired") && !text.contains("Stalled") && !text.contains("slice bob/"), "{text}");
    }

    #[tokio::test]
    async fn a_tenant_learns_the_address_of_each_host_and_how_to_get_in() {
        let slices = Overview::read(&client(answers())).await.unwrap().slices;
        insta::assert_snapshot!(Vec::from_iter(slices.iter().flat_map(access)).join("\n"), @r"
        slice ada/class:
          host down: ssh student@192.0.2.2
          host up: ssh -p 2222 student@192.0.2.1
          cluster class: (umask 077 && skerry kubeconfig class -n ada >class.kubeconfig)
        slice bob/locked:
          host other: 192.0.2.3
          note: the account guest has no SSH key or password, so nobody can log in; add a public key to `spec.credentials.sshKeys`
        ");
    }
}
