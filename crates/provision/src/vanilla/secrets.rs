//! A cluster's keys.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::kubeconfig::{Credential, Kubeconfig};
use crate::pki::{Ca, EncryptionKey, Error, Identity, Request, TokenKey};

/// Made once, before the first host is touched, and stored by the operator. Its serialised form is a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Secrets {
    pub(super) kubernetes: Ca,
    /// The certificate of the CA behind the API servers' own, where a distribution has made the CAs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    servers: Option<String>,
    pub(super) etcd: Ca,
    pub(super) front_proxy: Ca,
    pub(super) tokens: TokenKey,
    pub(super) encryption: EncryptionKey,
    /// Kept so that the published kubeconfig stays the same from one reconcile to the next.
    admin: Identity,
    /// The same for each named administrator.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    users: BTreeMap<String, Identity>,
    /// When the present round of certificates began. It is part of every fingerprint, so moving it renews them all.
    renewed: Timestamp,
    /// That of each certificate of this round.
    lifetime: SignedDuration,
}

impl Secrets {
    pub fn generate(now: Timestamp, lifetime: SignedDuration) -> Result<Self, Error> {
        let kubernetes = Ca::generate("kubernetes")?;
        Ok(Self {
            admin: kubernetes.issue(&admin().lasting(lifetime))?,
            users: BTreeMap::new(),
            kubernetes,
            servers: None,
            etcd: Ca::generate("etcd")?,
            front_proxy: Ca::generate("front-proxy")?,
            tokens: TokenKey::generate()?,
            encryption: EncryptionKey::generate(),
            renewed: now,
            lifetime,
        })
    }

    /// The same CAs with a new round of certificates.
    pub fn renewed(&self, now: Timestamp, lifetime: SignedDuration) -> Result<Self, Error> {
        let admin = self.kubernetes.issue(&admin().lasting(lifetime))?;
        let renewed = Self { admin, users: BTreeMap::new(), renewed: now, lifetime, ..self.clone() };
        Ok(renewed.with_users(&Vec::from_iter(self.users.keys().cloned()))?.unwrap_or(renewed))
    }

    /// The same under the CAs that a distribution has made for itself.
    pub fn adopting(&self, clients: Ca, servers: String) -> Result<Self, Error> {
        Self { kubernetes: clients, servers: Some(servers), ..self.clone() }.renewed(self.renewed, self.lifetime)
    }

    /// The same with a certificate for each of these users and for no other, if that is a change.
    pub fn with_users(&self, names: &[String]) -> Result<Option<Self>, Error> {
        let mut users = self.users.clone();
        users.retain(|name, _| names.contains(name));
        for name in names.iter().filter(|name| !self.users.contains_key(*name)) {
            users.insert(name.clone(), self.kubernetes.issue(&Request::client(name).lasting(self.lifetime))?);
        }
        Ok((users != self.users).then(|| Self { users, ..self.clone() }))
    }

    /// Halfway through the round.
    pub fn renewal_time(&self) -> Timestamp {
        self.renewed.checked_add(self.lifetime / 2).unwrap_or(Timestamp::MAX)
    }

    /// No certificate of this round expires sooner.
    pub fn expiry(&self) -> Timestamp {
        self.renewed.checked_add(self.lifetime).unwrap_or(Timestamp::MAX)
    }

    pub fn lifetime(&self) -> SignedDuration {
        self.lifetime
    }

    pub(super) fn revision(&self) -> (&str, Timestamp) {
        (self.kubernetes.certificate(), self.renewed)
    }

    /// For people. Its rights come from a binding, which can be taken away.
    pub fn admin_kubeconfig(&self, cluster: &str, server: &str) -> String {
        self.kubeconfig(cluster, server, "admin", &self.admin).to_yaml()
    }

    /// Each named administrator, with a kubeconfig in that name.
    pub fn user_kubeconfigs(&self, cluster: &str, server: &str) -> impl Iterator<Item = (&str, String)> {
        self.users
            .iter()
            .map(move |(name, identity)| (name.as_str(), self.kubeconfig(cluster, server, name, identity).to_yaml()))
    }

    /// For the operator, which must get in before any binding exists. It lasts a day and is never stored.
    pub fn operator_kubeconfig(&self, server: &str) -> Result<serde_json::Value, Error> {
        let request = Request::client("skerry:operator").in_group("system:masters");
        let identity = self.kubernetes.issue(&request.lasting(SignedDuration::from_hours(24)))?;
        Ok(self.kubeconfig("cluster", server, "operator", &identity).to_json())
    }

    pub(super) fn kubeconfig<'a>(
        &'a self,
        cluster: &'a str,
        server: &'a str,
        user: &'a str,
        identity: &'a Identity,
    ) -> Kubeconfig<'a> {
        let ca = self.servers.as_deref().unwrap_or(self.kubernetes.certificate());
        let credential = Credential::Certificate(identity);
        Kubeconfig { cluster, server, ca, user, credential, namespace: None }
    }
}

fn admin() -> Request {
    Request::client("skerry:admin").in_group("skerry:admins")
}
