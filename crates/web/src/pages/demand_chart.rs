//! Lays out a pool's hosts that were on against its demand. Coordinates are in percent of the plot, and y runs down.

use serde::Serialize;
use skerry_api::amounts::Resource;
use skerry_view::autoscaling::{Pool, Step};

use super::chart::{DAY, HOUR, WEEK, round, step, ticks};

/// The fewest hours that are drawn.
const SHORTEST: i64 = DAY / 8;

#[derive(Debug, Serialize)]
pub struct DemandChart {
    /// SVG paths: a line, and an area that is empty while the nodes' size is unknown.
    on: String,
    demand: String,
    /// The least and the most that are drawn, in hosts.
    on_range: Option<(f64, f64)>,
    demand_range: Option<(f64, f64)>,
    /// Each grid line's y, and its number of hosts.
    levels: Vec<(f64, u64)>,
    /// Each tick's x, and its label in UTC.
    times: Vec<(f64, String)>,
}

impl DemandChart {
    /// Up to a week back. `None` until something has been recorded.
    pub fn of(pool: &Pool, now: i64) -> Option<Self> {
        let start = pool.history.first()?.time.as_second().clamp(now - WEEK * HOUR, now - SHORTEST * HOUR);
        let series = |of: fn(&Step) -> Option<f64>| {
            Vec::from_iter(pool.spans(start, now).filter_map(|(from, _, step)| Some((from, of(step)?))))
        };
        let (on, demand) = (series(|step| Some(step.hosts_on.into())), series(|step| step.demand_hosts));
        let highest = on.iter().chain(&demand).map(|(_, hosts)| *hosts).fold(0.0, f64::max);
        let step = step(Resource::Cpu, highest).max(1.0);
        let steps = (highest / step).floor().min(8.0) + 1.0;
        let x = |at: i64| round(100.0 * (at - start) as f64 / (now - start) as f64);
        let y = |hosts: f64| round(100.0 - 100.0 * hosts / (steps * step));

        let stairs = |series: &[(i64, f64)]| {
            let changes = series.windows(2).filter(|pair| y(pair[0].1) != y(pair[1].1));
            String::from_iter(changes.map(|pair| format!("H{}V{}", x(pair[1].0), y(pair[1].1)))) + "H100"
        };
        let range = |series: &[(i64, f64)]| {
            series.iter().map(|&(_, hosts)| (hosts, hosts)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        let area = demand.first().map(|&(at, hosts)| format!("M{} 100V{}{}V100Z", x(at), y(hosts), stairs(&demand)));
        Some(Self {
            on: on.first().map(|&(at, hosts)| format!("M{} {}{}", x(at), y(hosts), stairs(&on)))?,
            demand: area.unwrap_or_default(),
            on_range: range(&on),
            demand_range: range(&demand),
            levels: (0..=steps as u8).map(|index| f64::from(index) * step).map(|it| (y(it), it as u64)).collect(),
            times: ticks(start / HOUR, now / HOUR + 1).map(|(hour, label)| (x(hour * HOUR), label)).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    const NOW: i64 = 1000 * DAY * HOUR;

    fn chart(steps: &[(i64, u32, Option<f64>)]) -> Option<DemandChart> {
        let step = |&(hours, hosts_on, demand_hosts): &(i64, u32, Option<f64>)| {
            let time = Timestamp::from_second(NOW + hours * HOUR).unwrap();
            Step { time, hosts_on, cpu_millis: 0, memory_bytes: 0, demand_hosts }
        };
        let history = steps.iter().map(step).collect();
        let pool = Pool { name: "p".into(), min: 0, nodes: vec![], wanted: None, history, history_error: None };
        DemandChart::of(&pool, NOW)
    }

    #[test]
    fn hosts_and_demand_are_steps_on_one_scale() {
        let chart = chart(&[(-20, 3, Some(2.0)), (-10, 3, Some(0.5)), (-5, 1, Some(0.5))]).unwrap();
        assert_eq!((&*chart.on, &*chart.demand), ("M0 25H75V75H100", "M0 100V50H50V87.5H100V100Z"));
        assert_eq!(chart.levels, [(100.0, 0), (75.0, 1), (50.0, 2), (25.0, 3), (0.0, 4)]);
    }

    #[test]
    fn what_ended_over_a_week_ago_is_not_drawn_and_what_has_held_since_is() {
        let chart = chart(&[(-300, 90, None), (-200, 1, None)]).unwrap();
        assert_eq!((&*chart.on, &*chart.demand, chart.on_range), ("M0 50H100", "", Some((1.0, 1.0))));
    }

    #[test]
    fn absurd_numbers_make_no_more_grid_lines() {
        assert!(chart(&[(-1, u32::MAX, Some(4e15))]).unwrap().levels.len() < 10);
        assert!(chart(&[]).is_none());
    }
}
