//! Scales a queue's consumers in a closed loop, by Skerry's rule and by the HPA's as KEDA configures it.
//!
//! Arrivals follow each workload's CPU in the traces that are named as arguments or, without any, in those of
//! `SKERRY_SHARED`. Failing both, they follow generated usage.

mod queue;
mod rules;

use std::{env, error::Error, fs, path::PathBuf, process::ExitCode};

use queue::{CAPACITY, PARTITIONS, Queue, TICK};
use rules::{Hpa, Rule, Skerry};
use skerry_rightsize::{DAY, HOUR, STEP, Sample, backtest::WARM_UP_DAYS, csv, example::Shape};

/// The lag targets that are tried, in seconds of a replica's work. The last is a scaler's default.
const TARGETS: [f32; 3] = [15.0, 30.0, 60.0];
/// Arrivals are scaled so that their mean keeps this many replicas busy, unless their peak would then need more than
/// this share of the partitions.
const LOAD: (f32, f32) = (8.0, 0.8);

type Trace = (String, Vec<Vec<Sample>>);

/// Sums over the time after the warm-up.
#[derive(Default)]
struct Tally {
    hours: f64,
    hours_over: f64,
    replica_hours: f64,
    scalings: f64,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    println!("Skerry / HPA. Over is the time with more lag than the target for each ready replica, plus a tenth.");
    println!("{:<26} {:>6} {:>22} {:>22} {:>15}", "TRACE", "TARGET", "OVER, %", "REPLICAS", "SCALINGS A DAY");
    let mut met = true;
    for (name, workloads) in traces()? {
        for target in TARGETS {
            let (mut ours, mut theirs) = (Tally::default(), Tally::default());
            for samples in &workloads {
                ours.add(samples, target, Skerry::new(target));
                theirs.add(samples, target, Hpa::new(target));
            }
            let both = |figure: fn(&Tally) -> f64| {
                let [ours, theirs] = [&ours, &theirs].map(|tally| figure(tally) / tally.hours);
                format!("{ours:.2} / {theirs:.2} = {:.2}", ours / theirs)
            };
            let [over, replicas] = [both(|it| 100.0 * it.hours_over), both(|it| it.replica_hours)];
            let [our_scalings, their_scalings] = [&ours, &theirs].map(|it| 24.0 * it.scalings / it.hours);
            let passes = ours.hours_over <= theirs.hours_over / 2.0 && ours.replica_hours <= theirs.replica_hours;
            let verdict = if passes { "" } else { "  MISSED" };
            println!(
                "{name:<26} {target:>4} s {over:>22} {replicas:>22} {our_scalings:>9.0} / {their_scalings:<3.0}{verdict}"
            );
            met &= passes;
        }
    }
    println!("It fails above half the HPA's time over the target, or above its replica-hours.");
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn traces() -> Result<Vec<Trace>, Box<dyn Error>> {
    let mut files: Vec<_> = env::args().skip(1).filter(|it| !it.starts_with("--")).map(PathBuf::from).collect();
    if let Some(shared) = env::var_os("SKERRY_SHARED").filter(|_| files.is_empty()) {
        let entries = fs::read_dir(PathBuf::from(shared).join("data/traces"))?;
        files = entries.map(|entry| entry.map(|entry| entry.path())).collect::<Result<_, _>>()?;
        files.sort();
    }
    if files.is_empty() {
        let shapes = [Shape::Daytime, Shape::Flat, Shape::Nightly];
        return Ok(vec![("generated".into(), shapes.map(|shape| shape.samples(1.0, 1.0, 1).collect()).into())]);
    }
    let read = |file: PathBuf| {
        let history = csv::read_path(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, history.into_iter().map(|series| series.samples).collect()))
    };
    files.into_iter().map(read).collect()
}

impl Tally {
    /// A sample's rate holds for its five minutes, and a gap in the trace is closed.
    fn add(&mut self, samples: &[Sample], target: f32, mut rule: impl Rule) {
        let usage: Vec<_> = samples.iter().map(|sample| sample.cpu).filter(|cpu| !cpu.is_nan()).collect();
        let (mean, peak) = (usage.iter().sum::<f32>() / usage.len() as f32, usage.iter().copied().fold(0.0, f32::max));
        if peak == 0.0 {
            return;
        }
        let scale = CAPACITY * (LOAD.0 / mean).min(LOAD.1 * PARTITIONS as f32 / peak);
        let (mut queue, hours) = (Queue::new(0), f64::from(TICK) / f64::from(HOUR));
        for rate in usage.iter().flat_map(|cpu| std::iter::repeat_n(cpu * scale, (STEP / TICK) as usize)) {
            queue.tick(rate);
            let replicas = rule.decide(&queue);
            if queue.now > WARM_UP_DAYS * DAY {
                let allowed = (1.0 + Hpa::TOLERANCE) * target * CAPACITY * queue.ready() as f32;
                self.hours += hours;
                self.hours_over += hours * f64::from(queue.lag() > allowed);
                self.replica_hours += hours * f64::from(replicas);
                self.scalings += f64::from(replicas != queue.replicas());
            }
            queue.scale(replicas);
        }
    }
}
