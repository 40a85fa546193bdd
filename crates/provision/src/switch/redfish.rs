//! Redfish: a system's `PowerState` and its action `ComputerSystem.Reset`, and its chassis' power reading. The crates for
//! it model the whole of the standard, and bring a TLS stack of their own.

use async_trait::async_trait;
use reqwest::header::{ACCEPT, HOST, LOCATION};
use reqwest::{Client, StatusCode, Url, redirect};
use serde_json::{Value, json};
use skerry_api::skerry::{PowerState, PowerStatus};

use super::{Bmc, Button, Credentials, Error, PATIENCE, certificate};
use crate::artifacts::root_cause;
use crate::step::tail;
use crate::transport::Tunnel;

const SYSTEMS: &str = "/redfish/v1/Systems";
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 2;

pub struct Redfish {
    client: Client,
    url: Url,
    credentials: Credentials,
    tunnel: Option<Tunnel>,
}

impl Redfish {
    /// The tunnel, if there is one, leads to the URL's host and port.
    pub fn new(
        url: Url,
        ca_bundle: Option<&str>,
        credentials: Credentials,
        tunnel: Option<Tunnel>,
    ) -> Result<Self, Error> {
        crate::tls::install_provider();
        let mut client = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(PATIENCE);
        if url.scheme() == "https" {
            let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            client = client.tls_backend_preconfigured(certificate::config(name, ca_bundle).map_err(Error::Untrusted)?);
        } else {
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.build().map_err(|error| Error::Failed(root_cause(error)))?, url, credentials, tunnel })
    }

    /// Of a link or a redirect only the path counts, so the password goes nowhere but to the BMC.
    async fn send(&self, path: &str, body: Option<&Value>) -> Result<Value, Error> {
        let (mut url, mut path) = (self.url.clone(), path.to_owned());
        if let Some(Tunnel { local, .. }) = &self.tunnel {
            let _ = (url.set_ip_host(local.ip()), url.set_port(Some(local.port())));
        }
        for _ in 0..=MAX_REDIRECTS {
            url.set_path(&path);
            let request =
                body.map_or_else(|| self.client.get(url.clone()), |body| self.client.post(url.clone()).json(body));
            let request = request.header(HOST, self.url.authority()).header(ACCEPT, "application/json");
            let request = request.basic_auth(&self.credentials.username, Some(&self.credentials.password));
            let mut response = request.send().await.map_err(unanswered)?;
            let (status, location) = (response.status(), response.headers().get(LOCATION));
            let location = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            if let Some(location) = location.filter(|_| status.is_redirection()) {
                path = location.path().into();
                continue;
            }
            let mut answer = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
                answer.extend(chunk);
                if answer.len() > MAX_ANSWER_BYTES {
                    return Err(Error::Failed(format!("answers {path} with more than 1 MiB")));
                }
            }
            let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
            let error = &answer["error"];
            let why = error["@Message.ExtendedInfo"][0]["Message"].as_str().or(error["message"].as_str());
            return match status {
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Error::Refused),
                _ if status.is_success() => Ok(answer),
                _ => Err(Error::Failed(format!("answers {path} with {status}: {}", tail(why.unwrap_or("no reason"))))),
            };
        }
        Err(Error::Failed("goes on redirecting; give the URL that it leads to".into()))
    }

    async fn follow(&self, link: &Value) -> Option<Value> {
        self.send(link["@odata.id"].as_str()?, None).await.ok()
    }

    /// The one that the URL names, or else the BMC's only one.
    async fn system(&self) -> Result<Value, Error> {
        let path = self.url.path().trim_end_matches('/');
        if path.len() > SYSTEMS.len() {
            return self.send(path, None).await;
        }
        let systems = self.send(SYSTEMS, None).await?;
        let members = systems["Members"].as_array().into_iter().flatten();
        match Vec::from_iter(members.filter_map(|member| member["@odata.id"].as_str()))[..] {
            [only] => self.send(only, None).await,
            [] => Err(Error::Failed("lists no Redfish system".into())),
            ref several => {
                Err(Error::Failed(format!("has several systems; end the URL in one of {}", tail(&several.join(" ")))))
            }
        }
    }

    async fn watts(&self, system: &Value) -> Option<u32> {
        let chassis = self.follow(&system["Links"]["Chassis"][0]).await?;
        let metrics = self.follow(&chassis["EnvironmentMetrics"]).await;
        let watts = match metrics.and_then(|metrics| metrics["PowerWatts"]["Reading"].as_f64()) {
            Some(watts) => watts,
            None => self.follow(&chassis["Power"]).await?["PowerControl"][0]["PowerConsumedWatts"].as_f64()?,
        };
        Some(watts.round() as u32).filter(|watts| *watts > 0)
    }
}

fn unanswered(error: reqwest::Error) -> Error {
    match (error.is_timeout(), root_cause(error)) {
        (true, _) => Error::Silent(format!("nothing came within {}s", PATIENCE.as_secs())),
        (_, cause) if cause.contains("certificate") => Error::Untrusted(cause),
        (_, cause) => Error::Silent(cause),
    }
}

#[async_trait]
impl Bmc for Redfish {
    async fn read(&self) -> Result<PowerStatus, Error> {
        let system = self.system().await?;
        let state = match system["PowerState"].as_str() {
            Some("On" | "PoweringOn" | "PoweringOff" | "Paused") => PowerState::On,
            Some("Off") => PowerState::Off,
            _ => PowerState::Unknown,
        };
        Ok(PowerStatus { state, watts: self.watts(&system).await })
    }

    async fn press(&self, button: Button) -> Result<(), Error> {
        let system = self.system().await?;
        let target = system["Actions"]["#ComputerSystem.Reset"]["target"].as_str();
        let target = target.ok_or_else(|| Error::Failed("offers no way to reset its system".into()))?;
        let reset = match button {
            Button::On => "On",
            Button::ShutDown => "GracefulShutdown",
            Button::Off => "ForceOff",
        };
        self.send(target, Some(&json!({"ResetType": reset}))).await.map(drop)
    }
}
