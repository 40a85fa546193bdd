//! Where packages come from: the conda-forge channel and the upstream projects, or a mirror of them at a URL or in a
//! folder.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use rattler_conda_types::{Channel, ChannelConfig};
use reqwest::Url;

use super::Error;
use super::body::Body;
use super::cache::Partial;
use super::pins::Pin;

const CHANNEL: &str = "conda-forge";
/// Ten times the largest package, so that a source that never ends cannot fill the disk.
const MAX_PACKAGE_BYTES: u64 = 1 << 30;

/// A place to download packages from, and optionally the user's own pins for them.
#[derive(Clone, Default)]
pub struct Source {
    location: Location,
    pins: Option<PathBuf>,
}

#[derive(Clone, Default)]
enum Location {
    /// The channel or the upstream project, as each pin says.
    #[default]
    Publisher,
    Url(Url),
    Folder(PathBuf),
}

impl Source {
    /// The publishers, or what `SKERRY_MIRROR` names, with the pins in the file `SKERRY_PINS`.
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let source = variable("SKERRY_MIRROR").map_or_else(Self::default, Self::mirror);
        Self { pins: variable("SKERRY_PINS").map(PathBuf::from), ..source }
    }

    /// A URL or a folder that holds each pinned file under its path.
    pub fn mirror(place: impl Into<OsString>) -> Self {
        let place = place.into();
        let location = match place.to_str().and_then(|text| Url::parse(text).ok()) {
            Some(url) if url.has_host() => Location::Url(url),
            Some(url) => Location::Folder(url.to_file_path().unwrap_or_else(|()| place.into())),
            None => Location::Folder(place.into()),
        };
        Self { location, pins: None }
    }

    /// Prefers the pins in `file` to the built-in ones. It is read at each use, so fixing it needs no restart.
    pub fn with_pins(self, file: PathBuf) -> Self {
        Self { pins: Some(file), ..self }
    }

    pub fn pins(&self) -> Option<&Path> {
        self.pins.as_deref()
    }

    /// Where this file comes from, for a message.
    pub(super) fn origin(&self, pin: &Pin) -> String {
        match self.location {
            Location::Publisher if pin.is_upstream() => "its upstream project".into(),
            _ => self.to_string(),
        }
    }

    /// Writes the pinned file into `target`, unverified.
    pub(super) async fn download(&self, pin: &Pin, target: &mut Partial) -> Result<(), Error> {
        let failed = |cause| Error::Download { file: pin.file.clone(), origin: self.origin(pin), cause };
        tracing::info!(file = pin.file, source = self.origin(pin), "downloading");
        let mut body = self.open(pin).await.map_err(failed)?;
        let mut size = 0;
        while let Some(chunk) = body.chunk().await.map_err(failed)? {
            size += chunk.len() as u64;
            if size > MAX_PACKAGE_BYTES {
                return Err(failed("it is larger than 1 GiB".to_owned()));
            }
            target.write_all(&chunk).map_err(|cause| Error::Cache { path: target.path().to_owned(), cause })?;
        }
        Ok(())
    }

    async fn open(&self, pin: &Pin) -> Result<Body, String> {
        match &self.location {
            Location::Folder(folder) => Body::open(&folder.join(&pin.file)).await,
            Location::Url(mirror) => Body::get(below(mirror.clone(), &pin.file)).await,
            Location::Publisher => Body::get(published_at(pin)?).await,
        }
    }
}

pub(super) fn published_at(pin: &Pin) -> Result<Url, String> {
    let parse = |text: &str| Url::parse(text).map_err(|error| error.to_string());
    if pin.is_upstream() {
        return parse(&format!("https://{}", pin.file));
    }
    let channel = Channel::from_name(CHANNEL, &ChannelConfig::default_with_root_dir(PathBuf::new()));
    Ok(below(parse(channel.base_url.as_str())?, &pin.file))
}

fn below(mut url: Url, file: &str) -> Url {
    url.set_path(&format!("{}/{file}", url.path().trim_end_matches('/')));
    url
}

/// Names the source without its credentials, which a URL may carry in any part but its origin.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Location::Publisher => write!(f, "the {CHANNEL} channel"),
            Location::Url(url) => write!(f, "the mirror at {}", url.origin().ascii_serialization()),
            Location::Folder(folder) => write!(f, "the folder {}", folder.display()),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
