//! AttachedCluster: checks its kubeconfig, and says whether its API answers.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;
use kube::runtime::reflector::ObjectRef;
use kube::{Client, Config, ResourceExt};
use serde::Deserialize;
use serde_json::Value;
use skerry_api::keys::{self, KUBECONFIG_SECRET_KEY, SYSTEM_NAMESPACE};
use skerry_api::skerry::{AttachedCluster, AttachedClusterStatus};
use skerry_api::wording::count;
use skerry_reconcile::{Driver, Error, Outcome, Reconciler, Result, Verdict, describe};

use crate::context::Context;
use crate::failure::CLUSTER_UNREACHABLE;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives only the context in use, unless that would run a program or read a file on the machine that uses it.
pub fn read_kubeconfig(text: &str, context: Option<&str>) -> Result<Kubeconfig, String> {
    // The parser's own words could quote a key.
    let mut config =
        Kubeconfig::from_yaml(text.trim_start_matches('\u{feff}')).map_err(|_| "it is not a kubeconfig")?;
    let name = context.map(str::to_owned).or(config.current_context.take()).ok_or("it has no current context")?;
    config.contexts.retain(|context| context.name == name);
    let used =
        config.contexts.first().and_then(|it| it.context.clone()).ok_or(format!("it has no context {name:?}"))?;
    config.clusters.retain(|cluster| cluster.name == used.cluster);
    config.auth_infos.retain(|user| Some(&user.name) == used.user.as_ref());
    config.clusters.truncate(1);
    config.auth_infos.truncate(1);
    let cluster = config.clusters.first().and_then(|it| it.cluster.clone());
    let cluster = cluster.ok_or(format!("its context names the cluster {:?}, which it does not have", used.cluster))?;
    let user = config.auth_infos.first().and_then(|it| it.auth_info.clone()).unwrap_or_default();

    let (runs, reads) = (
        "would run a program; use a ServiceAccount's token or a client certificate",
        "names a local file; put the file's content there with `kubectl config view --flatten --minify`",
    );
    let faults = [
        ("exec", user.exec.is_some(), runs),
        ("auth-provider", user.auth_provider.is_some(), runs),
        ("tokenFile", user.token_file.is_some(), "names a local file; put the token itself in `token`"),
        ("client-certificate", user.client_certificate.is_some(), reads),
        ("client-key", user.client_key.is_some(), reads),
        ("certificate-authority", cluster.certificate_authority.is_some(), reads),
        (
            "proxy-url",
            cluster.proxy_url.is_some(),
            "is not supported; name an address that the operator reaches directly",
        ),
        (
            "server",
            !cluster.server.is_some_and(|it| it.starts_with("https://") && !it.contains('@')),
            "must be an https:// URL without a login",
        ),
    ];
    match faults.into_iter().find(|(_, is_there, _)| *is_there) {
        Some((field, _, why)) => Err(format!("its {field} {why}")),
        None => Ok(without_unknown_fields(Kubeconfig { current_context: Some(name), ..config })),
    }
}

/// They have not been checked, and kubectl, which is handed this kubeconfig, may know them.
fn without_unknown_fields(mut config: Kubeconfig) -> Kubeconfig {
    (config.other, config.extensions, config.preferences) = Default::default();
    (config.api_version, config.kind) = (Some("v1".into()), Some("Config".into()));
    for named in &mut config.contexts {
        named.other.clear();
        named.context.iter_mut().for_each(|it| (it.other, it.extensions) = Default::default());
    }
    for named in &mut config.clusters {
        named.other.clear();
        named.cluster.iter_mut().for_each(|it| (it.other, it.extensions) = Default::default());
    }
    for named in &mut config.auth_infos {
        named.other.clear();
        named.auth_info.iter_mut().for_each(|it| (it.other, it.extensions) = Default::default());
    }
    config
}

/// Its API, which has just answered.
pub struct Connected {
    pub client: Client,
    pub server: String,
    pub version: String,
}

/// With the cluster's Secret, if there is one.
pub async fn open(cluster: &AttachedCluster, secret: Option<&Secret>) -> Result<Connected> {
    let name = format!("{SYSTEM_NAMESPACE}/{}", cluster.spec.secret_ref.name);
    let refuse = |why: String| Error::stalled("BadKubeconfig", format!("spec.secretRef: {why}"));
    let text = secret.and_then(|secret| secret.data.as_ref()?.get(KUBECONFIG_SECRET_KEY));
    let text = text.ok_or_else(|| refuse(format!("there is no Secret {name} with the key {KUBECONFIG_SECRET_KEY}")))?;
    let unusable = |why: String| refuse(format!("the kubeconfig in {name} is refused: {why}"));
    let kubeconfig = read_kubeconfig(&String::from_utf8_lossy(&text.0), None).map_err(unusable)?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await;
    let mut config = config.map_err(|error| unusable(describe(&error)))?;
    (config.connect_timeout, config.read_timeout) = (Some(CONNECT_TIMEOUT), Some(READ_TIMEOUT));
    (config.proxy_url, config.default_retry) = (None, false);
    let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
    let client = Client::try_from(config).map_err(|error| unusable(describe(&error)))?;
    let version = client.apiserver_version().await.map_err(|error| failure(&server, error))?.git_version;
    Ok(Connected { client, server, version: version.trim_start_matches('v').chars().take(64).collect() })
}

fn failure(server: &str, error: kube::Error) -> Error {
    match error {
        kube::Error::Api(status) if matches!(status.code, 401 | 403) => Error::failing(
            "AccessRefused",
            format!("{server} refuses the kubeconfig ({}); attach it again with another", status.message),
        ),
        error => Error::failing(CLUSTER_UNREACHABLE, format!("{server} does not answer ({})", describe(&error))),
    }
}

/// How many Nodes there are, and how many are Ready. `kubectl get`'s table has that in a small part of the bytes.
async fn count_nodes(client: &Client) -> kube::Result<(u32, u32)> {
    #[derive(Deserialize)]
    struct Table {
        rows: Option<Vec<Row>>,
    }
    #[derive(Deserialize)]
    struct Row {
        /// The name, and then the status, as in `Ready,SchedulingDisabled`.
        cells: Vec<Value>,
    }
    let request = http::Request::get("/api/v1/nodes?includeObject=None");
    let request = request.header("accept", "application/json;as=Table;g=meta.k8s.io;v=v1").body(vec![]);
    let rows = client.request::<Table>(request.map_err(kube::Error::HttpError)?).await?.rows.unwrap_or_default();
    let statuses = rows.iter().filter_map(|row| row.cells.get(1)?.as_str()?.split(',').next());
    Ok((rows.len() as u32, statuses.filter(|status| *status == "Ready").count() as u32))
}

pub(crate) async fn connect(context: &Context, cluster: &AttachedCluster) -> Result<Connected> {
    open(cluster, context.secrets.get(Some(SYSTEM_NAMESPACE), &cluster.spec.secret_ref.name).as_deref()).await
}

/// Also in the moment between an edit that drops its label and the reconcile that puts it back.
pub(crate) fn id_of(cluster: &AttachedCluster) -> Option<&str> {
    keys::id_of(cluster).or_else(|| cluster.status.as_ref()?.id.as_deref().filter(|id| keys::is_id_for(id, cluster)))
}

pub(crate) async fn run(context: &Arc<Context>) {
    let by_secret = context.attached.index(|cluster| vec![cluster.spec.secret_ref.name.clone()]);
    Driver::new(Attached(context.clone()), &context.attached)
        .max_backoff(context.settings.check_interval / 2)
        .watches(&context.secrets, move |change| {
            let clusters = change.sides().take(1).flat_map(|secret| by_secret.find(&secret.name_any()));
            Vec::from_iter(clusters.map(|cluster| ObjectRef::from_obj(&*cluster)))
        })
        .run()
        .await;
}

struct Attached(Arc<Context>);

impl Reconciler for Attached {
    type Kind = AttachedCluster;
    type Status = AttachedClusterStatus;

    async fn reconcile(&self, cluster: &AttachedCluster) -> Result<Outcome<AttachedClusterStatus>> {
        let Some(id) = keys::id_of(cluster) else {
            return self.0.attached.identify(cluster, id_of(cluster)).await.map(|_| Outcome::superseded());
        };
        let Connected { client, server, version } = connect(&self.0, cluster).await?;
        let (nodes, ready_nodes) = count_nodes(&client).await.map_err(|error| failure(&server, error))?;
        let verdict = Verdict::ready(format!("Kubernetes {version} on {}, {ready_nodes} Ready", count(nodes, "node")));
        let (id, server, version, next_check) =
            (Some(id.into()), Some(server), Some(version), self.0.next_check_of_cluster(&verdict));
        Ok(verdict
            .with(AttachedClusterStatus { id, server, version, nodes, ready_nodes, ..Default::default() })
            .recheck_in(next_check))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: a\ncontexts: [{{name: a, context: {{cluster: a, user: a}}}}]\n\
             clusters: [{{name: a, cluster: {{{cluster}}}}}]\n\
             users: [{{name: a, user: {{{user}}}}}, {{name: other, user: {{token: theirs, exec: {{command: x}}}}}}]\n"
        )
    }

    #[test]
    fn a_kubeconfig_that_runs_a_program_or_names_a_file_is_refused_and_no_other_login_is_kept() {
        const SERVER: &str = "server: 'https://192.0.2.1'";
        let saved_on_windows = format!("\u{feff}{}", kubeconfig(SERVER, "token: t").replace('\n', "\r\n"));
        assert_eq!(read_kubeconfig(&saved_on_windows, None).unwrap().auth_infos.len(), 1);
        for (cluster, user, field) in [
            (SERVER, "exec: {command: sh}", "exec"),
            (SERVER, "auth-provider: {name: gcp, config: {}}", "auth-provider"),
            (SERVER, "tokenFile: /t", "tokenFile"),
            (SERVER, "client-key: /k", "client-key"),
            (SERVER, "client-certificate: /c", "client-certificate"),
            (&format!("{SERVER}, certificate-authority: /ca"), "", "certificate-authority"),
            (&format!("{SERVER}, proxy-url: 'http://p'"), "", "proxy-url"),
            ("server: 'http://192.0.2.1'", "token: t", "server"),
        ] {
            let refusal = read_kubeconfig(&kubeconfig(cluster, user), None).unwrap_err();
            assert!(refusal.starts_with(&format!("its {field} ")), "{refusal}");
        }
        let unknown = read_kubeconfig(&kubeconfig(SERVER, "token: t, Exec: {command: sh}"), None).unwrap();
        assert!(!serde_json::json!(unknown).to_string().contains("command"));
        assert_eq!(read_kubeconfig("token: [secret", None).unwrap_err(), "it is not a kubeconfig");
    }
}
