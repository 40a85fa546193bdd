//! What someone may read.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use kube::Resource;

/// A tenant is asked about for the namespace of every other tenant.
const QUESTIONS_AT_ONCE: usize = 16;

pub trait Sight: Sync {
    type Error: From<kube::Error> + Send;

    /// `None` stands for all namespaces.
    fn may_list<K: Resource<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send;
}

/// Those `items` in whose namespace `sight` may list the kind `K`.
pub async fn keep_visible<K: Resource<DynamicType = ()>, T, S: Sight>(
    sight: &S,
    items: Vec<T>,
    namespace_of: fn(&T) -> Option<String>,
) -> Result<Vec<T>, S::Error> {
    if items.is_empty() || sight.may_list::<K>(None).await? {
        return Ok(items);
    }
    let ask = |namespace: String| async move {
        Ok::<_, S::Error>(sight.may_list::<K>(Some(&namespace)).await?.then_some(namespace))
    };
    let questions = Vec::from_iter(BTreeSet::from_iter(items.iter().filter_map(namespace_of)).into_iter().map(ask));
    let visible: BTreeSet<_> = stream::iter(questions).buffer_unordered(QUESTIONS_AT_ONCE).try_collect().await?;
    Ok(items.into_iter().filter(|item| namespace_of(item).is_some_and(|it| visible.contains(&Some(it)))).collect())
}

/// Whatever the client's own credentials list.
pub(crate) struct Own;

impl Sight for Own {
    type Error = kube::Error;

    async fn may_list<K: Resource<DynamicType = ()>>(&self, _: Option<&str>) -> kube::Result<bool> {
        Ok(true)
    }
}
