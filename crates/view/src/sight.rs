//! What someone may read.

use std::collections::BTreeMap;

use kube::Resource;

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
    let (mut kept, mut answers) = (vec![], BTreeMap::new());
    for item in items {
        let Some(namespace) = namespace_of(&item) else { continue };
        let is_visible = match answers.get(&namespace).copied() {
            Some(answer) => answer,
            None => sight.may_list::<K>(Some(&namespace)).await?,
        };
        answers.insert(namespace, is_visible);
        kept.extend(is_visible.then_some(item));
    }
    Ok(kept)
}

/// Whatever the client's own credentials list.
pub(crate) struct Own;

impl Sight for Own {
    type Error = kube::Error;

    async fn may_list<K: Resource<DynamicType = ()>>(&self, _: Option<&str>) -> kube::Result<bool> {
        Ok(true)
    }
}
