//! Which file of pins a home uses. It is remembered, so that a start without `SKERRY_PINS` changes no cluster.

use std::fs;
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};
use skerry_provision::artifacts::Source;

use crate::error::{IoContext, Result};
use crate::home::{self, Home};
use crate::management::ManagementCluster;

const RECORD: &str = "plane/pins.json";
const ADOPTED: &str = "plane/pins.txt";

#[derive(Serialize, Deserialize)]
struct Record {
    file: PathBuf,
}

impl Home {
    /// Where binaries come from: with the pins that `SKERRY_PINS` names, or else those of the management cluster's last
    /// start.
    pub fn source(&self) -> Result<Source> {
        let source = if self.is_packaged { Source::from_env()?.packaged() } else { Source::from_env()? };
        Ok(match self.remembered_pins()? {
            Some(file) if source.pins().is_none() => source.with_pins(file),
            _ => source,
        })
    }

    /// The text of the pins that the management cluster was last started with.
    pub fn pins_in_use(&self) -> Result<Option<String>> {
        let read = |file: PathBuf| Ok(String::from_utf8_lossy(&fs::read(&file).cannot("read the pins", &file)?).into());
        self.remembered_pins()?.map(read).transpose()
    }

    /// Makes these the pins of a home whose management cluster has never been up.
    pub fn adopt_pins(&self, text: &str) -> Result<()> {
        if ManagementCluster::new(self).kubeconfig_path().exists() {
            return Ok(());
        }
        self.create()?;
        let file = self.path().join(ADOPTED);
        self.write(&file, text)?;
        self.remember_pins(&file)
    }

    pub(crate) fn remember_pins(&self, file: &Path) -> Result<()> {
        self.write_json(&self.path().join(RECORD), &Record { file: path::absolute(file).cannot("locate", file)? })
    }

    pub(crate) fn remembered_pins(&self) -> Result<Option<PathBuf>> {
        let path = self.path().join(RECORD);
        // A command that only downloads may have no home that it can enter.
        let record: Option<Record> = if path.exists() { home::read_json(&path)? } else { None };
        Ok(record.map(|record| record.file))
    }
}
