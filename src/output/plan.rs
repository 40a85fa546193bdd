//! The text of `skerry apply --dry-run`.

use skerry_api::names::spelling;
use skerry_api::skerry::{Application, Distribution, Phase, Scope};
use skerry_api::wording::count;
use skerry_operator::preview::{Action, ClusterPlan, Plan, PoolPlan, Severity, Step};

/// The lines under an object's title.
pub fn render(plan: &Plan) -> Vec<String> {
    let mut lines: Vec<_> = plan.refused.iter().map(|error| format!("refused: {error}")).collect();
    if !plan.members.is_empty() {
        lines.push(format!("labels {}", plan.members.join(", ")));
    }
    lines.extend(plan.host.iter().map(|host| format!("registers the Host {host}")));
    lines.extend(plan.start.iter().map(|start| format!("booked for {start}")));
    let from = if plan.start.is_some() { "its start" } else { "acceptance" };
    lines.extend(plan.lease.iter().map(|lease| format!("lease: {lease} from {from}")));
    lines.extend(plan.clusters.iter().flat_map(cluster));
    lines.extend(plan.waiting.iter().map(|why| format!("would wait: {why}")));
    lines.extend(plan.ignored.iter().map(|field| format!("no effect: {field}")));
    lines.iter().map(|line| format!("  {}", super::printable(line))).collect()
}

fn cluster(plan: &ClusterPlan) -> Vec<String> {
    let what = match plan.version.as_ref().zip(plan.ranges) {
        Some((version, ranges)) => {
            let packaged = plan.distribution.filter(|distribution| *distribution != Distribution::Vanilla);
            let by = packaged.map(|distribution| format!(" by {}", spelling(&distribution))).unwrap_or_default();
            format!("Kubernetes {version}{by}, pods {}, Services {}", ranges.pods(), ranges.services())
        }
        None => "plain machines".into(),
    };
    let mut lines = vec![format!("cluster {}: {what}", plan.name)];
    lines.extend(plan.pools.iter().map(pool));
    for (host, volumes) in plan.pools.iter().flat_map(|pool| &pool.held) {
        lines.push(format!("  {host} would stay, since it holds the volumes {volumes} (HoldsVolumes)"));
    }
    for (host, volumes) in plan.pools.iter().flat_map(|pool| &pool.erased) {
        lines.push(format!("  erases the volumes {volumes} on {host}"));
    }
    lines.extend(plan.steps.iter().filter_map(step));
    // Held volumes have their own line.
    let waits = plan.waits.iter().filter(|wait| wait.severity != Severity::Stall && wait.reason != "Allocating");
    lines.extend(waits.map(|wait| format!("  would wait: {}{}", about(wait.host.as_ref()), wait.message)));
    lines.extend(plan.accounts.iter().map(|name| format!("  account {name}")));
    lines.extend(plan.applications.iter().map(application));
    lines
}

fn about(host: Option<&String>) -> String {
    host.map(|host| format!("{host}: ")).unwrap_or_default()
}

/// Those that a cluster's users would notice.
fn step(Step { host, action, message }: &Step) -> Option<String> {
    let is_noticed = match action {
        Action::Enter { phase } => phase.is_cordoned() && *phase != Phase::Upgrading,
        Action::Preload { .. } | Action::Refresh | Action::Probe | Action::CheckControllers => false,
        Action::MarkLeaving | Action::FinishUpgrade => false,
        _ => true,
    };
    is_noticed.then(|| format!("  step: {}{message}", about(host.as_ref())))
}

fn application(entry: &Application) -> String {
    let details = [
        entry.version.as_ref().map(|version| format!(" {version}")),
        (entry.scope != Scope::Cluster).then(|| format!(" on {}", spelling(&entry.scope))),
        entry.wait_for_file.as_ref().map(|file| format!(", once {file} has come")),
        entry.share_file.as_ref().map(|file| format!(", and shares {file}")),
    ];
    let verb = if entry.skip { "skips" } else { "installs" };
    format!("  {verb} {}{}", entry.recipe(), String::from_iter(details.into_iter().flatten()))
}

fn pool(plan: &PoolPlan) -> String {
    let moves = [("keeps", &plan.keep), ("adds", &plan.add), ("removes", &plan.remove)];
    let moves = moves.into_iter().filter(|(_, hosts)| !hosts.is_empty());
    let moves: String = moves.map(|(verb, hosts)| format!("; {verb} {}", hosts.join(", "))).collect();
    format!("  {}: {}{moves}", plan.name, count(plan.count, "host"))
}
