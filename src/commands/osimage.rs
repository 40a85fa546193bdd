//! `skerry osimage`: adds, lists and removes the cloud images that VMs are made from.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::condition::Conditioned;
use skerry_api::names;
use skerry_api::skerry::{Cluster, OsImage, OsImageSpec, format_bytes};
use skerry_local::Home;
use skerry_provision::vm::{ImageStore, known_images};

use crate::objects::{self, plain};
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

/// The operator may have to download it.
const READY_TIMEOUT: Duration = Duration::from_secs(1800);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// How to print the result
    #[arg(short, long, global = true, value_enum, default_value_t)]
    output: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check a qcow2 or raw cloud image, and pin it by its hash; VMs that run keep the image that they have
    Add {
        /// What requests call it
        name: String,
        /// A file, a URL, or one of debian-12, debian-13, ubuntu-22.04, ubuntu-24.04 and ubuntu-26.04; NAME if absent
        source: Option<String>,
        /// Refuse it unless it has this hash
        #[arg(long, value_name = "HEX", value_parser = sha256)]
        sha256: Option<String>,
    },
    /// List the images
    List,
    /// Remove an image; VMs that run keep their own copy
    Rm {
        name: String,
        /// Also if a pool names it, which can then get no more VMs
        #[arg(long)]
        force: bool,
    },
}

fn sha256(text: &str) -> Result<String, &'static str> {
    let is_hash = text.len() == 64 && text.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| text.to_lowercase()).ok_or("a SHA-256 has 64 hexadecimal digits")
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let client = target.management_client().await?;
    let images = Api::<OsImage>::all(client.clone());
    match args.action {
        Action::Add { name, source, sha256 } => {
            ensure!(
                names::is_dns_subdomain(&name),
                "{name:?} cannot name an image; use lower-case letters, digits, '-' and '.'"
            );
            let home = target.management()?.is_embedded().then(Home::from_env).transpose()?;
            let spec = pin(&resolve(source.as_ref().unwrap_or(&name))?, sha256, home).await?;
            let mut applied = [objects::apply(&client, &json!(OsImage::new(&name, spec)), false).await?];
            let is_ready = objects::wait(&mut applied, READY_TIMEOUT).await?;
            print(&[images.get(&name).await.map_err(plain)?], args.output)?;
            return Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        Action::List => print(&images.list(&Default::default()).await.map_err(plain)?.items, args.output)?,
        Action::Rm { name, force } => {
            let image = images.get_opt(&name).await.map_err(plain)?;
            let image =
                image.with_context(|| format!("there is no image {name:?}; `skerry osimage list` shows them"))?;
            if let Some(user) = user_of(&client, &name).await?.filter(|_| !force) {
                bail!("the cluster {user} makes its VMs from {name}; use --force to remove it all the same");
            }
            images.delete(&name, &Default::default()).await.map_err(plain)?;
            match args.output {
                Format::Json => output::print_json(&[summary(&image)])?,
                Format::Table => output::print(format_args!("osimage/{name} deleted"))?,
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// To a URL or an absolute path.
fn resolve(source: &str) -> anyhow::Result<String> {
    let known = known_images();
    if source.starts_with("http://") || source.starts_with("https://") {
        return Ok(source.into());
    }
    if let Some((_, url)) = known.iter().find(|(name, _)| name == source) {
        return Ok(url.clone());
    }
    let path = std::fs::canonicalize(source).with_context(|| {
        let names = Vec::from_iter(known.iter().map(|(name, _)| name.as_str())).join(", ");
        format!("{source:?} is no file, no HTTP or HTTPS URL, and none of {names}")
    })?;
    Ok(path.to_str().context("the path is not UTF-8")?.into())
}

/// The embedded operator is handed its copy. Any other gets its own, so a download here only finds the hash.
async fn pin(source: &str, sha256: Option<String>, home: Option<Home>) -> anyhow::Result<OsImageSpec> {
    let scratch = tempfile::tempdir_in(home.as_ref().map_or("/var/tmp".as_ref(), Home::path))?;
    let (folder, source) = match (home, &sha256) {
        (Some(home), _) => (home.os_images(), source.to_owned()),
        (None, _) if source.starts_with('/') => bail!("that operator cannot read this machine's files; give it a URL"),
        (None, Some(sha256)) => return Ok(OsImageSpec { source: source.into(), sha256: sha256.clone() }),
        (None, None) => (scratch.path().into(), source.to_owned()),
    };
    eprintln!("Reading the image");
    let image = ImageStore::new(folder).add(&source, sha256.as_deref()).await?;
    Ok(OsImageSpec { source, sha256: image.file.sha256 })
}

async fn user_of(client: &Client, image: &str) -> anyhow::Result<Option<String>> {
    let clusters = Api::<Cluster>::all(client.clone()).list(&Default::default()).await.map_err(plain)?;
    let uses = |it: &&Cluster| it.spec.all_pools().iter().flat_map(|pool| &pool.vm).any(|vm| vm.image == image);
    Ok(clusters.iter().find(uses).map(|it| format!("{}/{}", it.namespace().unwrap_or_default(), it.name_any())))
}

fn summary(image: &OsImage) -> Value {
    let status = image.status.clone().unwrap_or_default();
    json!({
        "name": image.name_any(), "sha256": image.spec.sha256, "format": status.format, "fileBytes": status.file_bytes,
        "diskBytes": status.disk_bytes, "standing": image.standing(),
    })
}

fn print(images: &[OsImage], format: Format) -> anyhow::Result<()> {
    let row = |image: &OsImage| {
        let (status, standing) = (image.status.clone().unwrap_or_default(), image.standing());
        let state = if standing.is_ready() { standing.reason } else { printable(&standing.message) };
        let (format, disk) = (names::spelling(&status.format), status.disk_bytes.map(format_bytes).unwrap_or_default());
        [image.name_any(), format, disk, image.spec.sha256.chars().take(12).collect(), state]
    };
    match format {
        Format::Json => output::print_json(&Vec::from_iter(images.iter().map(summary))),
        Format::Table => {
            Ok(output::print(output::table(["NAME", "FORMAT", "DISK", "SHA256", "STATE"], images.iter().map(row)))?)
        }
    }
}
