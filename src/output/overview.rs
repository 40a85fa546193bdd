//! The tables of `skerry status`.

use std::mem::take;

use skerry_api::condition::Phase;
use skerry_view::{Entry, Overview};

use super::{delivered, printable, sleep, table};

pub fn render(overview: &Overview) -> String {
    let or_dash = |text: &Option<String>| text.clone().unwrap_or_else(|| "-".into());
    let mut report = Report::default();
    report.section(["SITE", "LAYER", "MEMBERS", "FREE", "STATE"], &overview.sites, |entry| {
        let site = &entry.details;
        [printable(&site.id), site.layer.as_str().into(), site.members.to_string(), site.free.to_string(), state(entry)]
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

fn state<D>(entry: &Entry<D>) -> String {
    match entry.standing.phase {
        _ if entry.paused => "Paused".into(),
        Phase::Stalled => format!("Stalled ({})", entry.standing.reason),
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
            if !entry.standing.is_ready() {
                self.not_ready.push(note(&entry.standing.message));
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
