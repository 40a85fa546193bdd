//! Lays out a container's use and forecast. Coordinates are in percent of the plot, and y runs down.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use skerry_api::amounts::{MIB, Resource};
use skerry_api::autoscaling::Band;
use skerry_view::rightsizing::ContainerHistory;
use skerry_view::workloads::Sizing;

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24;
pub const WEEK: i64 = 7 * DAY;

#[derive(Debug, Serialize)]
pub struct Chart {
    /// SVG paths, as are the next five.
    usage: String,
    band: String,
    expected: String,
    /// As it was at each time, up to now.
    request: String,
    /// The size for a manifest, from now on.
    steady: String,
    /// The size for this hour, and only over it.
    hour: String,
    /// When the record of requests begins, in RFC 3339, if that is later than the use that is drawn.
    requests_since: Option<String>,
    now: f64,
    /// The highest hour that is drawn, in cores or bytes.
    peak: f64,
    /// Each grid line's y, and its amount.
    levels: Vec<(f64, f64)>,
    /// Each tick's x, and its label in UTC.
    times: Vec<(f64, String)>,
}

impl Chart {
    /// Up to a week back, and half as far ahead. `None` without a sample in that week.
    pub fn of(history: &ContainerHistory, resource: Resource, sizing: Sizing, now: i64) -> Option<Self> {
        let hour = now / HOUR;
        let used = hourly(history, resource, hour - WEEK..=hour);
        let first = (*used.first_key_value()?.0).min(hour - DAY);
        let last = hour + (hour - first) / 2;
        let forecast = history
            .forecast
            .iter()
            .map(|it| (i64::from(it.time) / HOUR, if resource == Resource::Cpu { it.cpu } else { it.memory }));
        let forecast: Vec<_> = forecast.filter(|(at, _)| (hour..=last).contains(at)).collect();

        let peak = used.values().copied().fold(0.0, f64::max);
        let others = forecast.iter().map(|(_, band)| band.high).chain(sizing.steady).chain(sizing.next_hour);
        let requests = requests(history, resource, first * HOUR, now);
        let others = others.chain(requests.iter().filter_map(|(_, _, amount)| *amount));
        let highest = others.fold(peak, f64::max);
        let step = step(resource, highest);
        let steps = (highest / step).floor().min(8.0) + 1.0;
        let x_of_second = |at: i64| round(100.0 * (at - first * HOUR) as f64 / ((last - first) * HOUR) as f64);
        let x = |at: i64| x_of_second(at * HOUR);
        let y = |amount: f64| round(100.0 - 100.0 * amount / (steps * step));

        // An hour without samples breaks the line. `h0` leaves a dot where an hour stands alone.
        let usage = used.iter().map(|(&at, &amount)| match used.contains_key(&(at - 1)) {
            true => format!("L{} {}", x(at), y(amount)),
            false => format!("M{} {}h0", x(at), y(amount)),
        });
        let edge = |of: fn(&Band) -> f64| forecast.iter().map(move |(at, band)| (x(*at), y(of(band))));
        let request = requests.iter().enumerate().filter_map(|(index, &(from, until, amount))| {
            let is_joined = index > 0 && requests[index - 1].2.is_some();
            Some(format!(
                "{}{} {}H{}",
                if is_joined { 'L' } else { 'M' },
                x_of_second(from),
                y(amount?),
                x_of_second(until)
            ))
        });
        let since = requests.first().map(|(from, ..)| *from).filter(|from| used.contains_key(&(from / HOUR - 1)));
        Some(Self {
            usage: usage.collect(),
            band: line(edge(|band| band.high).chain(edge(|band| band.low).rev())),
            expected: line(edge(|band| band.expected)),
            request: request.collect(),
            steady: sizing.steady.map(|size| format!("M{} {}H100", x_of_second(now), y(size))).unwrap_or_default(),
            hour: sizing.next_hour.map(|size| format!("M{} {}H{}", x(hour), y(size), x(hour + 1))).unwrap_or_default(),
            requests_since: since.and_then(|since| Timestamp::from_second(since).ok()).map(|since| since.to_string()),
            now: x_of_second(now),
            peak,
            levels: (0..=steps as u8).map(|index| f64::from(index) * step).map(|amount| (y(amount), amount)).collect(),
            times: ticks(first, last).map(|(at, label)| (x(at), label)).collect(),
        })
    }
}

/// From when until when each request held, within `start..=now`.
fn requests(history: &ContainerHistory, resource: Resource, start: i64, now: i64) -> Vec<(i64, i64, Option<f64>)> {
    let ends = history.requests.iter().skip(1).map(|next| i64::from(next.time).min(now)).chain([now]);
    let spans = history.requests.iter().zip(ends).map(|(requests, end)| {
        (
            i64::from(requests.time).max(start),
            end,
            if resource == Resource::Cpu { requests.cpu } else { requests.memory },
        )
    });
    spans.filter(|(from, until, _)| from <= until).collect()
}

/// What the forecast is of: an hour's mean CPU, and its peak memory.
fn hourly(history: &ContainerHistory, resource: Resource, hours: std::ops::RangeInclusive<i64>) -> BTreeMap<i64, f64> {
    let mut samples = BTreeMap::<_, Vec<f64>>::new();
    for sample in &history.samples {
        let (hour, amount) =
            (i64::from(sample.time) / HOUR, if resource == Resource::Cpu { sample.cpu } else { sample.memory });
        if let Some(amount) = amount.filter(|_| hours.contains(&hour)) {
            samples.entry(hour).or_default().push(amount.into());
        }
    }
    let summary = |amounts: Vec<f64>| match resource {
        Resource::Cpu => amounts.iter().sum::<f64>() / amounts.len() as f64,
        Resource::Memory => amounts.into_iter().fold(0.0, f64::max),
    };
    samples.into_iter().map(|(hour, amounts)| (hour, summary(amounts))).collect()
}

pub fn round(percent: f64) -> f64 {
    (percent * 100.0).round() / 100.0
}

/// A round amount, of which five at most exceed `highest`.
pub fn step(resource: Resource, highest: f64) -> f64 {
    let least = highest / 4.5;
    match resource {
        Resource::Memory => least.max(MIB as f64).log2().ceil().exp2(),
        Resource::Cpu => {
            let decade = 10_f64.powf(least.max(0.001).log10().floor());
            [1.0, 2.0, 5.0].into_iter().map(|it| it * decade).find(|step| *step >= least).unwrap_or(10.0 * decade)
        }
    }
}

fn line(points: impl Iterator<Item = (f64, f64)>) -> String {
    points.enumerate().map(|(index, (x, y))| format!("{}{x} {y}", if index == 0 { 'M' } else { 'L' })).collect()
}

/// The hours to mark between two others, with their labels.
pub fn ticks(first: i64, last: i64) -> impl Iterator<Item = (i64, String)> {
    let every = [1, 3, 6, DAY / 2, DAY, 2 * DAY].into_iter().find(|every| last - first <= 5 * every).unwrap_or(3 * DAY);
    (first + 1..last).filter(move |hour| hour % every == 0).filter_map(|hour| {
        let time = Timestamp::from_second(hour * HOUR).ok()?;
        Some((hour, time.strftime(if hour % DAY == 0 { "%-d %b" } else { "%H:%M" }).to_string()))
    })
}

#[cfg(test)]
mod tests {
    use skerry_view::rightsizing::{ForecastHour, Requests, Sample};

    use super::*;

    const NOW: i64 = 1000 * DAY * HOUR;

    fn history(samples: &[(i64, f32)]) -> ContainerHistory {
        let time = |hours: i64| (NOW + hours * HOUR) as u32;
        let sample =
            |&(hours, cpu): &(i64, f32)| Sample { time: time(hours), cpu: Some(cpu), memory: None, total_cpu: None };
        let band = Band { low: 0.25, expected: 0.5, high: 1.0 };
        let forecast = [0, 12, 13].map(|hours| ForecastHour { time: time(hours), cpu: band, memory: band });
        ContainerHistory {
            name: "app".into(),
            samples: samples.iter().map(sample).collect(),
            requests: vec![],
            forecast: forecast.into(),
        }
    }

    #[test]
    fn use_forecast_and_size_share_a_scale_and_a_gap_stays_a_gap() {
        let history = history(&[(-24, 0.25), (-24, 0.75), (-23, 1.0), (-6, 0.0)]);
        let sizing = Sizing { steady: Some(2.0), ..Sizing::default() };
        let chart = Chart::of(&history, Resource::Cpu, sizing, NOW).unwrap();
        assert_eq!((chart.levels.last(), &*chart.steady, chart.peak), (Some(&(0.0, 2.5)), "M66.67 20H100", 1.0));
        assert_eq!(chart.usage, "M0 80h0L2.78 60M50 100h0");
        assert_eq!(chart.band, "M66.67 60L100 60L100 90L66.67 90");
    }

    #[test]
    fn requests_are_drawn_as_they_were_and_an_hours_size_over_that_hour() {
        let mut history = history(&[(-24, 1.0)]);
        let change = |(hours, cpu): (i64, _)| Requests { time: (NOW + hours * HOUR) as u32, cpu, memory: None };
        history.requests =
            [(-99, Some(9.0)), (-30, Some(2.0)), (-15, Some(1.0)), (-12, None), (-6, Some(0.5))].map(change).into();
        let sizing = Sizing { next_hour: Some(0.5), ..Sizing::default() };
        let chart = Chart::of(&history, Resource::Cpu, sizing, NOW).unwrap();
        assert_eq!((&*chart.request, &*chart.hour), ("M0 20H25L25 60H33.33M50 80H66.67", "M66.67 80H69.44"));
    }

    #[test]
    fn without_recent_samples_there_is_no_chart() {
        assert!(Chart::of(&history(&[(-WEEK - 1, 1.0)]), Resource::Cpu, Sizing::default(), NOW).is_none());
        assert!(Chart::of(&history(&[(0, 1.0)]), Resource::Memory, Sizing::default(), NOW).is_none());
    }
}
