//! `skerry usage`: what each tenant's requests have held.

use std::process::ExitCode;

use anyhow::Context;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::ListParams;
use skerry_api::duration;
use skerry_api::keys::{SYSTEM_NAMESPACE, label};
use skerry_api::skerry::Host;
use skerry_api::usage::Entry;
use skerry_view::usage::{self, Usage};

use crate::objects::plain;
use crate::output::{self, printable};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Count only from then: an RFC 3339 time, a date in UTC, or a length of time back from now, such as 30d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Count only up to then
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    // A date parses from a time without an offset too, and would drop the hour.
    let date =
        || text.parse::<civil::Date>().ok().filter(|date| date.to_string() == text)?.to_zoned(TimeZone::UTC).ok();
    let back = || Timestamp::now().checked_sub(duration::parse(text).ok()?).ok();
    let found = text.parse().ok().or_else(|| Some(date()?.timestamp())).or_else(back);
    found.ok_or("write it like 2027-01-04, 2027-01-04T09:00:00Z or 30d")
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let (client, now) = (target.management_client().await?, Timestamp::now());
    // Hosts come first: a hold that ends between the two lists is then in both, and never in neither.
    let hosts = Api::<Host>::all(client.clone()).list(&Default::default()).await.map_err(plain);
    let hosts = hosts.context("cannot read the usage record, which is for administrators")?;
    let record = Api::<ConfigMap>::namespaced(client, SYSTEM_NAMESPACE);
    let mut ended = Vec::new();
    for part in record.list(&ListParams::default().labels(label::USAGE)).await.map_err(plain)? {
        ended.extend(Entry::read(&part)?);
    }
    let open = hosts.iter().filter_map(|host| Entry::of(host, now));
    let rows = usage::sum(ended, open, args.since.unwrap_or(Timestamp::MIN)..args.until.unwrap_or(Timestamp::MAX));
    match args.output {
        Format::Json => output::print_json(&rows)?,
        Format::Csv => output::print(csv(&rows)?.trim_end())?,
        Format::Table => {
            let header = ["TENANT", "REQUEST", "FROM", "UNTIL", "HOST-HOURS", "CPU-HOURS", "GIB-HOURS"];
            output::print(output::table(header, rows.iter().map(|row| cells(row, 2).map(|cell| printable(&cell)))))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn cells(row: &Usage, digits: usize) -> [String; 7] {
    let [hosts, cpus, memory] =
        [row.host_hours, row.cpu_hours, row.memory_gib_hours].map(|it| format!("{it:.digits$}"));
    let until = if row.is_open { String::new() } else { format!("{:.0}", row.until) };
    [row.tenant.clone(), row.request.clone(), format!("{:.0}", row.from), until, hosts, cpus, memory]
}

/// Kubernetes' names start with a letter or a digit, so no cell can be a formula.
fn csv(rows: &[Usage]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(vec![]);
    writer.write_record(["tenant", "request", "from", "until", "hostHours", "cpuHours", "memoryGibHours"])?;
    rows.iter().try_for_each(|row| writer.write_record(cells(row, 4)))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_or_refused_and_never_guessed() {
        assert_eq!(
            ["2027-01-04", "2027-01-04T02:00:00+02:00"].map(time),
            ["2027-01-04T00:00:00Z".parse().map_err(|_| ""); 2]
        );
        assert!(time("30d").unwrap() < Timestamp::now());
        for text in ["2027-01-04T09:00:00", "04/01/2027", "30", "yesterday"] {
            assert!(time(text).is_err(), "{text}");
        }
    }
}
