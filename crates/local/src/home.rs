//! The two folders that Skerry keeps on this machine: the home, for state, and the cache, for downloads.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skerry_provision::artifacts::Artifacts;
use skerry_provision::transport::keys;

use crate::error::{Error, IoContext, Result};
use crate::owner::Owner;

/// The version of the home's layout and of every file in it.
const FORMAT: u32 = 1;
const STATE: &str = "state.json";
/// What a purge deletes beside the state file. `power` stays, since its journals hold simulated trees' original values.
const ENTRIES: [&str; 7] = ["kubeconfig", "logs", "osimages", "plane", "sandbox", "snapshots", "ssh"];

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    /// Tells this home's interfaces and cgroups from those of other homes.
    #[serde(default)]
    id: u32,
}

/// Where state and downloads live. Making a `Home` touches nothing; the folders appear when first written to.
#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    cache: PathBuf,
    /// As if `SKERRY_SOURCES` were `packaged`.
    pub(crate) is_packaged: bool,
}

impl Home {
    /// `$SKERRY_HOME` and `$SKERRY_CACHE`, or else the caller's XDG folders.
    pub fn from_env() -> Result<Self> {
        Self::new(
            locate("SKERRY_HOME", "XDG_STATE_HOME", ".local/state")?,
            locate("SKERRY_CACHE", "XDG_CACHE_HOME", ".cache")?,
        )
    }

    pub fn new(path: impl AsRef<Path>, cache: impl AsRef<Path>) -> Result<Self> {
        let absolute = |path: &Path| path::absolute(path).cannot("locate", path);
        Ok(Self { path: absolute(path.as_ref())?, cache: absolute(cache.as_ref())?, is_packaged: false })
    }

    /// Keeps it, and an operator that it starts, to conda-forge and Debian.
    pub fn packaged(self) -> Self {
        Self { is_packaged: true, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// Where the operator keeps its copies of clusters' snapshots.
    pub fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// Where the operator keeps its copies of OS images. They are not in the cache, since their sources may be gone.
    pub fn os_images(&self) -> PathBuf {
        self.path.join("osimages")
    }

    /// The binaries in the cache, which is made for the caller if missing.
    pub fn artifacts(&self) -> Result<Artifacts> {
        self.create_cache()?;
        Ok(Artifacts::new(self.cache.clone(), self.source()?))
    }

    /// Skerry's own key for logging in to hosts, made on first use, as OpenSSH text.
    pub fn ssh_private_key(&self) -> Result<String> {
        self.create()?;
        self.read_or_create(&self.ssh_key_path(), || keys::generate().map_err(Error::SshKey))
    }

    /// Makes this the home's key, unless it has one. Sandbox hosts let in only the home's.
    pub fn adopt_ssh_key(&self, key: String) -> Result<()> {
        self.create()?;
        self.read_or_create(&self.ssh_key_path(), || Ok(key)).map(drop)
    }

    /// The line for `authorized_keys` that lets [`Self::ssh_private_key`] in.
    pub fn ssh_public_key(&self) -> Result<String> {
        keys::public_half(&self.ssh_private_key()?)
            .map_err(|error| Error::Damaged { path: self.ssh_key_path(), cause: error.to_string() })
    }

    fn ssh_key_path(&self) -> PathBuf {
        self.path.join("ssh/id_ed25519")
    }

    /// Deletes Skerry's files, and the folder if that empties it. The management cluster and the sandbox must be gone
    /// already.
    pub fn purge(&self) -> Result<()> {
        if self.id()?.is_none() {
            return Ok(());
        }
        // The state file goes last, so that a purge that was cut short can be run again.
        ENTRIES.into_iter().chain([STATE]).try_for_each(|entry| remove(&self.path.join(entry)))?;
        // Fails where the user keeps files of their own in it, or it is a mount point.
        let _ = fs::remove_dir(&self.path);
        Ok(())
    }

    /// The home's id, or `None` if it has not been made.
    pub(crate) fn id(&self) -> Result<Option<u32>> {
        let path = self.path.join(STATE);
        match read_json::<State>(&path)? {
            Some(State { version, .. }) if version != FORMAT => Err(Error::NewerHome { path, version }),
            state => Ok(state.map(|state| state.id)),
        }
    }

    /// Makes the home if it is missing, and returns its id.
    pub(crate) fn create(&self) -> Result<u32> {
        loop {
            // Looked for first: if another process made the entry, it made the state file before that.
            let entry = ENTRIES.into_iter().map(|entry| self.path.join(entry)).find(|path| path.exists());
            if let Some(id) = self.id()? {
                return Ok(id);
            }
            let path = self.path.join(STATE);
            if let Some(foreign) = entry.or_else(|| path.is_symlink().then(|| path.clone())) {
                return Err(Error::ForeignHome(foreign));
            }
            to_json(&State { version: FORMAT, id: rand::random() })
                .and_then(|json| self.owner().write_once(&path, &json))
                .cannot("write", path)?;
        }
    }

    pub(crate) fn create_cache(&self) -> Result<()> {
        Owner::caller().create_folder(&self.cache).cannot("create", &self.cache)
    }

    pub(crate) fn owner(&self) -> Owner {
        Owner::of(&self.path)
    }

    pub(crate) fn write(&self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.owner().write(path, content.as_ref()).cannot("write", path)
    }

    pub(crate) fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.write(path, to_json(value).cannot("write", path)?)
    }

    /// Reads a file that is made once and never changed, such as a key.
    pub(crate) fn read_or_create(&self, path: &Path, make: impl FnOnce() -> Result<String>) -> Result<String> {
        if !path.exists() {
            self.owner().write_once(path, make()?.as_bytes()).cannot("write", path)?;
        }
        fs::read_to_string(path).cannot("read", path)
    }

    /// Waits until this process alone may change one of the home's folders, which lasts until the result is dropped.
    pub(crate) fn lock(&self, folder: &Path) -> Result<File> {
        self.create()?;
        self.owner().create_folder(folder).cannot("create", folder)?;
        lock(folder)
    }
}

fn locate(variable: &'static str, xdg_variable: &str, fallback: &str) -> Result<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let xdg = || set(xdg_variable).filter(|path| path.is_absolute());
    set(variable)
        .or_else(|| Some(xdg().or_else(|| Some(Owner::caller().home_folder()?.join(fallback)))?.join("skerry")))
        .ok_or(Error::NoHome { variable })
}

fn to_json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value)? + "\n").into_bytes())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => serde_json::from_slice(&read.cannot("read", path)?)
            .map(Some)
            .map_err(|error| Error::Damaged { path: path.to_owned(), cause: error.to_string() }),
    }
}

pub(crate) fn lock(path: &Path) -> Result<File> {
    File::open(path).and_then(|file| file.lock().map(|()| file)).cannot("lock", path)
}

/// Deletes a file or a whole folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    }
    .cannot("delete", path)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn home_in(folder: &TempDir) -> Home {
        Home::new(folder.path(), folder.path().join("cache")).unwrap()
    }

    #[test]
    fn racing_first_uses_agree_on_one_key() {
        let folder = TempDir::new().unwrap();
        let keys = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| home_in(&folder).ssh_public_key())).map(|t| t.join().unwrap().unwrap())
        });
        assert!(keys[0].starts_with("ssh-ed25519 ") && keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    }

    #[test]
    fn a_purge_spares_the_users_own_files() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        home_in(&folder).ssh_public_key().unwrap();
        home_in(&folder).purge().unwrap();
        let left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(left, ["notes.txt"]);
    }

    #[test]
    fn a_folder_with_someone_elses_kubeconfig_is_neither_adopted_nor_purged() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("kubeconfig"), "mine").unwrap();
        assert!(matches!(home_in(&folder).create(), Err(Error::ForeignHome(_))));
        home_in(&folder).purge().unwrap();
        assert!(folder.path().join("kubeconfig").exists());
    }

    #[test]
    fn a_home_from_a_newer_skerry_is_left_alone() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join(STATE), r#"{"version": 2}"#).unwrap();
        assert!(matches!(home_in(&folder).purge(), Err(Error::NewerHome { version: 2, .. })));
    }
}
