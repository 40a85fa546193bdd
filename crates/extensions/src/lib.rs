//! What a built cluster's API servers call, each on its own host: the resource metrics API, and webhooks.

pub mod metrics;
pub mod webhooks;
