//! The last of the built-in network's CNI plugins, and the agent's end of its socket. It holds a new pod back until the
//! agent says that the pod's policies hold.

use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

use crate::network::CNI_VERSION;

/// Only root can enter it.
const FOLDER: &str = "/run/skerry/policy";
const SOCKET: &str = "agent.sock";
/// After this the kubelet shows why the pod waits, and tries again.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(200);
/// In the CNI specification's list of errors.
const TRY_AGAIN_LATER: u8 = 11;

/// A pod and the address that it has just been given.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub(super) struct Attachment {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub address: Ipv4Addr,
}

type Answer = Result<(), String>;

impl Attachment {
    fn of(arguments: &str, result: &Value) -> Option<Self> {
        let argument = |key: &str| arguments.split(';').find_map(|pair| pair.strip_prefix(key)).map(String::from);
        let address: Ipv4Net = result["ips"][0]["address"].as_str()?.parse().ok()?;
        Some(Self {
            namespace: argument("K8S_POD_NAMESPACE=")?,
            name: argument("K8S_POD_NAME=")?,
            uid: argument("K8S_POD_UID=")?,
            address: address.addr(),
        })
    }
}

/// One call by the container runtime, from `CNI_COMMAND`, `CNI_ARGS` and standard input. Gives what to print.
pub async fn call(command: &str, arguments: &str, config: &Value) -> Result<Option<Value>, Value> {
    let refusal = |why: String| {
        let message = format!("the pod waits until its NetworkPolicies hold: {why}");
        json!({"cniVersion": CNI_VERSION, "code": TRY_AGAIN_LATER, "msg": message})
    };
    match command {
        "VERSION" => Ok(Some(json!({"cniVersion": CNI_VERSION, "supportedVersions": [CNI_VERSION]}))),
        "ADD" => {
            let result = &config["prevResult"];
            let attachment = Attachment::of(arguments, result);
            let attachment =
                attachment.ok_or_else(|| refusal("the runtime did not name the pod and its address".into()))?;
            let silent = || "the node's agent does not answer; see `journalctl -u skerry-agent` there".into();
            let answer = timeout(PATIENCE, insist(&attachment)).await.unwrap_or_else(|_| Err(silent()));
            answer.map(|()| Some(result.clone())).map_err(refusal)
        }
        _ => Ok(None),
    }
}

/// The agent may be restarting.
async fn insist(attachment: &Attachment) -> Answer {
    let ask = async || -> io::Result<Answer> {
        let (mut agent, mut answer) = (UnixStream::connect(Path::new(FOLDER).join(SOCKET)).await?, Vec::new());
        agent.write_all(&serde_json::to_vec(attachment)?).await?;
        agent.shutdown().await?;
        agent.read_to_end(&mut answer).await?;
        Ok(serde_json::from_slice(&answer)?)
    };
    loop {
        match ask().await {
            Ok(answer) => return answer,
            Err(_) => sleep(PAUSE).await,
        }
    }
}

/// Answers each call of the plugin with what `admit` comes to.
pub(super) async fn serve<F>(admit: impl Fn(Attachment) -> F) -> io::Result<()>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let socket = Path::new(FOLDER).join(SOCKET);
    fs::create_dir_all(FOLDER)?;
    fs::set_permissions(FOLDER, fs::Permissions::from_mode(0o700))?;
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(socket)?;
    loop {
        let ((mut plugin, _), mut request) = (listener.accept().await?, Vec::new());
        let _ = timeout(PATIENCE, plugin.read_to_end(&mut request)).await;
        let Ok(attachment) = serde_json::from_slice(&request) else { continue };
        let admitted = admit(attachment);
        tokio::spawn(timeout(PATIENCE, async move {
            let answer: Answer = admitted.await.map_err(|error| error.to_string());
            plugin.write_all(json!(answer).to_string().as_bytes()).await
        }));
    }
}
