//! `skerry cni`: the CNI plugin that holds a new pod back until its NetworkPolicies hold.

use std::process::ExitCode;

use skerry_agent::network::policy::plugin;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, env = "CNI_COMMAND")]
    command: String,
    #[arg(long, env = "CNI_ARGS", default_value = "")]
    arguments: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = serde_json::from_reader(std::io::stdin())?;
    let (answer, code) = match plugin::call(&args.command, &args.arguments, &config).await {
        Ok(result) => (result, ExitCode::SUCCESS),
        Err(refusal) => (Some(refusal), ExitCode::FAILURE),
    };
    answer.map_or(Ok(()), output::print)?;
    Ok(code)
}
