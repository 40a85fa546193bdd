//! The preloader: sends the optimizer history from Prometheus or CSV, and does so again if the optimizer loses it.

use std::path::Path;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, Config, ResourceExt};
use skerry_api::federatorai::settings::Settings;
use skerry_reconcile::{Starting, describe};
use skerry_rightsize::{ContainerId, Series, csv, prometheus};
use skerry_view::rightsizing::{Import, Imported, ImportedContainer, Kill, StoreSummary};

use crate::history::Slot;
use crate::prometheus::Server;
use crate::{DAY, Error};

const ROUTE: &str = "/api/v1/history";
/// Fourteen days of this many stay under the API's limit on a body.
const CONTAINERS_PER_REQUEST: usize = 20;
const MAX_DOWNLOAD: usize = 256 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Where the optimizer listens, and the file with the CA that signed its certificate.
pub struct Destination<'a> {
    pub url: &'a str,
    pub ca: &'a Path,
}

/// Returns only when a source fails, so that the pod's status, and from there the service's, says why.
/// `starting` is dropped once everything has been loaded.
pub async fn run(config: Config, settings: Settings, to: Destination<'_>, starting: Starting) -> Result<(), Error> {
    let cluster_url = to.url.parse().map_err(|_| Error::Setting(format!("{:?} is not a URL", to.url)))?;
    let mut optimizer = config.clone();
    (optimizer.cluster_url, optimizer.tls_server_name) = (cluster_url, None);
    (optimizer.root_cert, optimizer.root_cert_file) = (Some(vec![]), Some(to.ca.into()));
    let config_maps = Api::<ConfigMap>::default_namespaced(config.try_into()?);
    let preloader = Preloader { optimizer: optimizer.try_into()?, settings };
    let (mut starting, mut loaded) = (Some(starting), None);
    loop {
        let round = async {
            let store: StoreSummary = preloader.call(http::Request::get(ROUTE), vec![]).await?;
            let files = match &preloader.settings.preload_config_map {
                Some(name) => Some(config_maps.get_opt(name).await?.ok_or_else(|| missing(name))?),
                None => None,
            };
            let state = Some((store.id.clone(), files.as_ref().map(ResourceExt::resource_version)));
            if state != loaded {
                preloader.load(&store.namespaces, files).await?;
            }
            Ok(state)
        };
        match round.await {
            Ok(state) => (starting, loaded) = (None, state),
            Err(error @ Error::Kubernetes(_)) => tracing::warn!(%error, "waiting for the optimizer"),
            Err(error) => return Err(error),
        }
        let pause = if starting.is_some() { Duration::from_secs(1) } else { LONGEST_PAUSE };
        tokio::time::sleep(preloader.settings.interval.min(pause)).await;
    }
}

/// A path has a place for a kind only beside a namespace and a container, and for a container only beside a namespace.
fn path(id: &ContainerId) -> String {
    let container = id.container.clone().filter(|_| id.namespace.is_some());
    ContainerId { kind: id.kind.clone().filter(|_| container.is_some()), container, ..id.clone() }.to_string()
}

fn missing(name: &str) -> Error {
    Error::Setting(format!("SKERRY_PRELOAD_CONFIGMAP: there is no ConfigMap {name} in the service's namespace"))
}

struct Preloader {
    /// Carries the pod's token, as the API server's client does.
    optimizer: Client,
    settings: Settings,
}

impl Preloader {
    async fn load(&self, namespaces: &[String], files: Option<ConfigMap>) -> Result<(), Error> {
        if let Some(settings) = self.settings.prometheus.clone() {
            self.load_prometheus(&Server::new(settings)?, namespaces).await?;
        }
        if let Some(files) = files {
            let name = files.name_any();
            let texts = files.data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes()));
            for (key, content) in texts.chain(files.binary_data.into_iter().flatten().map(|(key, it)| (key, it.0))) {
                self.load_csv(&format!("ConfigMap {name}, {key}"), &key, &content).await?;
            }
        }
        if let Some(url) = &self.settings.preload_csv {
            let failed = |cause| Error::Setting(format!("cannot download SKERRY_PRELOAD_CSV: {cause}"));
            self.load_csv(
                "SKERRY_PRELOAD_CSV",
                url.rsplit('/').next().unwrap_or_default(),
                &download(url).await.map_err(failed)?,
            )
            .await?;
        }
        Ok(())
    }

    /// A namespace at a time, so that memory holds no more than one.
    async fn load_prometheus(&self, server: &Server, namespaces: &[String]) -> Result<(), Error> {
        let (end, mut empty) = (crate::now(), vec![]);
        for namespace in namespaces {
            match server.fetch(end - self.settings.preload_days * DAY, end, Some(namespace)).await {
                Err(error @ prometheus::Error::Empty { .. }) => empty.push(error),
                history => self.send(&format!("Prometheus at {}", server.client.server()), &history?).await?,
            }
        }
        let is_all_empty = empty.len() == namespaces.len();
        empty.pop().filter(|_| is_all_empty).map_or(Ok(()), |error| Err(error.into()))
    }

    async fn load_csv(&self, source: &str, file_name: &str, content: &[u8]) -> Result<(), Error> {
        let hints = csv::Hints { resource: csv::Amount::named_in(file_name), ..csv::Hints::default() };
        let history = tokio::task::block_in_place(|| csv::read_with(content, &hints)).map_err(|error| match error {
            csv::Error::UnknownResource => "it does not say what its values are; put cpu or memory in its name".into(),
            error => error.to_string(),
        });
        self.send(source, &history.map_err(|problem| Error::Setting(format!("{source}: {problem}")))?).await
    }

    async fn send(&self, source: &str, history: &[Series]) -> Result<(), Error> {
        let now = crate::now();
        let oldest = now - self.settings.preload_days * DAY;
        let container = |series: &Series| ImportedContainer {
            path: path(&series.id),
            samples: Slot::all(series).filter(|slot| (oldest..=now).contains(&slot.time)).map(Into::into).collect(),
            kills: series.kills.iter().map(|kill| Kill { time: kill.time, limit: kill.limit }).collect(),
            starts: series.starts.clone(),
        };
        let (mut added, mut recent, mut unmatched) = (0, 0, vec![]);
        for batch in history.chunks(CONTAINERS_PER_REQUEST) {
            let import = Import { source: source.into(), containers: batch.iter().map(container).collect() };
            recent += import.containers.iter().map(|container| container.samples.len()).sum::<usize>();
            let request = http::Request::post(ROUTE).header(http::header::CONTENT_TYPE, "application/json");
            let imported: Imported =
                self.call(request, serde_json::to_vec(&import).map_err(kube::Error::SerdeError)?).await?;
            added += imported.added;
            unmatched.extend(imported.unmatched);
        }
        tracing::info!(source, added, ?unmatched, "preloaded");
        if recent == 0 {
            let days = self.settings.preload_days;
            return Err(Error::Setting(format!("{source}: no sample is from the last {days} days")));
        }
        Ok(())
    }

    async fn call<T: serde::de::DeserializeOwned>(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> kube::Result<T> {
        self.optimizer.request(request.body(body).map_err(kube::Error::HttpError)?).await
    }
}

/// The URL may hold a secret, so no message repeats it.
async fn download(url: &str) -> Result<Vec<u8>, String> {
    let failed = |error: reqwest::Error| describe(&error.without_url());
    let client = reqwest::Client::builder().timeout(DOWNLOAD_TIMEOUT).build().map_err(failed)?;
    let mut answer = client.get(url).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let mut content = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(failed)? {
        content.extend_from_slice(&chunk);
        if content.len() > MAX_DOWNLOAD {
            return Err(format!("it is larger than {} MiB; compress it with gzip", MAX_DOWNLOAD >> 20));
        }
    }
    Ok(content)
}
