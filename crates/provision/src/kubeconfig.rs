//! Kubeconfig files with everything inline.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::pki::Identity;

pub enum Credential<'a> {
    Certificate(&'a Identity),
    Token(&'a str),
}

pub struct Kubeconfig<'a> {
    /// Names the cluster and the context.
    pub cluster: &'a str,
    /// The API server's URL.
    pub server: &'a str,
    /// The certificate, in PEM, of the CA behind the API server's.
    pub ca: &'a str,
    pub user: &'a str,
    pub credential: Credential<'a>,
    pub namespace: Option<&'a str>,
}

impl Kubeconfig<'_> {
    pub fn to_json(&self) -> Value {
        // Unique across clusters, so that kubeconfigs can be merged.
        let user = format!("{}@{}", self.user, self.cluster);
        let encode = |pem: &str| BASE64_STANDARD.encode(pem);
        let credential = match self.credential {
            Credential::Certificate(Identity { certificate, key }) => {
                json!({"client-certificate-data": encode(certificate), "client-key-data": encode(key)})
            }
            Credential::Token(token) => json!({"token": token}),
        };
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{
                "name": self.cluster,
                "cluster": {"server": self.server, "certificate-authority-data": encode(self.ca)},
            }],
            "users": [{"name": user, "user": credential}],
            "contexts": [{
                "name": self.cluster,
                "context": {"cluster": self.cluster, "user": user, "namespace": self.namespace.unwrap_or("default")},
            }],
            "current-context": self.cluster,
        })
    }

    pub fn to_yaml(&self) -> String {
        let (config, options) = (self.to_json(), serde_saphyr::ser_options! { prefer_block_scalars: false });
        // JSON is YAML too.
        serde_saphyr::to_string_with_options(&config, options).unwrap_or_else(|_| config.to_string())
    }
}
