//! Reads back what the operator sent to a machine's shell.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use skerry_provision::transport::Input;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

macro_rules! text {
    ($name:literal) => {
        include_str!(concat!("../../provision/scripts/", $name, ".sh"))
    };
}

/// The scripts that have a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Script {
    Survey,
    Claim,
    Packages,
    Upload,
    RemoveCache,
    Images,
    Receive,
    Activate,
    Etcd,
    Download,
    Accounts,
    RestartKubelet,
    Release,
    Revoke,
    Hypervisor,
    Retire,
    SendImage,
    StartVm,
    DestroyVm,
    ShutDown,
    Wake,
}

const SCRIPTS: [(Script, &str); 20] = [
    (Script::Survey, text!("survey")),
    (Script::Claim, text!("claim")),
    (Script::Packages, text!("packages")),
    (Script::Upload, text!("transfer/upload")),
    (Script::RemoveCache, text!("transfer/remove-cache")),
    (Script::Images, text!("images")),
    (Script::Receive, text!("receive")),
    (Script::Activate, text!("activate")),
    (Script::Etcd, text!("etcd")),
    (Script::Download, text!("download")),
    (Script::Accounts, text!("accounts")),
    (Script::RestartKubelet, text!("restart-kubelet")),
    (Script::Release, text!("release")),
    (Script::Hypervisor, text!("vm/hypervisor")),
    (Script::Retire, text!("vm/retire")),
    (Script::SendImage, text!("vm/send-image")),
    (Script::StartVm, text!("vm/start")),
    (Script::DestroyVm, text!("vm/destroy")),
    (Script::ShutDown, text!("switch/shut-down")),
    (Script::Wake, text!("switch/wake")),
];

impl Script {
    pub fn is_for_hypervisor(self) -> bool {
        matches!(self, Self::Hypervisor | Self::Retire | Self::SendImage | Self::StartVm | Self::DestroyVm)
    }
}

/// The shell's standard input, less the content of an upload.
pub async fn read(mut input: Input) -> Vec<u8> {
    let mut sent = vec![];
    input.read_until(0, &mut sent).await.unwrap();
    let large = [concat!(text!("transfer/upload"), "\0"), concat!(text!("vm/send-image"), "\0")];
    if !large.iter().any(|script| sent.ends_with(script.as_bytes())) {
        input.read_to_end(&mut sent).await.unwrap();
    }
    sent
}

pub struct Call {
    pub script: Script,
    /// Whether the script checks the machine's claim.
    pub is_guarded: bool,
    variables: HashMap<String, Vec<String>>,
    /// Those of the archive that followed the script, by absolute path.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Call {
    /// `None` for a script that has no model.
    pub fn parse(sent: &[u8]) -> Option<Self> {
        // It runs without the prelude, and only the key follows it.
        if sent.starts_with(text!("revoke").as_bytes()) {
            return Some(Self { script: Script::Revoke, is_guarded: false, variables: [].into(), files: [].into() });
        }
        let (text, archive) = sent.split_at(sent.iter().position(|byte| *byte == 0)?);
        let (_prelude, text) = str::from_utf8(text).ok()?.split_once("\n\n")?;
        let (script, body) = SCRIPTS.into_iter().find(|(_, body)| text.ends_with(body))?;
        let assignments =
            text.strip_suffix(body)?.trim_end_matches(text!("undo")).trim_end_matches(text!("vm/library"));

        let (mut variables, mut words) = (HashMap::new(), shlex::split(assignments)?.into_iter());
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=')?;
            let mut values = vec![value.trim_start_matches('(').to_owned()];
            if value.starts_with('(') {
                while !values.last()?.ends_with(')') {
                    values.push(words.next()?);
                }
                values.last_mut()?.pop();
            }
            variables.insert(name.to_owned(), values);
        }
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(&archive[1..]).entries().ok()? {
            let (mut entry, mut content) = (entry.ok()?, vec![]);
            entry.read_to_end(&mut content).ok()?;
            files.insert(format!("/{}", entry.path().ok()?.display()), content);
        }
        Some(Self { script, is_guarded: body.contains(r#"require_claim "$claim""#), variables, files })
    }

    pub fn list(&self, name: &str) -> &[String] {
        self.variables.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, name: &str) -> &str {
        self.list(name).first().map_or("", String::as_str)
    }

    /// Tells it from the other steps on its machine, alike in every run.
    pub fn label(&self) -> String {
        let details = [
            self.get("name"),
            self.get("path"),
            self.get("paths"),
            self.get("action"),
            self.get("mac"),
            self.get("arguments"),
            &self.list("services").join(" "),
        ];
        format!("{:?} {}", self.script, details.concat())
    }
}
