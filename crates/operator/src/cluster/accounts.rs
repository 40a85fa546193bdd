//! Accounts on every host, and the admin kubeconfig on control-plane hosts.

use skerry_api::skerry::Host;
use skerry_provision::artifacts::Program;
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::Result;

use super::marks::{mark_software, piece};
use super::record::Built;
use super::{Pass, claim, group, roster, vanilla_error};

impl Pass<'_> {
    pub(super) async fn converge_accounts(&mut self, built: Option<&Built>) -> Result<()> {
        let (context, id, spec, version) = (self.context, self.id, &self.cluster.spec, &self.design.version());
        let has_use_for_kubeconfig = !spec.accounts.is_empty() || !spec.all_applications().is_empty();
        let kubeconfig = |host: &Host| {
            let built = built.filter(|_| has_use_for_kubeconfig && roster::is_control_plane(host))?;
            // Other machines can use it too, since recipes pass it to the slice's other clusters.
            let server = format!("https://{}:{}", host.facts()?.node_address, built.distribution.api_port());
            Some(built.secrets.admin_kubeconfig(group::name_of(self.cluster), &server))
        };
        let due = self.installed().into_iter().filter_map(|host| {
            let kubeconfig = kubeconfig(&host);
            let wanted = (!spec.accounts.is_empty() || kubeconfig.is_some())
                .then(|| fingerprint(&(&spec.accounts, &kubeconfig)));
            (host.software().get(piece::ACCOUNTS) != wanted.as_ref()).then_some((host, (kubeconfig, wanted)))
        });
        self.on_each(Vec::from_iter(due), async move |host, (kubeconfig, wanted): (Option<String>, Option<String>)| {
            let machine = claim(context, &host, id).await?;
            if kubeconfig.is_some() {
                let depot = &context.environment.depot;
                machine.provide(depot, *version, &[Program::Kubectl]).await.map_err(vanilla_error)?;
            }
            machine.set_accounts(&spec.accounts, kubeconfig.as_deref()).await.map_err(vanilla_error)?;
            mark_software(context, &host, piece::ACCOUNTS, wanted.as_deref()).await
        })
        .await
        .map(drop)
    }
}
