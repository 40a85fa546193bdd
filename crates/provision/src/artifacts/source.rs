//! Where packages come from: the conda-forge channel, Debian and the upstream projects, or a mirror of them at a URL
//! or in a folder.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use rattler_conda_types::{Channel, ChannelConfig};
use reqwest::Url;

use super::body::Body;
use super::cache::Partial;
use super::pins::{Format, Pin};
use super::{Error, debian};

const CHANNEL: &str = "conda-forge";
/// Ten times the largest package, so that a source that never ends cannot fill the disk.
const MAX_PACKAGE_BYTES: u64 = 1 << 30;
const MAX_LIST_BYTES: usize = 4 << 20;

/// A place to download packages from, and optionally the user's own pins for them.
#[derive(Clone, Default)]
pub struct Source {
    location: Location,
    pins: Option<PathBuf>,
    /// Whether it keeps to conda-forge and Debian, but for the user's own pins.
    is_packaged: bool,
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
    /// The publishers, or what `SKERRY_MIRROR` names, as far as `SKERRY_SOURCES` allows and with the pins in the file
    /// `SKERRY_PINS`.
    pub fn from_env() -> Result<Self, Error> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let source = variable("SKERRY_MIRROR").map_or_else(Self::default, Self::mirror);
        let is_packaged = match variable("SKERRY_SOURCES").unwrap_or("all".into()).to_string_lossy().trim() {
            "all" => false,
            "packaged" => true,
            other => return Err(Error::Sources(other.into())),
        };
        Ok(Self { pins: variable("SKERRY_PINS").map(PathBuf::from), is_packaged, ..source })
    }

    /// Keeps to conda-forge and Debian.
    pub fn packaged(self) -> Self {
        Self { is_packaged: true, ..self }
    }

    pub fn is_packaged(&self) -> bool {
        self.is_packaged
    }

    /// A URL or a folder that holds each pinned file under its path.
    pub fn mirror(place: impl Into<OsString>) -> Self {
        let place = place.into();
        let location = match place.to_str().and_then(|text| Url::parse(text).ok()) {
            Some(url) if url.has_host() => Location::Url(url),
            Some(url) => Location::Folder(url.to_file_path().unwrap_or_else(|()| place.into())),
            None => Location::Folder(place.into()),
        };
        Self { location, ..Self::default() }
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
            Location::Publisher if matches!(pin.format, Format::Deb(_)) => "Debian's archive".into(),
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
        let mirrored = match &self.location {
            Location::Folder(folder) => Body::open(&folder.join(&pin.file)).await,
            Location::Url(mirror) => Body::get(below(mirror.clone(), &pin.file)).await,
            Location::Publisher => return Body::get(published_at(pin).await?).await,
        };
        match mirrored {
            // A site without a way out has its own Debian archive in this machine's settings.
            Err(cause) if matches!(pin.format, Format::Deb(_)) => {
                async { Body::get(published_at(pin).await?).await }.await.map_err(|_| cause)
            }
            mirrored => mirrored,
        }
    }

    pub(super) fn is_mirror(&self) -> bool {
        !matches!(self.location, Location::Publisher)
    }

    /// A list of versions or of hashes. Anyone on the way could forge one that comes over plain HTTP.
    pub(super) async fn read_list(&self, path: &str) -> Result<String, String> {
        let is_local = |url: &Url| matches!(url.host_str(), Some("127.0.0.1" | "[::1]" | "localhost"));
        let body = match &self.location {
            Location::Folder(folder) => Body::open(&folder.join(path)).await,
            Location::Url(mirror) if mirror.scheme() != "https" && !is_local(mirror) => {
                Err("a mirror without HTTPS serves only pinned files".into())
            }
            Location::Url(mirror) => Body::try_briefly(below(mirror.clone(), path)).await,
            Location::Publisher => Body::try_briefly(parse(&format!("https://{path}"))?).await,
        };
        body?.text(MAX_LIST_BYTES).await
    }

    /// The names in a folder of a mirror that is itself a folder, one on each line.
    pub(super) fn list_folder(&self, path: &str) -> Option<String> {
        let Location::Folder(folder) = &self.location else { return None };
        let entries = std::fs::read_dir(folder.join(path)).into_iter().flatten().flatten();
        Some(entries.map(|entry| format!("{}\n", entry.file_name().display())).collect())
    }
}

fn parse(url: &str) -> Result<Url, String> {
    Url::parse(url).map_err(|error| error.to_string())
}

pub(super) async fn published_at(pin: &Pin) -> Result<Url, String> {
    if let Some(path) = pin.file.strip_prefix(debian::FOLDER) {
        return Ok(below(debian::archive().await?, path));
    }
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
