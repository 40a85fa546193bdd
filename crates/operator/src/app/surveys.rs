//! Looks at clusters' nodes and pods, once for all the apps that ask at about the same time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::api::node::v1::RuntimeClass;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use skerry_api::federatorai::AlamedaService;
use skerry_apps::Survey;

use crate::context::Context;
use crate::delivery::Target;
use crate::delivery::target::Link;

/// How many clusters are worked on at once.
pub const PARALLEL: usize = 16;
const PAGE: u32 = 500;

pub type Seen = Result<Arc<Survey>, String>;
/// With when the look ended.
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Seen)>>>;

/// By the cluster's id.
#[derive(Default)]
pub struct Surveys(Mutex<HashMap<String, Slot>>);

impl Surveys {
    pub fn forget_all_but(&self, targets: &[Target]) {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *slots = targets.iter().filter_map(|target| slots.remove_entry(&target.id)).collect();
    }

    /// Each cluster comes with how old its survey may be.
    pub async fn of(&self, context: &Context, wanted: Vec<(&Target, Duration)>) -> Vec<Seen> {
        let looks = Vec::from_iter(wanted.into_iter().map(|(target, age)| self.of_one(context, target, age).boxed()));
        stream::iter(looks).buffered(PARALLEL).collect().await
    }

    async fn of_one(&self, context: &Context, target: &Target, max_age: Duration) -> Seen {
        if let Some(why) = target.hold {
            return Err(why.into());
        }
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(target.id.clone()).or_default().clone();
        let mut last = slot.lock().await;
        if let Some((_, seen)) = last.as_ref().filter(|(at, _)| at.elapsed() < max_age) {
            return seen.clone();
        }
        let look = async {
            let link = target.connect(context).await?;
            survey(link.client()).await.map_err(Link::error)
        };
        let seen = look.await.map(Arc::new).map_err(|error| error.to_string());
        *last = Some((Instant::now(), seen.clone()));
        seen
    }
}

async fn survey(client: Client) -> kube::Result<Survey> {
    let (mut survey, all) = (Survey::default(), ListParams::default());
    survey.nodes = Api::<Node>::all(client.clone()).list(&all).await?.items;
    for node in &mut survey.nodes {
        // These are most of a Node's size.
        node.metadata.managed_fields = None;
        node.status.get_or_insert_default().images = None;
    }
    let classes = Api::<RuntimeClass>::all(client.clone()).list_metadata(&all).await?;
    survey.runtime_classes = classes.iter().map(ResourceExt::name_any).collect();
    survey.can_resize = match Api::<AlamedaService>::all(client.clone()).list_metadata(&all).await {
        Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => false,
        listed => !listed?.items.is_empty(),
    };
    let (pods, mut page) =
        (Api::<Pod>::all(client), all.fields("status.phase!=Succeeded,status.phase!=Failed").limit(PAGE));
    loop {
        let listed = pods.list(&page).await?;
        listed.iter().for_each(|pod| survey.add_pod(pod));
        page.continue_token = listed.metadata.continue_.filter(|token| !token.is_empty());
        if page.continue_token.is_none() {
            return Ok(survey);
        }
    }
}
