//! The flags of `skerry recommend --prometheus`, and the fetch that they describe.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::ProgressBar;
use jiff::Timestamp;
use skerry_rightsize::prometheus::{self, Auth, Client, Connection, Query};
use skerry_rightsize::{Series, UnixTime};

/// Secrets come from files, since every user of a machine can read a command line.
#[derive(clap::Args)]
#[command(next_help_heading = "With --prometheus")]
#[group(id = "server", conflicts_with_all = ["csv", "example"])]
pub struct Options {
    /// How many days of history to read
    #[arg(long, default_value_t = 14, value_parser = clap::value_parser!(u32).range(1..=28))]
    days: u32,
    /// When the history ends, such as 2025-01-31T00:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    /// Send the bearer token in this file
    #[arg(long, value_name = "FILE", conflicts_with = "user")]
    token_file: Option<PathBuf>,
    /// Log in as this user, with basic authentication
    #[arg(long, value_name = "NAME", requires = "password_file")]
    user: Option<String>,
    /// The file that holds that user's password
    #[arg(long, value_name = "FILE", requires = "user")]
    password_file: Option<PathBuf>,
    /// Send this header, such as "X-Scope-OrgID: lab"; may be repeated
    #[arg(long = "header", value_name = "NAME:VALUE", value_parser = |text: &str| pair(text, ':'))]
    headers: Vec<(String, String)>,
    /// Trust the certificates in this PEM file, and not the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl Options {
    pub async fn fetch(
        &self,
        url: &str,
        namespaces: &[String],
        labels: &[(String, String)],
    ) -> anyhow::Result<Vec<Series>> {
        let client = Client::new(self.connection(url)?)?;
        let end = self.at.unwrap_or_else(Timestamp::now).as_second();
        let end = UnixTime::try_from(end).ok().context("--at must be between 1970 and 2106")?;
        let start = end.saturating_sub(self.days * 86_400);
        let query = Query { start, end, namespaces: namespaces.to_vec(), labels: labels.to_vec() };

        let spinner = ProgressBar::new_spinner();
        let history = prometheus::fetch(&client, &query, |name| spinner.set_message(format!("Reading {name}"))).await;
        spinner.finish_and_clear();
        Ok(history?)
    }

    fn connection(&self, url: &str) -> anyhow::Result<Connection> {
        let auth = match (&self.token_file, &self.user, &self.password_file) {
            (Some(token), ..) => Some(Auth::Bearer(secret(token)?)),
            (None, Some(user), Some(password)) => Some(Auth::Basic { user: user.clone(), password: secret(password)? }),
            _ => None,
        };
        let ca = self.ca_file.as_deref().map(read).transpose()?.map(String::into_bytes);
        Ok(Connection { url: url.into(), auth, headers: self.headers.clone(), ca })
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Without the byte-order mark and line ending that an editor may add.
fn secret(path: &Path) -> anyhow::Result<String> {
    let secret = read(path)?.trim_matches(['\u{feff}', '\r', '\n']).to_owned();
    anyhow::ensure!(!secret.is_empty() && !secret.contains('\n'), "{} must hold one line", path.display());
    Ok(secret)
}

pub fn pair(text: &str, separator: char) -> Result<(String, String), String> {
    let (name, value) = text.split_once(separator).ok_or(format!("expected NAME{separator}VALUE"))?;
    Ok((name.trim().into(), value.trim().into()))
}
