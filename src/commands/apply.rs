//! `skerry apply`: applies files, or shows what that would do.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use kube::Client;
use serde_json::{Value, json};
use skerry_api::field::FieldError;
use skerry_operator::preview::{Plan, World};

use crate::manifests;
use crate::objects::{self, Applied};
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input; may be repeated
    #[arg(short, long, value_name = "PATH", required = true)]
    filename: Vec<PathBuf>,
    /// Change nothing, and show the plan
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Show live progress until everything is Ready
    #[arg(long)]
    wait: bool,
    /// How long --wait waits
    #[arg(long, default_value = "5m", value_parser = super::duration)]
    timeout: Duration,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let mut objects = manifests::read(&args.filename)?;
    objects.sort_by_key(|object| object["kind"] != "Namespace");
    let client = target.client().await?;
    let succeeded = match args.dry_run {
        true => preview(&client, &objects, args.output, target.cluster.is_none()).await?,
        false => apply(&client, &objects, &args).await?,
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// An object that is refused does not stop the others.
async fn apply(client: &Client, objects: &[Value], args: &Args) -> anyhow::Result<bool> {
    let (mut applied, mut refused) = (Vec::new(), Vec::new());
    for object in objects {
        match objects::apply(client, object, false).await {
            Ok(stored) => {
                if args.output == Format::Table {
                    output::print(format_args!("{} {}", stored.title(), stored.effect.as_str()))?;
                }
                warn_of_dropped_fields(object, &stored);
                applied.push(stored);
            }
            Err(error) => {
                eprintln!("error: {}: {}", objects::title(object), printable(&format!("{error:#}")));
                refused.push(identity(object, json!({"effect": "refused", "message": format!("{error:#}")})));
            }
        }
    }
    let is_ready = !args.wait || objects::wait(&mut applied, args.timeout).await?;
    for object in applied.iter().filter(|_| args.wait) {
        if let Some(ignored) = object.fields_ignored() {
            eprintln!("warning: {}: {}", object.title(), printable(&ignored));
        }
        if let Some(standing) = object.standing().filter(|standing| !standing.is_ready()) {
            eprintln!("error: {} is not Ready: {}", object.title(), printable(&standing.message));
        }
    }
    let succeeded = is_ready && refused.is_empty();
    if args.output == Format::Json {
        let report = |applied: &Applied| {
            let standing = applied.standing().filter(|_| args.wait);
            identity(&json!(applied.object), json!({"effect": applied.effect, "standing": standing}))
        };
        output::print_json(&Vec::from_iter(applied.iter().map(report).chain(refused)))?;
    }
    Ok(succeeded)
}

/// The API server checks each object and fills in its defaults. The operator's own functions then plan them together.
async fn preview(client: &Client, objects: &[Value], format: Format, is_management: bool) -> anyhow::Result<bool> {
    let mut checked = Vec::new();
    for object in objects {
        checked.push(dry_run(client, object).await);
    }
    let accepted: Vec<_> = checked.iter().flatten().map(|(applied, _)| json!(applied.object)).collect();
    let mut plans = vec![];
    if is_management {
        let mut world = World::read(client).await.map_err(objects::plain)?;
        world.observe(client, &crate::registry::transport(), &accepted).await;
        plans = world.preview(&accepted);
    }

    let (mut plans, mut reports, mut succeeded) = (plans.into_iter(), Vec::new(), true);
    for (object, checked) in objects.iter().zip(checked) {
        let (effect, absent_namespace, plan) = match checked {
            Ok((applied, absent)) => {
                warn_of_dropped_fields(object, &applied);
                (applied.effect.as_str(), absent, plans.next().unwrap_or_default())
            }
            Err(error) => (
                "",
                None,
                Plan { refused: vec![FieldError::new("the API server", format!("{error:#}"))], ..Plan::default() },
            ),
        };
        succeeded &= plan.refused.is_empty();
        let effect = if plan.refused.is_empty() { effect } else { "refused" };
        if format == Format::Table {
            output::print(format_args!("{} would be {effect}", objects::title(object)))?;
            output::plan::render(&plan).into_iter().try_for_each(output::print)?;
        }
        let is_given =
            |namespace: &String| objects.iter().any(|other| objects::title(other) == format!("namespace/{namespace}"));
        if let Some(namespace) = absent_namespace.filter(|namespace| !is_given(namespace)) {
            eprintln!("warning: {} needs the namespace {namespace}; create it first", objects::title(object));
        }
        reports.push(identity(object, json!({"effect": effect, "plan": plan})));
    }
    if format == Format::Json {
        output::print_json(&reports)?;
    }
    Ok(succeeded)
}

/// An object whose namespace does not exist yet is checked in the default one. That namespace is then returned too.
async fn dry_run(client: &Client, object: &Value) -> anyhow::Result<(Applied, Option<String>)> {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    match objects::apply(client, object, true).await {
        Err(error) if error.to_string() == format!("namespaces {namespace:?} not found") => {
            let mut elsewhere = object.clone();
            elsewhere["metadata"]["namespace"] = json!(client.default_namespace());
            let mut applied = objects::apply(client, &elsewhere, true).await?;
            (applied.effect, applied.object.metadata.namespace) = (objects::Effect::Created, Some(namespace.into()));
            Ok((applied, Some(namespace.into())))
        }
        result => Ok((result?, None)),
    }
}

/// An AlamedaService's spec keeps unknown keys, so the API server refuses none below it, and drops those in its blocks.
fn warn_of_dropped_fields(given: &Value, stored: &Applied) {
    if stored.kind() == "AlamedaService" {
        for path in dropped_fields(&given["spec"], &stored.object.data["spec"], "spec") {
            eprintln!("warning: {}: {}: there is no such field, so it has no effect", stored.title(), printable(&path));
        }
    }
}

/// The paths of the fields that have a value in `given` and are absent from `stored`.
fn dropped_fields(given: &Value, stored: &Value, path: &str) -> Vec<String> {
    let mut dropped = Vec::new();
    for (index, entry) in given.as_array().into_iter().flatten().enumerate() {
        dropped.extend(dropped_fields(entry, &stored[index], &format!("{path}[{index}]")));
    }
    for (name, value) in given.as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        match stored.get(name) {
            Some(kept) => dropped.extend(dropped_fields(value, kept, &path)),
            None if value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty()) => {}
            None => dropped.push(path),
        }
    }
    dropped
}

fn identity(object: &Value, mut report: Value) -> Value {
    report["kind"] = object["kind"].clone();
    report["namespace"] = object["metadata"]["namespace"].clone();
    report["name"] = object["metadata"]["name"].clone();
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_with_a_value_counts_as_dropped() {
        let given = json!({"ai": {"env": [{"name": "A", "vaule": "b"}], "image": null, "labels": {}, "replics": 0}});
        let stored = json!({"ai": {"env": [{"name": "A"}], "replicas": 1}});
        assert_eq!(dropped_fields(&given, &stored, "spec"), ["spec.ai.env[0].vaule", "spec.ai.replics"]);
    }
}
