//! Takes Skerry's key off the machine of a deleted Host, and off its bastion, once no other Host needs it there.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Resource, ResourceExt};
use skerry_api::keys::{self, DEFAULT_SSH_SECRET, SYSTEM_NAMESPACE, annotation};
use skerry_api::skerry::{DEFAULT_SSH_PORT, Host};
use skerry_provision::dialer;
use skerry_provision::transport::{AuthorizedKey, Revocation};
use skerry_reconcile::{Events, Result};

use super::assess::machine_id;
use crate::access;
use crate::context::Context;
use crate::failure::step_error;

/// One of the two logins that a Host may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hop {
    Machine,
    Bastion,
}

/// An account on a machine, as far as a Host says which.
struct Login<'a> {
    address: (&'a str, u16),
    /// Absent until the operator has found one that works.
    user: Option<&'a str>,
    host_key: Option<&'a str>,
    machine_id: Option<&'a str>,
}

impl<'a> Login<'a> {
    fn of(host: &'a Host, hop: Hop) -> Option<Self> {
        let ssh = &host.spec.ssh;
        let (address, port, user, host_key, machine_id) = match (hop, &ssh.bastion) {
            (Hop::Machine, _) => (&host.spec.address, ssh.port, ssh.user.as_ref(), &ssh.host_key, machine_id(host)),
            (Hop::Bastion, Some(via)) => (&via.address, via.port, Some(&via.user), &via.host_key, None),
            (Hop::Bastion, None) => return None,
        };
        // A pinned key may have a comment.
        let host_key = host_key.as_deref().and_then(|key| key.split_whitespace().nth(1));
        Some(Self {
            address: (address, port.unwrap_or(DEFAULT_SSH_PORT)),
            user: user.map(String::as_str),
            host_key,
            machine_id,
        })
    }

    /// In doubt they are the same: a key that stays can still be removed, and one that is gone locks Skerry out.
    fn may_be(&self, other: &Self) -> bool {
        let agree = |ours: Option<&str>, theirs| Some(ours? == theirs?);
        let (ids, host_keys) = (agree(self.machine_id, other.machine_id), agree(self.host_key, other.host_key));
        // Sites behind different bastions reuse addresses, and clones share host keys.
        let is_same_machine = ids.or(host_keys).unwrap_or(self.address == other.address);
        is_same_machine && agree(self.user, other.user) != Some(false)
    }
}

/// Of Hosts that share a login and are deleted together, the last to finish with it takes the key away.
#[derive(Default)]
struct Finished(BTreeSet<(Option<String>, Hop)>);

impl Finished {
    /// Notes that `host` needs this login no longer, and says whether it was the last of `all` that did. After a restart
    /// the Hosts that are still being deleted come here again, so the notes need not be stored.
    fn is_last(&mut self, host: &Host, hop: Hop, all: &[Arc<Host>]) -> bool {
        let Some(login) = Login::of(host, hop) else { return false };
        let existing = BTreeSet::from_iter(all.iter().map(|other| &other.metadata.uid));
        self.0.retain(|(uid, _)| existing.contains(uid));
        self.0.insert((host.uid(), hop));
        let mut logins = all.iter().flat_map(|other| [(other, Hop::Machine), (other, Hop::Bastion)]);
        !logins.any(|(other, hop)| {
            Login::of(other, hop).is_some_and(|theirs| login.may_be(&theirs)) && !self.0.contains(&(other.uid(), hop))
        })
    }
}

pub struct Revoker {
    finished: Mutex<Finished>,
    events: Events,
}

impl Revoker {
    pub fn new(context: &Context) -> Self {
        Self { finished: Mutex::default(), events: Events::new(context.client.clone()) }
    }

    /// Tries once. A machine that does not answer must not keep its Host, so what is left there is told in an Event.
    pub async fn revoke(&self, context: &Context, host: &Host) -> Result<()> {
        // `skerry host add` installs only the default key, whichever the Host has come to log in with.
        let default = context.secrets.get(Some(SYSTEM_NAMESPACE), DEFAULT_SSH_SECRET);
        let key = default.as_deref().and_then(access::private_key).and_then(|key| AuthorizedKey::of(&key).ok());
        let (Some(key), Ok(route)) = (key, context.route(host)) else { return Ok(()) };
        if keys::annotation_of(host, annotation::KEEP_KEY) == Some("true") || is_uninstalling(context).await? {
            return Ok(());
        }
        if host.dial_out().is_some() && !self.remove_dialer(context, host).await {
            return Ok(());
        }
        let to_bastion = route.to_bastion();
        // The machine comes first, since the way to it leads through the bastion.
        for (hop, route) in [(Hop::Machine, Some(route)), (Hop::Bastion, to_bastion)] {
            let is_last =
                self.finished.lock().unwrap_or_else(PoisonError::into_inner).is_last(host, hop, &context.hosts.all());
            // Without a pinned key, Skerry has never logged in there.
            let Some(route) = route.filter(|route| is_last && route.host.host_key.is_some()) else { continue };
            let outcome = match context.environment.transport.dial(&route).await {
                Ok(session) => key.revoke(&*session.shell).await.map_err(|error| error.to_string()),
                Err(skerry_provision::transport::Error::KeyRefused { endpoint })
                    if endpoint == route.host.to_string() =>
                {
                    continue;
                }
                Err(error) => Err(error.to_string()),
            };
            let why = match &outcome {
                Ok(Revocation::Done) => continue,
                Ok(Revocation::StillClaimed) => "the machine still serves a cluster",
                Err(why) => why,
            };
            let remedy = "to remove it, delete the line that ends in `skerry` from ~/.ssh/authorized_keys there";
            let message =
                format!("Skerry's key may still be authorised for {}; {remedy}. It stays because {why}", route.host);
            self.events.warning(&host.object_ref(&()), "KeyLeft", &message).await;
            // Whoever manages that cluster needs the bastion too.
            if outcome.is_ok() {
                break;
            }
        }
        Ok(())
    }

    /// Says whether the machine answers. Its link holds until the Host is gone.
    async fn remove_dialer(&self, context: &Context, host: &Host) -> bool {
        let (answers, removed) = match context.login(host).await {
            Ok(machine) => (true, dialer::uninstall(&machine).await.map_err(step_error)),
            Err(error) => (false, Err(error)),
        };
        if let Err(why) = removed {
            let remedy = "run `systemctl disable --now dial-skerry` there, and delete the line that ends in `skerry` \
                          from ~/.ssh/authorized_keys";
            let message =
                format!("Its credential is revoked, but the dialer and Skerry's key may remain; {remedy}. {why}");
            self.events.warning(&host.object_ref(&()), "KeyLeft", &message).await;
        }
        answers
    }
}

/// Hosts go with the ComputeResources of Skerry's namespace, and its deletion must leave a way back.
async fn is_uninstalling(context: &Context) -> Result<bool> {
    let namespace = Api::<Namespace>::all(context.client.clone()).get_metadata_opt(SYSTEM_NAMESPACE).await?;
    Ok(namespace.is_none_or(|namespace| keys::is_deleting(&namespace)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn host(name: &str, address: &str, ssh: Value) -> Arc<Host> {
        let mut host = Host::new(name, serde_json::from_value(json!({"address": address, "ssh": ssh})).unwrap());
        host.metadata.uid = Some(name.into());
        host.into()
    }

    fn login(user: &str, key: &str) -> Value {
        json!({"user": user, "hostKey": format!("ssh-ed25519 {key}")})
    }

    fn behind_the_gate(name: &str) -> Arc<Host> {
        let mut ssh = login("ops", name);
        ssh["bastion"] = json!({"address": "gate.example", "user": "ops", "hostKey": "ssh-ed25519 gate root@gate"});
        host(name, "10.0.0.5", ssh)
    }

    #[test]
    fn the_key_stays_while_another_host_may_use_the_login() {
        let gate = host("gate", "192.0.2.1", login("ops", "gate"));
        for (other, stays) in [
            (host("alias", "gate.example", login("ops", "gate")), true),
            (host("untried", "192.0.2.1", json!({})), true),
            (behind_the_gate("inner"), true),
            (host("as-root", "192.0.2.1", login("root", "gate")), false),
            (host("other-site", "192.0.2.1", login("ops", "another")), false),
            (host("untried-elsewhere", "192.0.2.2", json!({})), false),
        ] {
            let is_last = Finished::default().is_last(&gate, Hop::Machine, &[gate.clone(), other.clone()]);
            assert_eq!(!is_last, stays, "{}", other.name_any());
        }
    }

    #[test]
    fn of_hosts_that_are_deleted_together_the_last_takes_the_key_off_their_bastion() {
        let all = [behind_the_gate("a"), behind_the_gate("b"), host("gate", "192.0.2.1", login("ops", "gate"))];
        for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
            let mut finished = Finished::default();
            let hop = |index| if index == 2 { Hop::Machine } else { Hop::Bastion };
            assert_eq!(order.map(|index| finished.is_last(&all[index], hop(index), &all)), [false, false, true]);
        }
    }
}
