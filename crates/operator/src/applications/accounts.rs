//! Accounts on every host, and the admin kubeconfig on control-plane hosts.

use skerry_provision::artifacts::Binary;
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::Result;

use crate::failure::install_error;
use crate::model::member::on_each;
use crate::model::{Member, Scope, group, peers};
use crate::report::Report;

/// Its key among a host's software.
const KEY: &str = "host.accounts";

pub async fn reconcile(scope: &Scope, report: &mut Report) -> Result<()> {
    let (Scope { context, cluster, built, .. }, accounts) = (scope, &scope.cluster.spec.accounts);
    let has_use_for_kubeconfig = !accounts.is_empty() || !cluster.spec.all_applications().is_empty();
    let wanted = &|member: &Member| {
        let built = built.as_ref().filter(|_| has_use_for_kubeconfig && member.is_control_plane());
        // Other machines can use it too, since recipes pass it to the slice's other clusters.
        let kubeconfig = built.zip(member.address().ok()).map(|(built, address)| {
            let server = format!("https://{address}:{}", built.distribution.api_port());
            built.secrets.admin_kubeconfig(group::name_of(cluster), &server)
        });
        ((!accounts.is_empty() || kubeconfig.is_some()).then(|| fingerprint(&(accounts, &kubeconfig))), kubeconfig)
    };
    let mut due = scope.members();
    due.retain(|member| {
        member.is_available() && !member.is_borrowed && member.membership.software.get(KEY) != wanted(member).0.as_ref()
    });
    let work = |member: Member| async move {
        let ((mark, kubeconfig), machine) = (wanted(&member), member.login(context).await?);
        if kubeconfig.is_some() {
            let (depot, supply) = (&context.environment.depot, peers::supply(scope, &member.host));
            machine.provide(depot, &supply, &scope.tools()?, &[Binary::Kubectl]).await.map_err(install_error)?;
        }
        machine.set_accounts(accounts, kubeconfig.as_deref()).await.map_err(install_error)?;
        member.mark_software(context, KEY, mark.as_deref()).await
    };
    on_each(due, report, work).await.map(drop)
}
