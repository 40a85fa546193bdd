//! `skerry logs`: what the embedded management cluster's parts, or Skerry's services on a host, have logged.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use kube::{Client, ResourceExt};
use skerry_api::condition::Conditioned;
use skerry_api::skerry::Host;
use skerry_api::typos;
use skerry_local::management::Component;
use skerry_local::{Home, ManagementCluster};
use skerry_provision::diagnosis::Journal;
use skerry_provision::step::Machine;
use skerry_view::sleep::HostSleep;

use crate::output::printable;
use crate::registry;
use crate::target::TargetArgs;

const CONSOLE: &str = "console";
const FILE_POLL: Duration = Duration::from_millis(250);
/// Each look is a command over SSH.
const HOST_POLL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// A part of the embedded management cluster, by default the operator; with --host, a service such as kubelet, by
    /// default all, or a VM's console
    part: Option<String>,
    /// Read the journal of Skerry's services on this Host
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// How many of the latest lines to show
    #[arg(short = 'n', long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    lines: u32,
    /// Go on showing new lines
    #[arg(short, long)]
    follow: bool,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let shown = match &args.host {
        Some(name) => of_host(name, &args, target).await,
        None => of_management(&args, target).await,
    };
    match shown {
        // The reader has seen enough, as `head` does.
        Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) => {}
        shown => shown?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn of_management(args: &Args, target: &TargetArgs) -> anyhow::Result<()> {
    ensure!(
        !target.is_given(),
        "without --host this reads the embedded management cluster's own files; for what runs in pods, \
         use `skerry kubectl logs`"
    );
    let home = Home::from_env()?;
    let (logs, part) =
        (ManagementCluster::new(&home).logs(), args.part.as_deref().unwrap_or(Component::Operator.name()));
    let path =
        logs.get(part).with_context(|| unknown("the embedded management cluster", part, logs.keys().copied()))?;
    ensure!(path.exists(), "{part} has never run in {}; start it with `skerry up`", home.path().display());

    let cannot_read = || format!("cannot read {}", path.display());
    let (mut read, older) = (0, fs::read(path.with_added_extension("1")).unwrap_or_default());
    let text = String::from_utf8_lossy(&older).into_owned() + &read_on(path, &mut read).with_context(cannot_read)?;
    let lines = Vec::from_iter(text.lines());
    show(&lines[lines.len().saturating_sub(args.lines as usize)..])?;
    if args.follow {
        loop {
            tokio::time::sleep(FILE_POLL).await;
            show(read_on(path, &mut read).with_context(cannot_read)?.lines())?;
        }
    }
    Ok(())
}

/// The whole lines after the first `read` bytes. A file that has shrunk was rotated, and is read from its start.
fn read_on(path: &Path, read: &mut u64) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() < *read {
        *read = 0;
    }
    file.seek(SeekFrom::Start(*read))?;
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
    *read += bytes.len() as u64;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn of_host(name: &str, args: &Args, target: &TargetArgs) -> anyhow::Result<()> {
    let client = target.management_client().await?;
    let host = registry::named(&client, name).await?;
    let Some(vm) = host.vm() else { return of_services(&log_in(&client, &host).await?, name, args).await };
    if args.part.as_deref() != Some(CONSOLE) {
        match log_in(&client, &host).await {
            Ok(machine) => return of_services(&machine, name, args).await,
            Err(error) if args.part.is_some() => return Err(error),
            Err(error) if HostSleep::of(&host).is_some() => eprintln!("{error}\nThis is its serial console:"),
            Err(error) => eprintln!("warning: {}\nThis is its serial console:", printable(&error.to_string())),
        }
    }
    let hypervisor = log_in(&client, &registry::named(&client, &vm.hypervisor).await?).await?;
    let service = format!("vm-{}", vm.id);
    let has_started = Journal::services(&hypervisor).await?.contains(&service);
    ensure!(has_started, "it has not been started: {}", printable(&host.standing().message));
    follow(Journal::new(Some(&service), args.lines), &hypervisor, args).await
}

/// A host that is asleep is not dialled, and one that is waking may not answer yet. Neither is called unreachable.
async fn log_in(client: &Client, host: &Host) -> anyhow::Result<Machine> {
    let Some(sleep) = HostSleep::of(host) else { return registry::log_in(client, host).await };
    let machine = if sleep.is_asleep() { None } else { registry::log_in(client, host).await.ok() };
    let notice = format!("{} is {sleep}; its journal can be read once it is awake", host.name_any());
    machine.ok_or_else(|| anyhow!(printable(&notice)))
}

async fn of_services(machine: &Machine, name: &str, args: &Args) -> anyhow::Result<()> {
    let services = Journal::services(machine).await?;
    ensure!(
        !services.is_empty(),
        "no service of Skerry's has logged on {name}, as none runs until it joins a cluster; try `skerry doctor --host {name}`"
    );
    let service = args.part.as_deref().map(|part| part.trim_start_matches("skerry-").trim_end_matches(".service"));
    if let Some(service) = service {
        ensure!(services.contains(service), unknown(name, service, services.iter().map(String::as_str)));
    }
    follow(Journal::new(service, args.lines), machine, args).await
}

async fn follow(mut journal: Journal, machine: &Machine, args: &Args) -> anyhow::Result<()> {
    loop {
        show(journal.read(machine).await?)?;
        if !args.follow {
            return Ok(());
        }
        tokio::time::sleep(HOST_POLL).await;
    }
}

fn unknown<'a>(place: &str, part: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let hint =
        typos::suggest(part, known.clone()).unwrap_or_else(|| format!("it has {}", Vec::from_iter(known).join(", ")));
    printable(&format!("{place} has no log of {part:?}; {hint}"))
}

fn show(lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line.as_ref())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_read_by_whole_lines_across_a_rotation() {
        let (log, mut read) = (tempfile::NamedTempFile::new().unwrap(), 0);
        for (content, new) in [("one\ntw", "one\n"), ("one\ntwo\n", "two\n"), ("one\ntwo\n", ""), ("six\n", "six\n")] {
            fs::write(&log, content).unwrap();
            assert_eq!(read_on(log.path(), &mut read).unwrap(), new);
        }
    }
}
