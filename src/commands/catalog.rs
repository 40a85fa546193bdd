//! `skerry catalog`: lists the recipes.

use std::process::ExitCode;

use serde_json::json;
use skerry_api::names::spelling;
use skerry_operator::preview::read_catalogue;
use skerry_provision::catalogue::{Catalogue, Evidence, Recipe};

use crate::objects::plain;
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// List only Skerry's own recipes, without asking a management cluster for its administrator's
    #[arg(long)]
    built_in: bool,
    /// How to print the result; JSON also has each recipe's parameters
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let is_named = target.kubeconfig.is_some() || target.context.is_some();
    let is_reachable = is_named || target.management().is_ok_and(|management| management.is_embedded());
    let catalogue = match is_reachable && !args.built_in {
        true => read_catalogue(&target.management()?.client().await?).await.map_err(plain)?,
        false => Catalogue::new(None),
    };
    let (mut recipes, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for name in catalogue.names() {
        match catalogue.get(name) {
            Ok(recipe) => recipes.push((name, recipe)),
            Err(fault) => {
                eprintln!("error: {}", printable(&fault));
                code = ExitCode::FAILURE;
            }
        }
    }
    if let Some(fault) = catalogue.mirror().fault() {
        eprintln!("error: {fault}");
        code = ExitCode::FAILURE;
    }
    match args.output {
        Format::Json => output::print_json(&Vec::from_iter(recipes.into_iter().map(describe)))?,
        Format::Table => {
            let header = ["NAME", "ROLE", "SORT", "VERSION", "SUITS", "CHECKED", "SUMMARY"];
            output::print(output::table(header, recipes.into_iter().map(row)))?;
        }
    }
    Ok(code)
}

fn describe((name, recipe): (&str, &Recipe)) -> serde_json::Value {
    json!({
        "name": name,
        "role": recipe.role,
        "sort": recipe.sort().name(),
        "version": recipe.version,
        "distributions": recipe.platforms(),
        "checked": recipe.checked,
        "summary": recipe.summary,
        "parameters": recipe.parameters,
    })
}

fn row((name, recipe): (&str, &Recipe)) -> [String; 7] {
    let checked = match recipe.checked.as_ref().map(|checked| checked.how) {
        Some(Evidence::Run) => "run",
        Some(Evidence::Read) => "only read",
        None => "-",
    };
    let (role, suits) = (spelling(&recipe.role), Vec::from_iter(recipe.platforms().iter().map(spelling)).join(","));
    [name, &role, recipe.sort().name(), recipe.version.as_deref().unwrap_or("-"), &suits, checked, &recipe.summary]
        .map(printable)
}
