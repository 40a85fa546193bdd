//! Makes the Host of a machine that shows an invitation.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;
use skerry_api::skerry::{DEFAULT_SSH_PORT, DialOut, Host, HostSpec, Ssh};
use skerry_api::{keys, names};
use skerry_provision::transport::keys::is_public;
use skerry_tunnel::{Applicant, Refusal, Token};

use super::invitation::Invitation;
use crate::context::Context;

/// A machine that is refused has not used its invitation up.
pub async fn run(context: &Context, token: &Token, applicant: Applicant) -> Result<String, Refusal> {
    let invitation = Invitation::find(context, token)?;
    let host = plan(&invitation, applicant, &context.hosts.all()).map_err(Refusal::Denied)?;
    invitation.spend(&context.client).await?;
    let written = match context.hosts.get(None, &host.name_any()).filter(|_| invitation.replaces) {
        Some(known) => {
            let mut ssh = json!(host.spec.ssh);
            (ssh["port"], ssh["bastion"], ssh["secretRef"]) = (json!(host.spec.ssh.port), json!(null), json!(null));
            let spec = json!({"address": host.spec.address, "ssh": ssh});
            // Unconditional, since the invitation is spent and a new status must not cost the machine its place.
            let patch = kube::api::Patch::Merge(json!({"metadata": {"labels": host.labels()}, "spec": spec}));
            let hosts = kube::Api::<Host>::all(context.client.clone());
            hosts.patch(&known.name_any(), &Default::default(), &patch).await.map_err(Into::into)
        }
        None => context.hosts.create(&host).await,
    };
    written.map_err(|error| Refusal::Unavailable(format!("cannot write the Host: {error}; get another invitation")))?;
    tracing::info!(host = host.name_any(), invitation = invitation.id(), "joined");
    Ok(host.name_any())
}

fn plan(invitation: &Invitation, applicant: Applicant, hosts: &[Arc<Host>]) -> Result<Host, String> {
    let name = invitation.name.clone().unwrap_or_else(|| applicant.hostname.to_lowercase());
    if !names::is_dns_subdomain(&name) || !names::is_label_value(&name) {
        return Err(format!("{name:?} cannot name a Node; get an invitation with `skerry host invite NAME`"));
    }
    if !is_public(&applicant.host_key) {
        return Err("the machine's SSH host key is unreadable; give its sshd an Ed25519 key".into());
    }
    let is_this_machine = |host: &&Arc<Host>| {
        host.vm().is_none() && host.facts().is_some_and(|facts| facts.machine_id == applicant.machine_id)
    };
    if let Some(twin) = hosts.iter().filter(is_this_machine).map(|it| it.name_any()).find(|twin| *twin != name) {
        return Err(format!(
            "it has the machine id of the Host {twin}; if it is a clone, give it a new /etc/machine-id"
        ));
    }
    let mut spec = match hosts.iter().find(|host| host.name_any() == name) {
        None => HostSpec::default(),
        Some(known) if keys::is_deleting(&**known) => {
            return Err(format!("the Host {name} is being deleted; try later"));
        }
        Some(known) if invitation.replaces => known.spec.clone(),
        Some(_) => {
            let remedy = format!("get an invitation for another name, or with `skerry host invite {name} --replace`");
            return Err(format!("there is a Host {name} already; {remedy}"));
        }
    };
    // A machine that comes back stays among its neighbours.
    let earlier = spec.ssh.dial_out.take().map(|dial_out| dial_out.network);
    let network = invitation.network.clone().or(earlier).unwrap_or(applicant.network);
    spec.address = applicant.address.to_string();
    spec.ssh = Ssh {
        user: Some(invitation.user.clone()),
        port: Some(applicant.ssh_port).filter(|port| *port != DEFAULT_SSH_PORT),
        host_key: Some(applicant.host_key),
        dial_out: Some(DialOut { credential_sha256: applicant.credential_sha256, network }),
        ..Default::default()
    };
    spec.parse().map_err(|errors| errors.to_string())?;
    let mut host = Host::new(&name, spec);
    host.labels_mut().extend(invitation.labels.clone());
    Ok(host)
}

#[cfg(test)]
mod tests {
    use skerry_provision::transport::keys;

    use super::*;

    #[test]
    fn a_machine_takes_a_hosts_place_only_if_its_invitation_says_so() {
        let invitation: Invitation = serde_json::from_slice(&skerry_testing::fixture("invitation.v1.json")).unwrap();
        let known = [Arc::new(Host::new("taken", HostSpec::default()))];
        let host_key = keys::public_half(&keys::generate().unwrap()).unwrap();
        for (name, replaces, hostname, host_key, expected) in [
            (None, false, "Edge", &*host_key, "edge"),
            (Some("given"), false, "taken", &host_key, "given"),
            (None, false, "taken", &host_key, "there is a Host taken already"),
            (Some("taken"), false, "edge", &host_key, "there is a Host taken already"),
            (Some("taken"), true, "edge", &host_key, "taken"),
            (None, false, "../x", &host_key, "\"../x\" cannot name a Node"),
            (None, false, "edge", "ssh-ed25519 AAAA", "the machine's SSH host key is unreadable"),
        ] {
            let invitation = Invitation { name: name.map(Into::into), replaces, ..invitation.clone() };
            let applicant = json!({
                "hostname": hostname, "machineId": "1", "address": "192.0.2.1", "network": "lab", "sshPort": 22,
                "hostKey": host_key, "credentialSha256": "a".repeat(64),
            });
            let planned = plan(&invitation, serde_json::from_value(applicant).unwrap(), &known);
            let outcome = planned.map_or_else(|why| why, |host| host.name_any());
            assert_eq!(outcome.split(';').next(), Some(expected));
        }
    }
}
