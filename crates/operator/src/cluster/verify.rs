//! Follows nodes until they have run a pod.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use skerry_reconcile::{Result, Verdict};

use super::api::{ClusterApi, journal};
use super::marks::Applied;
use super::{Pass, nodes, probe};

const QUICKEST_LOOK: Duration = Duration::from_millis(300);

/// How far the last of the new nodes is.
#[derive(PartialEq)]
pub enum Newcomers {
    Joining,
    Probing,
    /// All have run a pod, or are overdue.
    None,
}

impl Pass<'_> {
    /// Checks that each installed node is Ready and has run a pod.
    pub(super) async fn verify(&mut self, api: &ClusterApi, nodes: &BTreeMap<String, Node>) -> Result<Newcomers> {
        let (mut joining, mut probing) = (vec![], vec![]);
        for host in self.context.hosts_of(self.id).iter().filter(|host| host.release().is_none() && host.is_reachable())
        {
            let name = host.name_any();
            let Some((applied, node)) = Applied::of(host).zip(nodes.get(&name)) else { continue };
            let applied = &applied.services;
            let is_new = !probe::has_passed(node, applied);
            let since = match nodes::trouble(node) {
                Some(trouble) if is_new && self.is_recent(trouble.since) => {
                    joining.push(name);
                    trouble.since
                }
                Some(trouble) => {
                    let message =
                        format!("{}; see {} there", trouble.message, journal(self.design.distribution(), "kubelet"));
                    self.findings.push(Verdict::progressing("NodeNotReady", message).about(name));
                    trouble.since
                }
                None if !is_new => continue,
                None => match probe::advance(api, node, applied).await? {
                    None => continue,
                    Some(trouble) if self.is_recent(trouble.since) => {
                        probing.push(name);
                        trouble.since
                    }
                    Some(trouble) => {
                        self.findings.push(Verdict::progressing("ProbeFailing", trouble.message).about(name));
                        trouble.since
                    }
                },
            };
            self.roster.mark_not_ready(host);
            self.look_again_after(since);
        }
        if !joining.is_empty() {
            self.findings.push(Verdict::progressing("Joining", format!("waiting for {} to join", joining.join(", "))));
            Ok(Newcomers::Joining)
        } else if !probing.is_empty() {
            let message = format!("checking that a pod on {} reaches a Service by name", probing.join(", "));
            self.findings.push(Verdict::progressing("Verifying", message));
            Ok(Newcomers::Probing)
        } else {
            Ok(Newcomers::None)
        }
    }

    /// Whether a wait that began then is still within what starting up takes.
    fn is_recent(&self, since: Timestamp) -> bool {
        self.context.now().duration_since(since).as_secs() < 120
    }

    /// The longer a wait has lasted, the less often it is worth a look.
    pub(super) fn look_again_after(&mut self, since: Timestamp) {
        self.look_again_in((self.context.now().duration_since(since).unsigned_abs() / 30).max(QUICKEST_LOOK));
    }
}
