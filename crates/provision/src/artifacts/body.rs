//! The content of a file or a URL, piece by piece.

use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use tokio::io::AsyncReadExt;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(120);

pub enum Body {
    File(tokio::fs::File),
    Http(reqwest::Response),
}

impl Body {
    pub async fn open(path: &Path) -> Result<Self, String> {
        tokio::fs::File::open(path).await.map(Self::File).map_err(|error| error.to_string())
    }

    pub async fn get(url: Url) -> Result<Self, String> {
        Self::get_within(url, CONNECT_TIMEOUT, STALL_TIMEOUT).await
    }

    /// For what can be done without: a source that cannot be reached then costs a moment.
    pub async fn try_briefly(url: Url) -> Result<Self, String> {
        Self::get_within(url, Duration::from_secs(3), Duration::from_secs(10)).await
    }

    async fn get_within(url: Url, connecting: Duration, stalling: Duration) -> Result<Self, String> {
        crate::tls::install_provider();
        let client = reqwest::Client::builder()
            .user_agent(concat!("skerry/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(connecting)
            .read_timeout(stalling)
            .build()
            .map_err(root_cause)?;
        let response = client.get(url).send().await.and_then(reqwest::Response::error_for_status);
        response.map(Body::Http).map_err(root_cause)
    }

    pub async fn text(mut self, max_bytes: usize) -> Result<String, String> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend(chunk);
            if bytes.len() > max_bytes {
                return Err(format!("it is larger than {} MiB", max_bytes >> 20));
            }
        }
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
    }

    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, String> {
        match self {
            Self::File(file) => {
                let mut chunk = Vec::with_capacity(1 << 20);
                let length = file.read_buf(&mut chunk).await.map_err(|error| error.to_string())?;
                Ok((length > 0).then_some(chunk))
            }
            Self::Http(response) => Ok(response.chunk().await.map_err(root_cause)?.map(Vec::from)),
        }
    }
}

/// The innermost error is the one that says what happened. The URL is left out, since it may hold a token.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
