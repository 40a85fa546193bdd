//! Why a backup cannot be taken or restored.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {doing}: {cause}")]
    Api { doing: String, cause: String },
    #[error("the cluster serves no {0}; aim at a management cluster where Skerry's operator runs")]
    NotServed(String),
    #[error(
        "nothing was changed, since the cluster has objects of its own by these names: {0}; restore into an empty home"
    )]
    NamesTaken(String),
}

impl Error {
    pub(super) fn api(doing: String, error: &kube::Error) -> Self {
        let cause = match error {
            kube::Error::Api(status) => status.message.clone(),
            error => skerry_reconcile::describe(error),
        };
        Self::Api { doing, cause }
    }
}
