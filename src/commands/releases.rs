//! `skerry releases`: what clusters can be given, and from where.

use std::process::ExitCode;

use jiff::Zoned;
use serde_json::json;
use skerry_local::Home;
use skerry_provision::artifacts::{Offer, Wanted};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let artifacts = Home::from_env()?.artifacts()?;
    let (offers, default) = (artifacts.offers().await?, artifacts.choose(Wanted::default(), None).await.ok());
    let is_default = |offer: &Offer| default.as_ref().is_some_and(|it| it.version_of(offer.project) == offer.version);
    match args.output {
        Format::Json => output::print_json(&Vec::from_iter(offers.iter().map(|offer| {
            json!({
                "project": offer.project.to_string(), "version": offer.version, "source": offer.publisher,
                "pinned": offer.is_pinned_by_user, "endOfLife": offer.end_of_life, "tested": offer.is_tested,
                "default": is_default(offer),
            })
        })))?,
        Format::Table => {
            let yes_or = |is_so, otherwise: &str| if is_so { "yes" } else { otherwise }.to_owned();
            let rows = offers.iter().map(|offer| {
                let end = offer
                    .end_of_life
                    .map(|end| format!("{end}{}", if end < Zoned::now().date() { " (past)" } else { "" }));
                let source =
                    format!("{}{}", offer.publisher, if offer.is_pinned_by_user { ", by your pins" } else { "" });
                let (tested, default) = (yes_or(offer.is_tested, "no"), yes_or(is_default(offer), ""));
                [offer.project.to_string(), offer.version.clone(), source, end.unwrap_or_default(), tested, default]
            });
            output::print(output::table(["PROJECT", "VERSION", "SOURCE", "END OF LIFE", "TESTED", "DEFAULT"], rows))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
