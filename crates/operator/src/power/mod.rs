//! The power kinds: rolls the agents' reports up into each object's status, and creates a PowerConfig's profiles.

mod context;
mod kinds;
mod rollup;

use std::marker::PhantomData;
use std::sync::Arc;

use context::Context;
use kinds::Reported;
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use rollup::Rollup;
use skerry_api::keys::{self, label};
use skerry_api::power::{CStates, PowerNode, PowerWorkload, TimeOfDay, Uncore};
use skerry_power::Objects;
use skerry_reconcile::{Cache, Driver, Outcome, Reconciler, Result, Starting, Verdict};

/// Never returns.
pub async fn run(client: Client, namespace: String, starting: Starting) {
    let (nodes, reports, configs, profiles, workloads, cstates, uncores, schedules) = tokio::join!(
        Cache::start(&client),
        Cache::start_with(Api::namespaced(client.clone(), &namespace), watcher::Config::default()),
        Cache::start(&client),
        Cache::start(&client),
        Cache::<PowerWorkload>::start(&client),
        Cache::<CStates>::start(&client),
        Cache::<Uncore>::start(&client),
        Cache::<TimeOfDay>::start(&client),
    );
    let context = Arc::new(Context { namespace, nodes, reports, configs, profiles });
    drop(starting);
    tokio::join!(
        driver(&context, &context.configs).watches(&context.profiles, context.configs.all_on_edit()).run(),
        driver(&context, &context.profiles).run(),
        driver(&context, &workloads).run(),
        driver(&context, &cstates).run(),
        driver(&context, &uncores).run(),
        driver(&context, &schedules).run(),
    );
}

fn driver<K: Reported>(context: &Arc<Context>, objects: &Cache<K>) -> Driver<Objectwise<K>> {
    Driver::new(Objectwise(context.clone(), PhantomData), objects)
        .watches(&context.nodes, objects.all_on_edit())
        .watches(&context.configs, objects.all_on_edit())
        .watches(
            &context.reports,
            objects.all_if::<PowerNode>(|change| change.old.map(rollup::gist) != change.new.map(rollup::gist)),
        )
}

struct Objectwise<K>(Arc<Context>, PhantomData<K>);

impl<K: Reported> Reconciler for Objectwise<K> {
    type Kind = K;
    type Status = K::Status;

    async fn reconcile(&self, object: &K) -> Result<Outcome<K::Status>> {
        let context = &self.0;
        let rollup = match context.admit(object) {
            Ok(()) => object.settle(context).await?,
            Err(verdict) => verdict.into(),
        };
        Ok(object.outcome(rollup))
    }
}

impl Context {
    /// What stalls an object before any node is asked.
    fn admit(&self, object: &impl Reported) -> Result<(), Verdict> {
        object.check().map_err(|errors| Verdict::stalled("InvalidSpec", errors))?;
        if self.nodes.count() == 0 {
            let remedy = "apply it to a cluster that Skerry built, with `skerry --cluster NAME apply`";
            return Err(Verdict::stalled("NoNodes", format!("this cluster has no nodes to tune; {remedy}")));
        }
        if object.meta().namespace.as_ref() != Some(&self.namespace) {
            let message = format!("power objects take effect only in the namespace {}; move it there", self.namespace);
            return Err(Verdict::stalled("WrongNamespace", message));
        }
        Ok(())
    }

    /// The PowerConfigs that could be in force.
    fn configs(&self) -> Objects {
        let configs = self.configs.filter(|config| config.metadata.namespace.as_ref() == Some(&self.namespace));
        Objects { configs: configs.into_iter().map(Arc::unwrap_or_clone).collect(), ..Objects::default() }
    }

    /// The reports of the nodes that `object` addresses, as far as they are in.
    fn roll_up<K: Reported>(&self, object: &K) -> Rollup {
        let configs = self.configs();
        let nodes = self.nodes.all().into_iter();
        let nodes = nodes.map(|node| skerry_power::Node { name: node.name_any(), labels: node.labels().clone() });
        let nodes = nodes.filter(|node| configs.select(node) && object.addresses(node));
        let reports: Vec<_> =
            nodes.map(|node| (self.reports.get(Some(&self.namespace), &node.name), node.name)).collect();
        if reports.is_empty() {
            let among = configs.config().map(|config| format!(", among those of PowerConfig {}", config.name_any()));
            let message = format!("no node {}{}", object.addressing(), among.unwrap_or_default());
            return Verdict::stalled("NoMatchingNode", message).into();
        }
        let is_asleep = |name: &str| {
            self.nodes.get(None, name).is_some_and(|node| keys::label_of(&*node, label::ASLEEP) == Some("true"))
        };
        Rollup::of(object, &reports, is_asleep)
    }
}
