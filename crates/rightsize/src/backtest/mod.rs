//! Replays a history hour by hour, and scores the sizes against what was then used.

mod accuracy;
pub mod chart;
mod peers;
mod score;

use std::io;

use rayon::prelude::*;
use serde::Serialize;

pub use self::{
    accuracy::{Accuracy, Resource, Skill},
    score::Score,
};
use self::{
    peers::{Krr, Vpa},
    score::Tally,
};
use crate::{
    Kind, Policy, Sample, Series, Settings, Size, Sizer, UnixTime,
    history::{DAY, HOUR},
    peaks::{Circumstances, Peaks, Tuning},
};

/// The days at the start of a history that are learnt from but not scored, unless the caller chooses otherwise.
pub const WARM_UP_DAYS: u32 = 7;

/// The requests from `time` on, decided from samples strictly before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub time: UnixTime,
    pub size: Size,
}

/// How each rule and forecast did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backtest {
    pub policy: Policy,
    /// How many containers were scored.
    pub containers: usize,
    pub warm_up_days: u32,
    /// Resized each hour.
    pub skerry: Score,
    /// Set to the size for a manifest once a week, as by someone who applies `recommend`.
    pub skerry_weekly: Score,
    pub vpa: Score,
    pub krr: Score,
    /// The peers' sizes, taken as seldom as Skerry's for a manifest.
    pub vpa_weekly: Score,
    pub krr_weekly: Score,
    pub forecasts: Vec<Accuracy>,
}

#[derive(Debug, thiserror::Error)]
#[error("nothing to score: no container has a size and samples after the first {0} days, which are warm-up")]
pub struct TooShort(u32);

/// A way of sizing a container.
trait Rule {
    fn observe(&mut self, sample: Sample);
    fn request(&mut self, now: UnixTime) -> Option<Size>;
}

impl Rule for Sizer {
    fn observe(&mut self, sample: Sample) {
        Sizer::observe(self, sample);
    }

    fn request(&mut self, now: UnixTime) -> Option<Size> {
        self.next_hour(now).ok()
    }
}

/// The size that `recommend` gives for a manifest, with its start-ups covered.
struct Manifest<'a> {
    series: &'a Series,
    sizer: Sizer,
    peaks: Peaks,
}

impl<'a> Manifest<'a> {
    fn new(series: &'a Series, settings: Settings) -> Self {
        let mut peaks = Peaks::new(settings.policy);
        // A start counts only once a sample reaches it, so this tells nothing of the future.
        series.starts.iter().for_each(|&start| _ = peaks.observe_start(start));
        Self { series, sizer: Sizer::new(settings), peaks }
    }
}

impl Rule for Manifest<'_> {
    fn observe(&mut self, sample: Sample) {
        self.sizer.observe(sample);
        self.peaks.observe(sample);
    }

    fn request(&mut self, now: UnixTime) -> Option<Size> {
        let circumstances = Circumstances {
            now,
            is_cron_job: self.series.id.kind == Some(Kind::CronJob),
            // The peers size requests alone, and usage is replayed without kills.
            is_guaranteed: false,
            after_kill: None,
            tuning: Tuning::DEFAULT,
        };
        self.peaks.sizes(self.sizer.decide(now), circumstances).ok().map(|sizes| sizes.manifest)
    }
}

/// Takes a rule's size when scoring starts and each week after.
struct Weekly<R> {
    rule: R,
    due: UnixTime,
    size: Option<Size>,
}

impl<R> Weekly<R> {
    fn starting(due: UnixTime, rule: R) -> Self {
        Self { rule, due, size: None }
    }
}

impl<R: Rule> Rule for Weekly<R> {
    fn observe(&mut self, sample: Sample) {
        self.rule.observe(sample);
    }

    fn request(&mut self, now: UnixTime) -> Option<Size> {
        if now >= self.due || self.size.is_none() {
            self.size = self.rule.request(now).or(self.size);
        }
        if now >= self.due {
            self.due = now.saturating_add(7 * DAY);
        }
        self.size
    }
}

/// Scores Skerry's sizes and forecasts beside those of its peers, on all cores.
pub fn run(history: &[Series], settings: Settings, warm_up_days: u32) -> Result<Backtest, TooShort> {
    let start = history.iter().filter_map(|series| series.samples.first()).map(|first| first.time / HOUR * HOUR).min();
    let start = start.unwrap_or_default();
    let scored_from = start.saturating_add(warm_up_days.saturating_mul(DAY));
    let tallies: Vec<[Tally; 6]> = history
        .par_iter()
        .filter_map(|series| {
            let samples = &series.samples;
            let ours = decisions(samples, settings);
            // Every rule is scored on the same samples: those for which we have a size.
            let from = ours.first()?.time.max(scored_from);
            let scored = &samples[samples.partition_point(|sample| sample.time < from)..];
            let all = [
                ours,
                replay(samples, Vpa::new(start)),
                replay(samples, Krr::default()),
                replay(samples, Weekly::starting(from, Manifest::new(series, settings))),
                replay(samples, Weekly::starting(from, Vpa::new(start))),
                replay(samples, Weekly::starting(from, Krr::default())),
            ];
            (!scored.is_empty()).then(|| all.map(|decisions| Tally::of(scored, &decisions, start)))
        })
        .collect();
    if tallies.is_empty() {
        return Err(TooShort(warm_up_days));
    }
    let [skerry, vpa, krr, skerry_weekly, vpa_weekly, krr_weekly] =
        std::array::from_fn(|rule| Score::of(tallies.iter().map(|all| all[rule])));
    let forecasts = accuracy::measure(history, scored_from);
    let (policy, containers) = (settings.policy, tallies.len());
    Ok(Backtest {
        policy,
        containers,
        warm_up_days,
        skerry,
        skerry_weekly,
        vpa,
        krr,
        vpa_weekly,
        krr_weekly,
        forecasts,
    })
}

/// Every change of size that Skerry makes over one container's samples.
pub fn decisions(samples: &[Sample], settings: Settings) -> Vec<Decision> {
    replay(samples, Sizer::new(settings))
}

/// The same for the model of VPA, whose days are counted from `start`, which no sample may precede.
pub fn vpa_decisions(samples: &[Sample], start: UnixTime) -> Vec<Decision> {
    replay(samples, Vpa::new(start))
}

/// Writes `workload,timestamp,cpu,memory`, a row for each change of size.
pub fn write_decisions(history: &[Series], settings: Settings, output: impl io::Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(["workload", "timestamp", "cpu", "memory"])?;
    for series in history {
        let name = series.id.to_string();
        for Decision { time, size } in decisions(&series.samples, settings) {
            writer.serialize((crate::csv::inert(&name), time, size.cpu, size.memory))?;
        }
    }
    writer.flush()
}

fn replay(samples: &[Sample], mut rule: impl Rule) -> Vec<Decision> {
    let mut decisions = Vec::<Decision>::new();
    for hour in by_hour(samples) {
        hour.iter().for_each(|&sample| rule.observe(sample));
        let time = (hour[0].time / HOUR + 1) * HOUR;
        if let Some(size) = rule.request(time).filter(|&size| decisions.last().is_none_or(|last| last.size != size)) {
            decisions.push(Decision { time, size });
        }
    }
    decisions
}

fn by_hour(samples: &[Sample]) -> impl Iterator<Item = &[Sample]> {
    samples.chunk_by(|a, b| a.time / HOUR == b.time / HOUR)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Cores,
        cost::Prices,
        example::{START, Shape},
        recommend::recommend,
    };

    #[test]
    fn the_size_that_is_set_weekly_is_the_one_that_recommend_gives_for_a_manifest() {
        let (week, restart) = (START + 7 * DAY, START + 2 * DAY);
        let starting = |sample: Sample| if sample.time == restart { Sample { cpu: 9.0, ..sample } } else { sample };
        for (shape, starts) in [(Shape::Daytime, vec![restart]), (Shape::Nightly, vec![])] {
            let samples = shape.samples(1.0, 500.0, 1).map(starting).collect();
            let mut series = Series { samples, starts, ..Series::default() };
            let rule = Weekly::starting(week, Manifest::new(&series, Settings::default()));
            let set = replay(&series.samples, rule).into_iter().find(|it| it.time == week).unwrap().size;
            assert_eq!(set.cpu > Cores(9.0), !series.starts.is_empty());

            series.samples.retain(|sample| sample.time < week);
            let report = recommend(&[series], Settings::default(), Prices::DEFAULT);
            assert_eq!(report.containers[0].sizing().unwrap().recommended.reserved(), Some(set));
        }
    }
}
