//! What `skerry power` prints.

mod overview;
mod reconcile;

pub use overview::Overview;
pub use reconcile::Reconcile;

fn simulated(simulated: bool) -> &'static str {
    if simulated { " (simulated)" } else { "" }
}

fn role(role: skerry_power::Role) -> String {
    format!("{role:?}").to_lowercase()
}

fn or_dash(text: Option<impl ToString>) -> String {
    text.map_or_else(|| "-".into(), |text| text.to_string())
}
