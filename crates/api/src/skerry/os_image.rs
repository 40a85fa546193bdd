//! OSImage: a cloud image that VMs are made from.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, Conditioned, conditioned};
use crate::field::FieldErrors;

/// A cloud image that VMs are made from.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "skerry.dev",
    version = "v1",
    kind = "OSImage",
    root = "OsImage",
    plural = "osimages",
    status = "OsImageStatus",
    category = "skerry",
    derive = "PartialEq",
    doc = "A cloud image that VMs are made from.",
    printcolumn = r#"{"name":"Format","type":"string","jsonPath":".status.format"}"#,
    printcolumn = r#"{"name":"SHA256","type":"string","jsonPath":".spec.sha256","priority":1}"#
)]
pub struct OsImageSpec {
    /// Where the operator gets it if it has no copy: an HTTP or HTTPS URL, or an absolute path on the operator's machine.
    pub source: String,
    /// The file's hash.
    #[schemars(pattern(crate::patterns::SHA256))]
    pub sha256: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OsImageStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that the operator has a copy with the right hash.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The hash of the copy that the operator has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// How the file holds the disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<ImageFormat>,
    /// The size of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_bytes: Option<u64>,
    /// The size of the disk in it, which is the least that a VM can have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageFormat {
    Qcow2,
    Raw,
}

conditioned!(OsImage);

impl OsImage {
    /// The size of its disk, once VMs can be made from it.
    pub fn disk_bytes(&self) -> Option<u64> {
        self.status.as_ref()?.disk_bytes.filter(|_| self.standing().is_ready() && !crate::keys::is_deleting(self))
    }

    /// What to say of a name that no image has.
    pub fn unknown(name: &str) -> String {
        format!("there is no image {name:?}; an administrator adds it with `skerry osimage add {name} SOURCE`")
    }
}

impl OsImageSpec {
    pub fn check(&self) -> Result<(), FieldErrors> {
        let mut errors = FieldErrors::default();
        if !["/", "http://", "https://"].iter().any(|start| self.source.starts_with(start)) {
            errors.push("spec.source", "is neither an HTTP or HTTPS URL nor an absolute path");
        }
        errors.or(())
    }
}
