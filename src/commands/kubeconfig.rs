//! `skerry kubeconfig`: prints a cluster's admin kubeconfig.

use std::process::ExitCode;

use anyhow::ensure;

use crate::output;
use crate::target::{Target, TargetArgs};

#[derive(clap::Args)]
pub struct Args {
    /// A cluster that is built or attached; without it, the management cluster
    name: Option<String>,
    /// The cluster's namespace, where its name is not unique
    #[arg(short, long, requires = "name")]
    namespace: Option<String>,
    /// Print the kubeconfig of this user, who must be the cluster's adminUser or among its admins
    #[arg(long, value_name = "NAME", requires = "name")]
    user: Option<String>,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let target = match args.name.as_ref().or(target.cluster.as_ref()) {
        Some(name) => args.find(&target.management()?, name).await?,
        None => target.resolve().await?,
    };
    output::print(target.to_yaml()?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    async fn find(&self, management: &Target, name: &str) -> anyhow::Result<Target> {
        if self.namespace.is_none()
            && let Some(attached) = Target::attached(&management.client().await?, name).await?
        {
            ensure!(self.user.is_none(), "{name} is attached, so it has only the kubeconfig that it came with");
            return Ok(attached);
        }
        management.built_for(self.user.as_deref(), self.namespace.as_deref(), name).await
    }
}
