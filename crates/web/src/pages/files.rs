//! The templates and assets, which are built into the binary.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::LazyLock;

use axum::http::header;
use axum::{Router, routing};
use minijinja::{Environment, Error, UndefinedBehavior, Value};

use super::{tone, units};

macro_rules! built_in {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+]
    };
}

const TEMPLATES: &[(&str, &str)] = built_in!("templates":
    "layout.html", "parts.html", "fleet.html", "hosts.html", "clusters.html", "slices.html", "in-cluster.html",
    "cluster.html", "nodes.html", "sleep.html", "workloads.html", "workload.html", "unread.html", "sign-in.html",
    "problem.html", "apps.html", "bundles.html", "paging.html"
);
const ASSETS: &[(&str, &str)] = built_in!("assets": "style.css", "live.js", "icon.svg", "land.svg");

/// Names a checkout's `crates/web`, whose files are then read at each request. It is for working on them.
static CHECKOUT: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("SKERRY_WEB_FILES").map(Into::into));

fn read(folder: &str, (name, built_in): (&str, &'static str)) -> Cow<'static, str> {
    let edited = CHECKOUT.as_ref().and_then(|root| std::fs::read_to_string(root.join(folder).join(name)).ok());
    edited.map_or(built_in.into(), Into::into)
}

pub fn render(template: &str, values: Value) -> Result<String, Error> {
    static SHARED: LazyLock<Environment<'static>> = LazyLock::new(environment);
    let fresh = CHECKOUT.as_ref().map(|_| environment());
    fresh.as_ref().unwrap_or_else(|| &*SHARED).get_template(template)?.render(values)
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_loader(|name| {
        Ok(TEMPLATES.iter().find(|file| file.0 == name).map(|file| read("templates", *file).into_owned()))
    });
    environment.add_filter("cores", units::cores);
    environment.add_filter("bytes", units::bytes);
    environment.add_filter("energy", units::energy);
    environment.add_filter("fixed", |number: f64, digits: usize| format!("{number:.digits$}"));
    environment.add_filter("money", units::money);
    environment.add_filter("span", units::span);
    environment.add_filter("moment", |time: String| units::moment(&time));
    environment.add_filter("segment", |name: String| units::segment(&name));
    environment.add_filter("tone", tone::class);
    environment
}

/// They hold nothing of the fleet, so they need no token.
pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    ASSETS.iter().fold(Router::new(), |router, &file| {
        let media = match file.0.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            _ => "image/svg+xml",
        };
        let caching = if CHECKOUT.is_some() { "no-store" } else { "max-age=600" };
        let headers = [(header::CONTENT_TYPE, media), (header::CACHE_CONTROL, caching)];
        router
            .route(&format!("/assets/{}", file.0), routing::get(move || async move { (headers, read("assets", file)) }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_compiles_and_none_turns_escaping_off() {
        let environment = environment();
        for (name, source) in TEMPLATES {
            environment.get_template(name).unwrap();
            assert!(name.ends_with(".html") && !source.contains("safe") && !source.contains("autoescape"), "{name}");
        }
    }
}
