//! The Prometheus server that the settings name.

use skerry_api::federatorai::settings::Prometheus;
use skerry_rightsize::prometheus::{self, Auth, Client, Connection, Error, Query};
use skerry_rightsize::{Series, UnixTime};

pub struct Server {
    pub client: Client,
    pub labels: Vec<(String, String)>,
}

impl Server {
    pub fn new(settings: Prometheus) -> Result<Self, Error> {
        let Prometheus { url, token, user, password, headers, labels, ca } = settings;
        let basic = user.map(|user| Auth::Basic { user, password: password.unwrap_or_default() });
        let connection = Connection { url, auth: token.map(Auth::Bearer).or(basic), headers, ca: ca.map(Into::into) };
        Ok(Self { client: Client::new(connection)?, labels })
    }

    /// Of all namespaces, if none is given.
    pub async fn fetch(&self, start: UnixTime, end: UnixTime, namespace: Option<&str>) -> Result<Vec<Series>, Error> {
        let namespaces = namespace.into_iter().map(Into::into).collect();
        prometheus::fetch(&self.client, &Query { start, end, namespaces, labels: self.labels.clone() }, |_| {}).await
    }
}
