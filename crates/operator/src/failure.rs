//! What the failures of SSH and of a host's scripts mean to a reconciler.

use skerry_provision::{artifacts, step, transport, vanilla};
use skerry_reconcile::{Error, Verdict, describe};

/// The reason of a Host whose machine does not answer. Repair takes no other for dead.
pub const UNREACHABLE: &str = "Unreachable";
/// The reason of a cluster whose API does not answer. That is never a cause to take anything away.
pub const CLUSTER_UNREACHABLE: &str = "ClusterUnreachable";
/// The reason of a script that failed on a host, or ran out of time.
pub const STEP_FAILED: &str = "StepFailed";
/// The reason of a Host whose machine carries a claim other than its own.
pub const FOREIGN_CLAIM: &str = "ForeignClaim";
/// The reason of a Host whose machine has been cleaned since the backup that its Cluster comes from.
pub const CLAIM_GONE: &str = "ClaimGone";

pub fn ssh_error(error: transport::Error) -> Error {
    match error {
        transport::Error::Unreachable { .. } | transport::Error::NoLink { .. } | transport::Error::Lost(_) => {
            Error::failing(UNREACHABLE, error)
        }
        transport::Error::KeyRefused { .. } => Error::stalled("KeyRefused", error),
        transport::Error::HostKeyChanged { .. } => Error::stalled("HostKeyChanged", error),
        transport::Error::BadHostKey { .. } | transport::Error::BadPrivateKey(_) => Error::stalled("BadKey", error),
    }
}

pub fn step_error(error: step::Error) -> Error {
    match error {
        step::Error::Ssh { .. } => Error::failing(UNREACHABLE, error),
        step::Error::Failed { .. } | step::Error::TimedOut { .. } => Error::failing(STEP_FAILED, error),
        step::Error::ForeignClaim(_) => Error::stalled(FOREIGN_CLAIM, error),
        step::Error::NotYet(_) => Error::Stopped(Verdict::progressing("NotYet", error)),
        step::Error::NoSudo(_) => Error::stalled("NoSudo", error),
    }
}

pub fn install_error(error: vanilla::Error) -> Error {
    match error {
        vanilla::Error::Step(error) => step_error(error),
        vanilla::Error::Artifact(error) => download_error(error),
        error => internal(error),
    }
}

pub fn download_error(error: artifacts::Error) -> Error {
    let reason =
        if matches!(error, artifacts::Error::NotOffered { .. }) { "ReleaseUnavailable" } else { "DownloadFailed" };
    Error::failing(reason, describe(&error))
}

pub fn internal(error: impl std::fmt::Display) -> Error {
    Error::failing("InternalError", error)
}
