//! Reads an app's goals from Prometheus.

use std::time::Duration;

use jiff::Timestamp;
use skerry_api::keys::annotation;
use skerry_apps::Design;
use skerry_apps::goals::{self, Reading};
use skerry_reconcile::Verdict;
use skerry_rightsize::prometheus::{self, Client, Connection};

pub const CONDITION: &str = "GoalsMet";
/// For all of an app's goals together. A slow server must not hold up a move.
const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Measured<'a> {
    pub readings: Vec<Reading<'a>>,
    failure: Option<String>,
}

/// In each of the named clusters.
pub async fn measure<'a>(design: &'a Design, clusters: Vec<&'a str>, now: Timestamp) -> Measured<'a> {
    let Some(url) = design.prometheus.clone() else { return Measured::default() };
    let mut readings = vec![];
    clusters.into_iter().for_each(|cluster| readings.extend(goals::of(design, cluster)));
    let ask = async {
        let client = Client::new(Connection { url, ..Default::default() })?;
        for reading in &mut readings {
            reading.value = prometheus::value(&client, &reading.query(design), now).await?;
        }
        Ok::<_, prometheus::Error>(())
    };
    let failure = match tokio::time::timeout(DEADLINE, ask).await {
        Ok(asked) => asked.err().map(|error| error.to_string()),
        Err(_) => Some(format!("Prometheus did not answer within {} s", DEADLINE.as_secs())),
    };
    Measured { readings, failure }
}

impl Measured<'_> {
    /// `None` if there is no goal to measure.
    pub fn verdict(&self, design: &Design) -> Option<Verdict> {
        let list = |met: Option<bool>| {
            let chosen = self.readings.iter().filter(|reading| reading.is_met() == met).map(Reading::status);
            Vec::from_iter(chosen.map(|it| format!("{} of {} in {}", it.goal, it.component, it.cluster))).join(", ")
        };
        self.readings.first()?;
        Some(match (&self.failure, goals::satisfaction(design, &self.readings)) {
            (Some(failure), _) => Verdict::failing("NotMeasured", format!("{}: {failure}", annotation::PROMETHEUS)),
            (None, None) if list(None).is_empty() => Verdict::failing("NotMeasured", "no goal has any weight"),
            (None, None) => Verdict::progressing("NotMeasured", format!("Prometheus has no value for {}", list(None))),
            (None, Some((share, true))) => Verdict::ready(format!("the weighted share of met goals is {share}")),
            (None, Some((share, false))) => {
                let message = format!("the weighted share of met goals is {share}; missed: {}", list(Some(false)));
                Verdict::failing("GoalsMissed", message)
            }
        })
    }
}
