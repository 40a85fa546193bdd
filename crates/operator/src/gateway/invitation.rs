//! Invitations: each lets one machine become a Host, once, until it expires.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use kube::{Client, ResourceExt};
use serde::{Deserialize, Serialize};
use skerry_reconcile::Result;
use skerry_tunnel::{Address, Refusal, Token};

use super::whereabouts::{create, secrets};
use crate::context::Context;
use crate::store::Stored;

const ID_DIGITS: usize = 10;
/// For so long can a machine be told that its invitation has expired, and not just that there is none.
const KEPT_EXPIRED: SignedDuration = SignedDuration::from_hours(24);
const REMEDY: &str = "get another with `skerry host invite`";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    pub token_sha256: String,
    pub expires: Timestamp,
    /// Where the machine is to dial.
    pub address: Address,
    /// If absent, the machine's hostname.
    pub name: Option<String>,
    pub user: String,
    /// If absent, what the machine reports.
    pub network: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// Whether the machine may take the place of a Host that has this name.
    pub replaces: bool,
}

impl Stored for Invitation {
    const PREFIX: &str = "invitation-";
    const KEY: &str = "invitation.v1.json";
}

fn id_of(token_sha256: &str) -> &str {
    token_sha256.get(..ID_DIGITS).unwrap_or(token_sha256)
}

fn parse(secret: &Secret) -> Option<Invitation> {
    secret.name_any().starts_with(Invitation::PREFIX).then(|| Invitation::read(secret).ok())?
}

fn spent() -> Refusal {
    Refusal::Denied(format!("this invitation has been used or revoked, or never was one; {REMEDY}"))
}

impl Invitation {
    pub fn id(&self) -> &str {
        id_of(&self.token_sha256)
    }

    pub async fn issue(&self, client: &Client) -> Result<()> {
        create(client, self.id(), self).await
    }

    /// Those that have not been used, the first to expire first.
    pub async fn list(client: &Client) -> Result<Vec<Self>> {
        let mut all = Vec::from_iter(secrets(client).list(&Default::default()).await?.iter().filter_map(parse));
        all.sort_by_key(|invitation| invitation.expires);
        Ok(all)
    }

    /// Says whether it was still there. Of several callers, only one is told so.
    pub async fn revoke(&self, client: &Client) -> Result<bool> {
        match secrets(client).delete(&Self::secret_name(self.id()), &Default::default()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(false),
            deleted => Ok(deleted.map(|_| true)?),
        }
    }

    /// It asks only the cache, so that strangers cannot load the API server.
    pub(super) fn find(context: &Context, token: &Token) -> Result<Self, Refusal> {
        let hash = token.sha256();
        let found = Self::load(context, id_of(&hash)).ok().flatten().filter(|found| found.token_sha256 == hash);
        match found.ok_or_else(spent)? {
            found if context.now() < found.expires => Ok(found),
            found => Err(Refusal::Denied(format!("this invitation expired at {:.0}; {REMEDY}", found.expires))),
        }
    }

    pub(super) async fn spend(&self, client: &Client) -> Result<(), Refusal> {
        let was_there = self.revoke(client).await.map_err(|error| Refusal::Unavailable(error.to_string()))?;
        if was_there { Ok(()) } else { Err(spent()) }
    }
}

pub(super) async fn sweep(context: &Context) -> Result<()> {
    let is_old = |invitation: Invitation| context.now().duration_since(invitation.expires) > KEPT_EXPIRED;
    for secret in context.secrets.filter(|secret| parse(secret).is_some_and(is_old)) {
        context.secrets.delete(&secret).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_invitation_opens() {
        let invitation: Invitation = serde_json::from_slice(&skerry_testing::fixture(Invitation::KEY)).unwrap();
        assert_eq!((invitation.id(), invitation.name.as_deref()), ("0000000000", Some("edge-1")));
    }
}
