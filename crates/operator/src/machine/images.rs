//! OSImage: keeps a checked copy of each image, for the hypervisors that will need it.

use std::sync::Arc;

use skerry_api::names::spelling;
use skerry_api::skerry::{OsImage, OsImageStatus, format_bytes};
use skerry_provision::vm::{Image, ImageError};
use skerry_reconcile::{Driver, Error, Outcome, Reconciler, Result, Verdict};

use crate::context::Context;

pub async fn run(context: &Arc<Context>) {
    Driver::new(Images(context.clone()), &context.images).max_backoff(context.settings.check_interval).run().await;
}

pub async fn copy_of(context: &Context, image: &OsImage) -> Result<Image> {
    context.environment.images.get(&image.spec).await.map_err(image_error)
}

fn image_error(error: ImageError) -> Error {
    match error {
        ImageError::Source(_) | ImageError::Store { .. } => Error::failing("DownloadFailed", error),
        ImageError::Hash { .. } | ImageError::Format(_) => Error::stalled("BadImage", error),
    }
}

struct Images(Arc<Context>);

impl Reconciler for Images {
    type Kind = OsImage;
    type Status = OsImageStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, image: &OsImage) -> Result<Outcome<OsImageStatus>> {
        image.spec.check()?;
        // A copy that is still kept under an earlier hash is of no more use.
        let earlier = image.status.as_ref().and_then(|status| status.sha256.as_ref());
        earlier
            .filter(|earlier| **earlier != image.spec.sha256)
            .map_or(Ok(()), |earlier| self.forget(image, earlier))?;
        let Image { file, format, disk_bytes } = copy_of(&self.0, image).await?;
        let message = format!("{}, with a disk of {}", spelling(&format), format_bytes(disk_bytes));
        Ok(Verdict::ready(message).with(OsImageStatus {
            sha256: Some(file.sha256),
            format: Some(format),
            file_bytes: Some(file.size),
            disk_bytes: Some(disk_bytes),
            ..Default::default()
        }))
    }

    async fn finalize(&self, image: &OsImage) -> Result<Option<Outcome<OsImageStatus>>> {
        self.forget(image, &image.spec.sha256).map(|()| None)
    }
}

impl Images {
    /// Removes a copy, unless it also goes by another name.
    fn forget(&self, image: &OsImage, sha256: &str) -> Result<()> {
        let shares = |other: &OsImage| {
            other.metadata.uid != image.metadata.uid
                && other.spec.sha256 == sha256
                && !skerry_api::keys::is_deleting(other)
        };
        if self.0.images.filter(shares).is_empty() {
            self.0.environment.images.remove(sha256).map_err(image_error)?;
        }
        Ok(())
    }
}
