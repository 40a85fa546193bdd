//! The flags of `skerry recommend` that adjust sizes.

use skerry_api::amounts::{MIB, Resource};
use skerry_rightsize::peaks::Tuning;
use skerry_rightsize::{Bytes, Cores, Size, patch};

#[derive(clap::Args)]
#[command(next_help_heading = "Sizes")]
#[group(id = "tuning")]
pub struct Options {
    /// The smallest CPU request
    #[arg(long, value_name = "QUANTITY", default_value_t = Tuning::DEFAULT.floor.cpu, value_parser = cores)]
    min_cpu: Cores,
    /// The smallest memory request
    #[arg(long, value_name = "QUANTITY", default_value_t = Tuning::DEFAULT.floor.memory, value_parser = bytes)]
    min_memory: Bytes,
    /// Add this much to the CPU that usage calls for
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = share)]
    cpu_headroom: f32,
    /// Add this much to the memory that usage calls for
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = share)]
    memory_headroom: f32,
    /// Reserve no CPU for start-ups, which then take what the node has spare
    #[arg(long)]
    burst_at_startup: bool,
    /// Which limits patches set to their advice
    #[arg(long, value_enum, default_value_t = Limits::Keep)]
    limits: Limits,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Limits {
    /// Only one that would be below its request, and a Guaranteed pod's
    Keep,
    /// Every memory limit, too
    Memory,
    /// Every CPU and memory limit
    All,
}

impl Options {
    pub fn tuning(&self) -> Tuning {
        let Self { cpu_headroom, memory_headroom, burst_at_startup, .. } = *self;
        Tuning {
            floor: Size { cpu: self.min_cpu, memory: self.min_memory },
            cpu_headroom,
            memory_headroom,
            burst_at_startup,
        }
    }

    pub fn limits(&self) -> patch::Limits {
        match self.limits {
            Limits::Keep => patch::Limits::Keep,
            Limits::Memory => patch::Limits::Memory,
            Limits::All => patch::Limits::All,
        }
    }
}

fn cores(text: &str) -> Result<Cores, &'static str> {
    let millicores = Resource::Cpu.parse(text).filter(|millicores| (1..=1_024_000).contains(millicores));
    millicores.map(|it| Cores(it as f64 / 1000.0)).ok_or("expected a quantity from 1m to 1024, such as 50m")
}

fn bytes(text: &str) -> Result<Bytes, &'static str> {
    let bytes = Resource::Memory.parse(text).filter(|bytes| (MIB..=1 << 46).contains(bytes));
    bytes.map(|it| Bytes(it.next_multiple_of(MIB))).ok_or("expected a quantity from 1Mi to 64Ti, such as 64Mi")
}

fn share(text: &str) -> Result<f32, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..=1000.0).contains(percent));
    percent.map(|percent: f32| percent / 100.0).ok_or("expected a percentage from 0 to 1000, such as 20")
}
