//! `remotenode`: lends a plain machine to another Cluster of the slice. It stays under its own Cluster's claim, and the
//! borrower's planner treats it as any worker.

use skerry_api::skerry::{
    Application, Cluster, Distribution, Facts, Host, Installed, Loan, Membership, PENDING, Phase,
};
use skerry_provision::catalogue::{REMOTE_MASTER, REMOTE_TARGET};
use skerry_reconcile::{Error, Result, Verdict};

use crate::context::{Context, id_of};
use crate::failure::install_error;
use crate::model::{Member, Record, Scope, group, member};
use crate::store::Stored;

fn waiting(message: String) -> Error {
    Error::Stopped(Verdict::progressing("Joining", message))
}

/// Succeeds once a pod of the borrower has run there.
pub async fn offer(Scope { context, cluster, .. }: &Scope, member: &Member, entry: &Application) -> Result<String> {
    let name = entry.parameters.get(REMOTE_TARGET).map_or("", String::as_str);
    let borrows = |cluster: &Cluster| {
        group::name_of(cluster) == name && cluster.spec.applications.iter().any(|entry| entry.recipe() == REMOTE_MASTER)
    };
    let borrower = group::members(context, cluster).into_iter().find(|cluster| borrows(cluster));
    let borrower =
        borrower.ok_or_else(|| waiting(format!("the slice has no cluster {name:?} with {REMOTE_MASTER}")))?;
    let id = id_of(&borrower).unwrap_or_default();
    let loan = match &member.membership.loan {
        Some(loan) if loan.cluster != id => {
            recall(context, member).await?;
            return Err(waiting("waiting for it to leave the cluster that it was lent to".into()));
        }
        Some(loan) => Loan { membership: Membership { is_leaving: false, ..loan.membership.clone() }, ..*loan.clone() },
        None if member.membership.is_leaving => return Err(waiting("it is leaving".into())),
        None => begin(context, member, entry, name, id).await?,
    };
    if member.membership.loan.as_deref() != Some(&loan) {
        let lend = |own: &mut Membership| match own.loan.as_mut().filter(|earlier| earlier.cluster == id) {
            Some(earlier) => earlier.membership.is_leaving = false,
            None => own.loan = Some(Box::new(loan.clone())),
        };
        member.update(context, lend).await?;
    }
    let has_joined = (Phase::Active..Phase::Draining).contains(&loan.membership.phase);
    has_joined.then(|| format!("joined {name}")).ok_or_else(|| waiting(format!("waiting for it to join {name}")))
}

async fn begin(context: &Context, member: &Member, entry: &Application, name: &str, id: &str) -> Result<Loan> {
    let mut servers = member::all(context, id);
    servers.retain(|server| server.is_control_plane() && server.is_serving());
    let built = Record::load(context, id)?.and_then(|record| record.kubernetes).filter(|_| !servers.is_empty());
    let built = built.ok_or_else(|| waiting(format!("waiting for the control plane of {name}")))?;
    if built.distribution != Distribution::Vanilla {
        return Err(Error::stalled("InvalidSpec", format!("{name} takes no remote nodes, since it is not vanilla")));
    }
    let subnet = |host: &Host| host.facts().and_then(Facts::subnet);
    if built.fabric.is_none() && servers.iter().all(|server| subnet(&server.host) != subnet(&member.host)) {
        let message = format!("it shares no subnet with the hosts of {name}; give {name} a networkfabric");
        return Err(Error::stalled("NoSharedLink", message));
    }
    member.login(context).await?.note_joining(&entry.name, id).await.map_err(install_error)?;

    // In version 1 of a membership, the application's mark was all that said that the host had joined.
    let has_joined = member.membership.software.get(&entry.name).is_some_and(|mark| mark != PENDING);
    let installed = Installed { version: built.version, expiry: Some(built.secrets.expiry()), ..Installed::default() };
    let mut membership = Membership { installed: has_joined.then_some(installed), ..Membership::default() };
    membership.enter(if has_joined { Phase::Active } else { Phase::Installing }, context.now());
    Ok(Loan { cluster: id.into(), application: entry.name.clone(), membership })
}

/// Has the borrower drain the host and give it back.
pub async fn recall(context: &Context, member: &Member) -> Result<()> {
    if member.membership.loan.as_ref().is_some_and(|loan| loan.membership.is_leaving) {
        return Ok(());
    }
    let recall = |own: &mut Membership| {
        let Some(loan) = &mut own.loan else { return };
        loan.membership.is_leaving = true;
        own.software.insert(loan.application.clone(), PENDING.into());
    };
    member.update(context, recall).await
}
