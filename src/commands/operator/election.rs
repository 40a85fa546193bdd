//! The operator's flags for leader election, and its part in one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Context;
use clap::ArgAction;
use clap::builder::NonEmptyStringValueParser;
use futures::future::join_all;
use kube::{Client, Config};
use skerry_api::keys::LEASE_NAMESPACE;
use skerry_api::{Controller, names};
use skerry_reconcile::{Election, Starting};

use crate::objects::plain;

const SECONDS: RangeInclusive<u64> = 5..=3600;
/// Within the time that the embedded management cluster's supervisor allows for stopping.
const RESIGNING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct ElectionArgs {
    /// Whether each controller runs only while this operator holds its lease
    #[arg(long, env = "SKERRY_LEADER_ELECT", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    leader_elect: bool,
    /// How long a standby waits for a silent leader, which itself exits after two thirds of this
    #[arg(long, env = "SKERRY_LEASE_DURATION", value_name = "DURATION", default_value = "90s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// Where the leases are; operators exclude each other only if they agree on it
    #[arg(long, env = "SKERRY_LEASE_NAMESPACE", value_name = "NAME", default_value = LEASE_NAMESPACE, value_parser = namespace)]
    lease_namespace: String,
    /// This operator's name in its leases, which no other that runs may share; by default a new one at each start
    #[arg(long, env = "SKERRY_IDENTITY", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    identity: Option<String>,
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let seconds = crate::commands::duration(text)?.as_secs();
    SECONDS.contains(&seconds).then(|| Duration::from_secs(seconds)).ok_or_else(|| "must be from 5s to 1h".into())
}

fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text).then(|| text.into()).ok_or("a namespace has lower-case letters, digits and '-'")
}

/// Outlives a runtime, which a [`Client`] cannot.
pub struct Candidate {
    config: Config,
    election: Option<Election>,
}

impl Candidate {
    pub fn new(args: &ElectionArgs, config: Config) -> Self {
        let unique = || {
            let machine = nix::unistd::gethostname().unwrap_or_default();
            format!("{}-{}-{:x}", machine.display(), std::process::id(), jiff::Timestamp::now().as_microsecond())
        };
        let election = args.leader_elect.then(|| Election {
            namespace: args.lease_namespace.clone(),
            identity: args.identity.clone().unwrap_or_else(unique),
            duration: args.lease_duration,
        });
        Self { config, election }
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        Ok(self.config.clone().try_into()?)
    }

    /// Runs a controller once this operator may, and fails once it may not.
    pub async fn lead<F: Future<Output = anyhow::Result<()>>>(
        &self,
        client: &Client,
        controller: Controller,
        starting: Starting,
        work: impl FnOnce(Starting) -> F,
    ) -> anyhow::Result<()> {
        match &self.election {
            Some(election) => election.lead(client, controller, starting, work).await?,
            None => work(starting).await,
        }
    }

    pub async fn resign(&self, controllers: &BTreeSet<Controller>) -> anyhow::Result<()> {
        let Some(election) = &self.election else { return Ok(()) };
        let client = self.client()?;
        let all = join_all(controllers.iter().map(|controller| election.resign(&client, *controller)));
        let outcomes = tokio::time::timeout(RESIGNING, all).await.ok().context("the API server does not answer")?;
        outcomes.into_iter().try_for_each(|outcome| outcome.map_err(plain))
    }
}
