//! The flags of `skerry recommend --csv`, and the reading that they describe.

use std::path::{Path, PathBuf};

use anyhow::Context;
use skerry_rightsize::Series;
use skerry_rightsize::csv::{self, Amount, Hints};

#[derive(clap::Args)]
#[command(next_help_heading = "With --csv")]
#[group(id = "files", conflicts_with_all = ["prometheus", "example"])]
pub struct Options {
    /// What a file of one resource holds, where it does not say; give it once, or once for each file
    #[arg(long = "resource", value_name = "RESOURCE")]
    resources: Vec<Resource>,
    /// How to read dates such as 01/02/2025, where no row settles it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Resource {
    /// In cores
    Cpu,
    /// In bytes
    Memory,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl Options {
    pub fn read(&self, paths: &[PathBuf], labels: &[(String, String)]) -> anyhow::Result<Vec<Series>> {
        anyhow::ensure!(
            self.resources.len() <= 1 || self.resources.len() == paths.len(),
            "give --resource once, or once for each --csv in the same order"
        );
        let read = |(index, path): (usize, &PathBuf)| {
            let resource = self.resources.get(index).or(self.resources.first()).map(|resource| match resource {
                Resource::Cpu => Amount::Cpu,
                Resource::Memory => Amount::Memory,
            });
            let date_order = self.date_order.map(|order| match order {
                DateOrder::DayFirst => csv::DateOrder::DayFirst,
                DateOrder::MonthFirst => csv::DateOrder::MonthFirst,
            });
            read(path, &Hints { resource, date_order, labels: labels.to_vec() })
        };
        Ok(csv::join(paths.iter().enumerate().map(read).collect::<Result<_, _>>()?))
    }
}

pub fn read(path: &Path, hints: &Hints) -> anyhow::Result<Vec<Series>> {
    csv::read_path_with(path, hints).with_context(|| format!("cannot read {}", path.display()))
}
