//! SSH, certificates, artifacts and distributions.

pub mod artifacts;
pub mod catalogue;
pub mod claim;
pub mod diagnosis;
mod hasher;
pub mod image;
pub mod kubeconfig;
pub mod packaged;
pub mod pki;
pub mod software;
pub mod ssh;
pub mod step;
pub mod survey;
mod tarball;
pub mod template;
pub mod tls;
pub mod vanilla;
