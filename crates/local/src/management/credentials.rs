//! The management cluster's keys, made once, and the certificates and kubeconfigs that are issued from them at every
//! start.

use serde::{Deserialize, Serialize};
use skerry_provision::kubeconfig::{Credential, Kubeconfig};
use skerry_provision::pki::{Ca, EncryptionKey, Identity, Request, TokenKey};

use super::endpoints::Endpoints;
use super::layout::Layout;
use crate::error::{Error, Result};
use crate::home::{self, Home};

/// As long as the CAs last: the management cluster may run for years without a restart, and whoever can read these can
/// read the CAs' own keys.
const INTERNAL_LIFETIME: jiff::SignedDuration = jiff::SignedDuration::from_hours(3650 * 24);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keys {
    #[serde(rename = "authority")]
    ca: Ca,
    /// Separate, so that no certificate for the API opens etcd.
    #[serde(rename = "etcdAuthority")]
    etcd_ca: Ca,
    tokens: TokenKey,
    encryption: EncryptionKey,
}

impl Keys {
    fn load_or_create(home: &Home, layout: &Layout) -> Result<Self> {
        if let Some(keys) = home::read_json(&layout.keys())? {
            return Ok(keys);
        }
        if layout.etcd_data().exists() {
            let cause = "it is missing, and etcd's Secrets cannot be read without it".to_owned();
            return Err(Error::Damaged { path: layout.keys(), cause });
        }
        let keys = Self {
            ca: Ca::generate("skerry")?,
            etcd_ca: Ca::generate("skerry-etcd")?,
            tokens: TokenKey::generate()?,
            encryption: EncryptionKey::generate(),
        };
        home.write_json(&layout.keys(), &keys).map(|()| keys)
    }
}

pub(super) fn write(home: &Home, layout: &Layout, endpoints: &Endpoints) -> Result<()> {
    let keys = Keys::load_or_create(home, layout)?;
    let write = |file: &str, content: &str| home.write(&layout.pki(file), content);
    write("ca.crt", keys.ca.certificate())?;
    write("etcd-ca.crt", keys.etcd_ca.certificate())?;
    write("tokens.key", &keys.tokens.private)?;
    write("tokens.pub", &keys.tokens.public)?;
    write("encryption.json", &keys.encryption.configuration())?;

    let issue = |name: &str, ca: &Ca, request: Request| -> Result<Identity> {
        let identity = ca.issue(&request.lasting(INTERNAL_LIFETIME))?;
        write(&format!("{name}.crt"), &identity.certificate)?;
        write(&format!("{name}.key"), &identity.key)?;
        Ok(identity)
    };
    let loopback = ["127.0.0.1", "localhost"];
    let served = loopback.map(String::from).into_iter().chain(endpoints.listen.map(|listen| listen.ip().to_string()));
    issue("apiserver", &keys.ca, Request::server("kube-apiserver", served))?;
    if let Some(address) = endpoints.public_dashboard {
        issue("dashboard/tls", &keys.ca, Request::server("skerry-dashboard", [address.ip()]))?;
    }
    issue("etcd", &keys.etcd_ca, Request::peer("etcd", loopback))?;
    issue("etcd-client", &keys.etcd_ca, Request::client("kube-apiserver"))?;
    let admin = issue("admin", &keys.ca, Request::client("skerry-admin").in_group("system:masters"))?;
    let controllers = issue("controllers", &keys.ca, Request::client("system:kube-controller-manager"))?;

    let kubeconfig = |user, identity| {
        let (server, ca) = (&endpoints.api_url(), keys.ca.certificate());
        let credential = Credential::Certificate(identity);
        Kubeconfig { cluster: "skerry", server, ca, user, credential, namespace: None }.to_yaml()
    };
    write("controllers.kubeconfig", &kubeconfig("controllers", &controllers))?;
    home.write(&layout.kubeconfig(), kubeconfig("admin", &admin))
}
