//! `skerry fetch`: fills the cache with the binaries of a cluster and, as root, the sandbox's image.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use futures::future::try_join_all;
use indicatif::HumanBytes;
use serde_json::json;
use skerry_local::sandbox::Image;
use skerry_local::{Home, ManagementCluster, is_root};
use skerry_provision::artifacts::{Arch, Binary, OLDEST_SAFE_ETCD, Project, RequestedVersion, UnknownVersion, Wanted};
use skerry_provision::vanilla::Depot;

use crate::output::{self, Format};

pub const OLD_ETCD: &str = "etcd is older than 3.5.16, and can lose data. Either SKERRY_PINS names it, or neither upstream \
    nor Debian could be reached; `skerry releases` shows what is offered";

#[derive(clap::Args)]
pub struct Args {
    /// Also fetch this version of Kubernetes, such as 1.33; may be repeated
    #[arg(long, value_name = "VERSION", value_parser = wanted)]
    kubernetes: Vec<Wanted>,

    /// Also fetch for hosts of this architecture: amd64 or arm64
    #[arg(long, value_parser = |text: &str| Arch::from_uname(text).ok_or("choose amd64 or arm64"))]
    arch: Option<Arch>,

    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

fn wanted(text: &str) -> Result<Wanted, UnknownVersion> {
    let asked: RequestedVersion = text.parse()?;
    asked.presume().map(|_| asked.exact().map_or(Wanted::Minor(asked.minor()), Wanted::Exactly))
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let artifacts = &home.artifacts()?;
    eprintln!("Filling the cache in {}", home.cache().display());

    let management = ManagementCluster::new(&home).next_release().await?;
    let (mut wanted, mut native) = (Vec::new(), Vec::new());
    for arch in args.arch.into_iter().chain([Arch::native()]) {
        for &version in args.kubernetes.iter().chain([&Wanted::default()]) {
            let artifacts = artifacts.clone().for_arch(arch);
            let newest = artifacts.choose(version, None).await?;
            // The demo, k3s, k0s and MicroK8s take the tested builds, where there are any.
            for release in [Some(newest), artifacts.packaged().choose(version, None).await.ok()].iter().flatten() {
                wanted.extend(Binary::ALL.map(|binary| (binary, release.clone(), arch)));
                native.extend((arch == Arch::native()).then(|| release.clone()));
            }
        }
    }
    // The embedded management cluster and `skerry kubectl` run the tested version, whatever clusters get.
    let own = [Binary::Etcd, Binary::KubeApiserver, Binary::KubeControllerManager, Binary::Kubectl];
    wanted.extend(own.map(|binary| (binary, management.clone(), Arch::native())));
    if [&wanted[0].1, &management].iter().any(|release| release.number_of(Project::Etcd) < OLDEST_SAFE_ETCD) {
        eprintln!("warning: {OLD_ETCD}");
    }
    let binaries = try_join_all(wanted.into_iter().map(|(binary, release, arch)| async move {
        let artifact = artifacts.get(&release, binary).await?;
        anyhow::Ok((artifact.path.clone(), (binary.file_name(), arch.to_string(), artifact)))
    }));
    let image = tokio::task::spawn_blocking(move || sandbox_image(&home));
    // Neither is cut short by the other's failure, so that a second run has less to do.
    let (binaries, image) = tokio::join!(binaries, image);
    let (binaries, image) = (BTreeMap::from_iter(binaries?).into_values(), image??);
    let depot = Depot::new(artifacts.clone());
    native.dedup();
    for release in native {
        depot.prepare(release).await?;
    }

    match args.output {
        Format::Json => {
            let binaries = binaries.map(|(name, arch, file)| {
                json!({"name": name, "arch": arch, "path": file.path, "sha256": file.sha256, "size": file.size})
            });
            output::print_json(&json!({"programs": Vec::from_iter(binaries), "sandboxImage": image}))?;
        }
        Format::Table => {
            let (count, size) = (binaries.len(), binaries.map(|(.., file)| file.size).sum());
            let image = if image.is_some() { " and the sandbox's image" } else { "" };
            output::print(format_args!("The cache holds {count} binaries ({}){image}.", HumanBytes(size)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Builds the sandbox's image if it is missing, and says so, since that takes a while. Without root there is none.
pub fn sandbox_image(home: &Home) -> anyhow::Result<Option<PathBuf>> {
    if !is_root() {
        eprintln!("Leaving out the sandbox's image: only root can build it, as its files belong to many users.");
        return Ok(None);
    }
    let image = Image::new(home);
    if !image.is_built() {
        eprintln!("Building the sandbox's image with debootstrap; this happens once, and takes a minute or two");
    }
    Ok(Some(image.build()?))
}
