//! `remotenode`: lends a plain machine to another Cluster of the slice. It stays under its own Cluster's claim, and the
//! borrower's planner treats it as any worker.

use skerry_api::skerry::{Application, Cluster, Distribution, Installed, Loan, Membership, PENDING, Phase};
use skerry_provision::catalogue::{REMOTE_MASTER, REMOTE_TARGET, REMOTE_WORKER};
use skerry_reconcile::{Error, Result, Verdict};

use crate::context::{Context, id_of};
use crate::failure::install_error;
use crate::model::{Built, Member, Record, Scope, group, member};
use crate::store::Stored;

fn waiting(message: String) -> Error {
    Error::Stopped(Verdict::progressing("Joining", message))
}

/// What the request calls the Cluster that an entry lends to, and that Cluster's id if it takes remote nodes.
fn borrower<'a>(Scope { context, cluster, .. }: &Scope, entry: &'a Application) -> (&'a str, Option<String>) {
    let name = entry.parameters.get(REMOTE_TARGET).map_or("", String::as_str);
    let borrows = |cluster: &Cluster| {
        group::name_of(cluster) == name
            && cluster.spec.options.applications.iter().any(|entry| entry.recipe() == REMOTE_MASTER)
    };
    (name, group::members(context, cluster).iter().find(|it| borrows(it)).and_then(|it| id_of(it)).map(Into::into))
}

/// Brings the stored loans up to date, before any departure is planned.
pub async fn tidy(scope: &Scope) -> Result<()> {
    let context = &scope.context;
    for member in scope.members().iter().filter(|it| it.membership.is_plain && it.membership.loan.is_none()) {
        if member.host.membership().loan.is_some() {
            member::store(context, &member.host, Membership::end_loan).await?;
        }
        // In version 1 of a membership, the application's mark was all that said that the host had joined.
        let has_joined = |entry: &&Application| {
            entry.recipe() == REMOTE_WORKER
                && member.membership.software.get(&entry.name).is_some_and(|it| it != PENDING)
        };
        let Some(entry) = scope.cluster.spec.options.applications.iter().find(has_joined) else { continue };
        let Some(cluster) = borrower(scope, entry).1 else { continue };
        let Some(Built { version, secrets, .. }) = Record::load(context, &cluster)?.and_then(|it| it.kubernetes) else {
            continue;
        };
        let installed = Some(Installed { version, expiry: Some(secrets.expiry()), ..Installed::default() });
        let membership = Membership { phase: Phase::Active, installed, ..Membership::default() };
        let loan = Some(Box::new(Loan { cluster, application: entry.name.clone(), membership }));
        member::store(context, &member.host, |own| own.loan = loan).await?;
    }
    Ok(())
}

/// Succeeds once a pod of the borrower has run there.
pub async fn offer(scope: &Scope, member: &Member, entry: &Application) -> Result<String> {
    let (context, (name, id)) = (&scope.context, borrower(scope, entry));
    let id = id.ok_or_else(|| waiting(format!("the slice has no cluster {name:?} with {REMOTE_MASTER}")))?;
    match &member.membership.loan {
        Some(loan) if loan.cluster != id => recall(context, member).await?,
        Some(loan) if loan.membership.is_leaving => {
            member
                .update(context, |own| own.loan.iter_mut().for_each(|loan| loan.membership.is_leaving = false))
                .await?;
        }
        Some(loan) if (Phase::Active..Phase::Draining).contains(&loan.membership.phase) => {
            return Ok(format!("joined {name}"));
        }
        None if !member.membership.is_leaving => begin(context, member, entry, name, &id).await?,
        _ => {}
    }
    Err(waiting(format!("waiting for it to join {name}")))
}

async fn begin(context: &Context, member: &Member, entry: &Application, name: &str, id: &str) -> Result<()> {
    let mut servers = member::all(context, id);
    servers.retain(|server| server.is_control_plane() && server.is_serving());
    let built = Record::load(context, id)?.and_then(|record| record.kubernetes).filter(|_| !servers.is_empty());
    let built = built.ok_or_else(|| waiting(format!("waiting for the control plane of {name}")))?;
    if built.distribution != Distribution::Vanilla {
        return Err(Error::stalled("InvalidSpec", format!("{name} takes no remote nodes, since it is not vanilla")));
    }
    member.login(context).await?.note_joining(&entry.name, id).await.map_err(install_error)?;
    let mut loan = Loan { cluster: id.into(), application: entry.name.clone(), membership: Membership::default() };
    loan.membership.enter(Phase::Installing, context.now());
    member.update(context, |own| own.loan = Some(loan.clone().into())).await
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
