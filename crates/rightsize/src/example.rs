//! Generated history for a small shop, the same on every run.

use std::f32::consts::TAU;

use crate::{
    Bytes, ContainerId, Cores, Load, OomKill, Sample, Series, UnixTime,
    history::{DAY, HOUR, STEP},
    present::{Autoscaler, Present, Resources},
    size::MIB,
};

/// Monday 6 January 2025, 00:00 UTC.
pub const START: UnixTime = 1_736_121_600;
const DAYS: u32 = 14;

/// The ways in which generated usage moves.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Busy by day, and less so at weekends.
    Daytime,
    Flat,
    /// Idle but for two hours each night.
    Nightly,
    /// Memory grows by a twentieth of its starting size each day.
    Leaking,
}

impl Shape {
    /// Fourteen days from [`START`] at about `cores` and `mebibytes`. The `seed` chooses the noise.
    pub fn samples(self, cores: f32, mebibytes: f32, seed: u32) -> impl Iterator<Item = Sample> {
        (0..DAYS * DAY).step_by(STEP as usize).map(move |elapsed| {
            let days = elapsed as f32 / DAY as f32;
            let daylight = (1.0 - (TAU * days).cos()) / 2.0 * if elapsed / DAY % 7 < 5 { 1.0 } else { 0.5 };
            let (cpu, memory) = match self {
                Self::Daytime => (0.3 + 1.4 * daylight, 0.9 + 0.2 * daylight),
                Self::Flat => (1.0, 1.0),
                Self::Nightly if (2..4).contains(&(elapsed % DAY / HOUR)) => (1.0, 1.0),
                Self::Nightly => (0.02, 0.2),
                Self::Leaking => (1.0, 1.0 + days / 20.0),
            };
            Sample {
                time: START + elapsed,
                cpu: cores * cpu * (1.0 + 0.15 * noise(seed, elapsed)),
                memory: mebibytes * MIB * memory * (1.0 + 0.02 * noise(seed, elapsed + 1)),
            }
        })
    }
}

/// A value from -1 to 1 that looks random: the finaliser of SplitMix64, which no library upgrade can change.
fn noise(seed: u32, position: u32) -> f32 {
    let mut bits = u64::from(seed) << 32 | u64::from(position);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 40) as f32 / (1 << 23) as f32 - 1.0
}

/// Containers that are too large, too small, autoscaled, killed for memory, and too new to size.
pub fn history() -> Vec<Series> {
    let container = |seed, path, shape: Shape, (cores, mebibytes), (cpu, memory): (f64, u64), replicas| Series {
        id: ContainerId::parse(path),
        samples: shape.samples(cores, mebibytes, seed).collect(),
        present: Present {
            requests: Resources { cpu: Some(Cores(cpu)), memory: Some(Bytes(memory << 20)) },
            replicas: Some(replicas),
            is_complete: true,
            ..Present::default()
        },
        ..Series::default()
    };
    let reports = container(1, "data/deployment/reports/worker", Shape::Nightly, (1.6, 1400.0), (4.0, 4096), 1);
    let postgres = container(2, "data/statefulset/db/postgres", Shape::Flat, (0.7, 2900.0), (0.5, 4096), 2);
    let mut api = container(3, "shop/deployment/api/server", Shape::Daytime, (0.3, 300.0), (0.5, 1024), 4);
    let mut cart = container(4, "shop/deployment/cart/server", Shape::Leaking, (0.08, 295.0), (0.5, 512), 2);
    let mut search = container(5, "shop/deployment/search/server", Shape::Flat, (0.2, 700.0), (1.0, 2048), 1);
    let web = container(6, "shop/deployment/web/nginx", Shape::Daytime, (0.25, 180.0), (2.0, 1024), 6);

    api.load =
        api.samples.iter().map(|sample| Load { time: sample.time, cpu: 4.0 * sample.cpu, replicas: 4 }).collect();
    api.present.autoscaler = Some(Autoscaler {
        min_replicas: 4,
        max_replicas: 12,
        on_cpu: true,
        on_memory: false,
        cpu_utilization: Some(0.7),
    });
    cart.present.limits.memory = cart.present.requests.memory;
    cart.kills.push(OomKill { time: START + DAYS * DAY - STEP, limit: 512 << 20 });
    search.samples.retain(|sample| sample.time >= START + DAYS * DAY - 5 * HOUR);
    vec![reports, postgres, api, cart, search, web]
}
