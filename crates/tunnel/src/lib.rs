//! The gateway that hosts dial out to, and their dialer. It knows nothing of Kubernetes: a [`Directory`] answers for that.
//!
//! One port takes HTTP/1.1, with and without TLS:
//!
//! | Request | TLS | Shows | Gets |
//! |---|---|---|---|
//! | `GET /join`, `GET /program`, `POST /join` | Yes | An invitation | The installer, the binary, a Host |
//! | `CONNECT NAME.link-v1.skerry.invalid` | Yes | That host's credential | To be dialled: the connection turns to HTTP/2, with the host as the server |
//! | `CONNECT NAME.hosts.skerry.invalid:PORT` | Yes | The gateway's own token | That port of the host, if its dialer allows it |
//! | `CONNECT ID.clusters.skerry.invalid` | No | Nothing | The cluster's API port, which has TLS and credentials of its own |

mod client;
mod dialer;
mod directory;
mod gateway;
mod hub;
mod identity;
mod limits;
mod names;
mod silence;
mod socket;
mod stream;
#[cfg(test)]
mod tests;

pub use client::{Error, Remote, forward_to_cluster};
pub use dialer::Link;
pub use directory::{Applicant, Directory, Refusal};
pub use gateway::Gateway;
pub use hub::Hub;
pub use identity::{Identity, Pin, Token};
pub use names::{Address, cluster_id, cluster_url};
pub use socket::{Io, accept, splice};
