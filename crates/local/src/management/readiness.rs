//! Asks the API server whether it is ready.

use std::fs;
use std::time::Duration;

use reqwest::{Certificate, Client, Identity};

use super::endpoints::Endpoints;
use super::layout::Layout;
use crate::error::{Error, IoContext, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Probe {
    client: Client,
    url: String,
}

impl Probe {
    pub fn new(layout: &Layout, endpoints: &Endpoints) -> Result<Self> {
        let read = |file| fs::read(layout.pki(file)).cannot("read", layout.pki(file));
        let (ca, admin) = (read("ca.crt")?, [read("admin.crt")?, read("admin.key")?].concat());
        skerry_provision::tls::install_provider();
        let client = || {
            let builder = Client::builder().tls_certs_only([Certificate::from_pem(&ca)?]);
            builder.identity(Identity::from_pem(&admin)?).no_proxy().timeout(TIMEOUT).build()
        };
        let client = client().map_err(|error| Error::Damaged { path: layout.pki(""), cause: error.to_string() })?;
        Ok(Self { client, url: format!("{}/readyz", endpoints.api_url()) })
    }

    pub async fn is_ready(&self) -> bool {
        self.client.get(&self.url).send().await.is_ok_and(|response| response.status().is_success())
    }
}
