//! The few calls of Prometheus's HTTP API that we make, and what their failures mean.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use reqwest::{
    Certificate, RequestBuilder, StatusCode, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{Error, Window};
use crate::{UnixTime, completeness::Completeness, history::STEP};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Just over Prometheus's own default limit on a query, so that its explanation arrives first.
const TIMEOUT: Duration = Duration::from_secs(130);
const MAX_RESPONSE_BYTES: usize = 256 << 20;

pub type Labels = BTreeMap<String, String>;

/// How to reach a server. It is not `Debug`, as it holds secrets.
#[derive(Clone, Default)]
pub struct Connection {
    pub url: String,
    pub auth: Option<Auth>,
    pub headers: Vec<(String, String)>,
    /// Certificates in PEM to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
}

#[derive(Clone)]
pub enum Auth {
    Bearer(String),
    Basic { user: String, password: String },
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    auth: Option<Auth>,
}

/// One series of a query's result.
#[derive(Deserialize)]
pub struct Points {
    pub metric: Labels,
    #[serde(default)]
    values: Vec<(f64, String)>,
    value: Option<(f64, String)>,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Answer<T> {
    Success {
        data: Option<T>,
        #[serde(flatten)]
        completeness: Completeness,
    },
    Error {
        error: String,
    },
}

#[derive(Default, Deserialize)]
struct QueryResult {
    result: Vec<Points>,
}

impl Points {
    /// The points that are numbers.
    pub fn iter(&self) -> impl Iterator<Item = (UnixTime, f64)> {
        let points = self.values.iter().chain(&self.value);
        points
            .filter_map(|(time, value)| Some((*time as UnixTime, value.parse().ok().filter(|v: &f64| v.is_finite())?)))
    }

    /// Of an instant query.
    pub fn value(&self) -> Option<f64> {
        self.iter().next().map(|(_, value)| value)
    }
}

impl Client {
    /// The process must have installed a rustls provider, as `main` does.
    pub fn new(Connection { url, auth, headers, ca }: Connection) -> Result<Self, Error> {
        let invalid = |problem: &str| Error::Connection(problem.into());
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| invalid("the Prometheus address is not a URL such as http://localhost:9090"))?;
        let headers = headers.iter().map(|(name, value)| header(name, value)).collect::<Result<HeaderMap, _>>()?;
        // A redirect would carry custom headers to another host, and usually leads to a login page.
        let mut http = reqwest::Client::builder()
            .default_headers(headers)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        if let Some(pem) = ca {
            let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
            http = http.tls_certs_only(roots.ok_or_else(|| invalid("the CA file holds no certificate in PEM"))?);
        }
        Ok(Self { http: http.build().map_err(|error| Error::Connection(root_cause(&error)))?, url, auth })
    }

    /// The address, without any credentials in it.
    pub fn server(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'))
    }

    pub(super) async fn label_values(
        &self,
        label: &str,
        selector: &str,
        window: Window,
    ) -> Result<BTreeSet<String>, Error> {
        let request = self.http.get(self.endpoint(&format!("label/{label}/values"))).query(&[("match[]", selector)]);
        self.send(request.query(&[("start", window.start), ("end", window.end)])).await
    }

    pub(super) async fn label_names(&self, selector: &str, window: Window) -> Result<BTreeSet<String>, Error> {
        let request = self.http.get(self.endpoint("labels")).query(&[("match[]", selector)]);
        self.send(request.query(&[("start", window.start), ("end", window.end)])).await
    }

    /// The labels of matching series, from the index alone.
    pub(super) async fn series(&self, selector: &str, window: Window) -> Result<Vec<Labels>, Error> {
        let request = self.http.get(self.endpoint("series")).query(&[("match[]", selector)]);
        self.send(request.query(&[("start", window.start), ("end", window.end)])).await
    }

    pub(super) async fn instant(&self, query: &str, time: UnixTime) -> Result<Vec<Points>, Error> {
        let request = self.http.post(self.endpoint("query")).form(&[("query", query), ("time", &time.to_string())]);
        Ok(self.send::<QueryResult>(request).await?.result)
    }

    /// Evaluates `query` at the end of each five minutes of the window.
    pub(super) async fn range(&self, query: &str, window: Window) -> Result<Vec<Points>, Error> {
        self.range_every(STEP, query, Window { start: window.start + STEP, ..window }).await
    }

    /// Evaluates `query` at the start of the window, and every `step` seconds up to its end.
    pub(super) async fn range_every(&self, step: u32, query: &str, window: Window) -> Result<Vec<Points>, Error> {
        let [start, end, step] = [window.start, window.end, step].map(|seconds| seconds.to_string());
        let form = [("query", query), ("start", &start), ("end", &end), ("step", &step)];
        Ok(self.send::<QueryResult>(self.http.post(self.endpoint("query_range")).form(&form)).await?.result)
    }

    fn endpoint(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/api/v1/{path}", self.url.path().trim_end_matches('/')));
        url
    }

    async fn send<T: DeserializeOwned + Default>(&self, request: RequestBuilder) -> Result<T, Error> {
        // Thanos, and then VictoriaMetrics, fail a query with these instead of leaving out a store that is down.
        let request = request.query(&[("partial_response", "false"), ("deny_partial_response", "1")]);
        let request = match &self.auth {
            Some(Auth::Bearer(token)) => request.bearer_auth(token),
            Some(Auth::Basic { user, password }) => request.basic_auth(user, Some(password)),
            None => request,
        };
        let unreachable = |error: reqwest::Error| {
            let error = error.without_url();
            Error::Unreachable { server: self.server(), cause: root_cause(&error) }
        };
        let mut response = request.send().await.map_err(unreachable)?;
        let (server, status) = (self.server(), response.status());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                return Err(Error::Failed { server, message: "the answer is larger than 256 MiB".into() });
            }
        }
        match (status, serde_json::from_slice(&body)) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Err(Error::Refused { server, status }),
            (_, Ok(Answer::Success { data, completeness })) => match completeness.gap() {
                Some(warning) => Err(Error::Partial { server, warning }),
                None => Ok(data.unwrap_or_default()),
            },
            (_, Ok(Answer::Error { error })) => Err(Error::Failed { server, message: error }),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(Error::Unreachable { server, cause: format!("it, or a proxy before it, answered {status}") })
            }
            _ => Err(Error::NotPrometheus { server, status }),
        }
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    let invalid = || Error::Connection(format!("header {name:?} has a character that HTTP does not allow"));
    let mut value = HeaderValue::from_str(value).map_err(|_| invalid())?;
    value.set_sensitive(true);
    Ok((name.parse().map_err(|_| invalid())?, value))
}

/// reqwest's own message says only that a request failed.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
