//! Recommendations as tables, and as JSON.

use std::fmt::Display;

use skerry_rightsize::cost::{Cost, Prices};
use skerry_rightsize::recommend::{Confidence, Recommendation, Report};

#[derive(serde::Serialize)]
pub struct Json<'a> {
    /// Whether the history was generated, not measured.
    pub generated: bool,
    #[serde(flatten)]
    pub report: &'a Report,
}

pub fn table(report: &Report, generated: bool) -> String {
    let source = if generated { "Generated example history" } else { "History" };
    let columns = ["CONTAINER", "CPU", "MEMORY", "SAFE LIMITS", "SAVING", "CONFIDENCE", "WHY"];
    let sizes = super::table(columns, report.containers.iter().map(size_row));
    let namespaces = report.namespaces.iter().map(|namespace| cost_row(&namespace.name, namespace.monthly_cost));
    let total = report.monthly_cost;
    let unknown = total.present.zip(total.saving).map(|(present, saving)| total.recommended - (present - saving));
    let unknown =
        unknown.filter(|cost| *cost >= 0.005).map(|cost| cost_row("(requests unknown)", Cost::new(None, cost)));
    let costs = super::table(
        ["NAMESPACE", "PRESENT", "RECOMMENDED", "SAVING"],
        namespaces.chain([cost_row("(all)", total)]).chain(unknown),
    );
    let Prices { core_hour, gib_hour } = report.prices;
    let mut text = format!(
        "{source} up to {}. Requests are for each replica, to set and leave.\n\n{sizes}\n\n{costs}\n\n\
         Costs are for a month, at {core_hour} a core-hour and {gib_hour} a GiB-hour.",
        report.at
    );
    if report.containers.iter().all(|it| !it.present.is_complete && it.present.requests.reserved().is_none()) {
        text += "\nSavings need the present requests: from --live, kube-state-metrics, or columns cpu_request and \
                 memory_request.";
    }
    text
}

fn size_row(container: &Recommendation) -> [String; 7] {
    let (present, sizing) = (container.present.requests, container.sizing());
    let limits = sizing.map(|sizing| sizing.recommended_limits).unwrap_or_default();
    let confidence = sizing.map_or("-", |sizing| match sizing.confidence {
        Confidence::Low => "low",
        Confidence::Medium => "medium",
        Confidence::High => "high",
    });
    [
        printable(&container.id.to_string()),
        change(present.cpu, sizing.and_then(|sizing| sizing.recommended.cpu)),
        change(present.memory, sizing.and_then(|sizing| sizing.recommended.memory)),
        sizing.map_or("-".into(), |_| format!("{}, {}", change(None, limits.cpu), change(None, limits.memory))),
        money(sizing.and_then(|sizing| sizing.monthly_cost.saving)),
        confidence.into(),
        printable(&container.reason),
    ]
}

/// Where some requests are known, only those containers count, so that the row adds up.
fn cost_row(name: &str, cost: Cost) -> [String; 4] {
    let recommended = cost.present.zip(cost.saving).map_or(cost.recommended, |(present, saving)| present - saving);
    [printable(name), money(cost.present), money(Some(recommended)), money(cost.saving)]
}

fn change<T: Display>(present: Option<T>, recommended: Option<T>) -> String {
    let recommended = recommended.map_or("?".into(), |size| size.to_string());
    present.map(|present| format!("{present} → ")).unwrap_or_default() + &recommended
}

fn money(amount: Option<f64>) -> String {
    amount.map_or("-".into(), |amount| format!("{amount:.2}"))
}

/// A name from a file must not drive the terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}
