//! SSH, certificates, artifacts, distributions, VMs and power switches.

pub mod artifacts;
pub mod catalogue;
pub mod claim;
pub mod diagnosis;
pub mod dialer;
pub mod distribution;
mod hasher;
pub mod image;
pub mod kubeconfig;
pub mod os;
pub mod packaged;
pub mod pki;
mod prelude;
pub mod software;
pub mod step;
pub mod survey;
pub mod switch;
mod tarball;
pub mod template;
pub mod tls;
pub mod transfer;
pub mod transport;
pub mod vanilla;
pub mod vm;

/// Runs hashing or packing off the runtime's threads.
async fn blocking<T: Send + 'static, E: From<std::io::Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?
}

pub fn distribution_of(name: skerry_api::skerry::Distribution) -> &'static dyn distribution::Distribution {
    use skerry_api::skerry::Distribution;
    match name {
        Distribution::Vanilla => &vanilla::Vanilla,
        Distribution::K3s => &packaged::Installer::K3s,
        Distribution::K0s => &packaged::Installer::K0s,
        Distribution::MicroK8s => &packaged::Installer::MicroK8s,
    }
}
