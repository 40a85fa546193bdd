//! `skerry restore`: brings a backup's objects back, so that the operator takes over their clusters.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::json;
use skerry_api::wording::count;
use skerry_local::Home;
use skerry_operator::backup::{self, Backup, Leases, Note};

use crate::output::{self, Format};
use crate::target::{Target, TargetArgs};

#[derive(clap::Args)]
pub struct Args {
    /// What `skerry backup` wrote
    file: PathBuf,
    /// Only check the file, and say what it holds. Needs no cluster
    #[arg(long)]
    check: bool,
    /// Let leases end, and wipe their hosts, when the backup says. Only if none has been prolonged since
    #[arg(long)]
    trust_leases: bool,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    ensure!(target.cluster.is_none(), "a backup belongs in a management cluster; leave out --cluster");
    let (backup, checksum) = read(&args.file).with_context(|| format!("cannot restore {}", args.file.display()))?;
    if args.check {
        return describe(&backup, args.output).map(|()| ExitCode::SUCCESS);
    }
    if backup.release != backup::RELEASE {
        let release = output::printable(&backup.release);
        eprintln!(
            "warning: Skerry {release} wrote this; as after any upgrade, nodes then restart Skerry's own services"
        );
    }
    // Never the usual kubeconfig, whose cluster would be handed every key just because the embedded one is
    // stopped.
    if !target.is_given() {
        let home = Home::from_env()?;
        backup.pins.as_deref().map_or(Ok(()), |pins| home.adopt_pins(pins))?;
        super::up::start_management(&home, None).await?;
    }
    let management = target.resolve().await?;
    check_pins(&backup, &management)?;

    let (taken, ssh_key) = (backup.taken, backup.ssh_key());
    let plan = backup.plan(&checksum, if args.trust_leases { Leases::Trusted } else { Leases::Unconfirmed });
    let tally = match plan.restore(&management.client().await?).await {
        Err(error @ backup::Error::Api { .. }) => {
            anyhow::bail!("{error}; once that is fixed, run this again to go on")
        }
        restored => restored?,
    };
    if let Some(key) = ssh_key.filter(|_| management.is_embedded()) {
        Home::from_env()?.adopt_ssh_key(key)?;
    }

    match args.output {
        Format::Json => output::print_json(
            &json!({"taken": taken, "created": tally.created, "present": tally.present, "notes": plan.notes}),
        )?,
        Format::Table => {
            let (created, present) = (count(tally.created, "object"), tally.present);
            output::print(format_args!("Created {created} from the backup of {taken:.0}; {present} already there."))?;
            for Note { object, message } in &plan.notes {
                output::print(output::printable(&format!("{object}: {message}")))?;
            }
        }
    }
    eprintln!("Each cluster is taken over once it is found to be as the backup says; `skerry status` shows which are.");
    Ok(ExitCode::SUCCESS)
}

fn describe(backup: &Backup, format: Format) -> anyhow::Result<()> {
    let Backup { release, taken, pins, .. } = backup;
    match format {
        Format::Json => {
            output::print_json(&json!({"release": release, "taken": taken, "pins": pins, "objects": backup.census()}))?;
        }
        Format::Table => {
            output::print(output::printable(&format!("It is whole. Skerry {release} wrote it at {taken:.0}.")))?;
            output::print(super::backup::census(backup))?;
        }
    }
    Ok(())
}

/// An operator with other pins would give every cluster other binaries, and could take etcd back a version.
fn check_pins(backup: &Backup, management: &Target) -> anyhow::Result<()> {
    if management.is_embedded() {
        ensure!(
            Home::from_env()?.pins_in_use()? == backup.pins,
            "nothing was restored, since this home's pins are not the backup's, and clusters would get other binaries; \
             restore into an empty home, with SKERRY_PINS unset and no `skerry up` before"
        );
    } else if backup.pins.is_some() {
        eprintln!(
            "warning: unless that operator has the backup's pins, clusters get other binaries; see --check -o json"
        );
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<(Backup, String)> {
    let mut content = Vec::new();
    File::open(path)?.take(backup::MAX_BYTES as u64 + 1).read_to_end(&mut content)?;
    Ok(Backup::decode(&content)?)
}
