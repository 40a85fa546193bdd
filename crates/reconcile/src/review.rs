//! Asks Kubernetes whose a bearer token is, and what that user may do.

use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};

/// The token in the value of an `Authorization` header.
pub fn bearer_token(credentials: &str) -> Option<&str> {
    let (scheme, token) = credentials.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// `None` unless Kubernetes accepts the token for `audience`, which by default is the API server itself.
pub async fn identify(client: &Client, token: &str, audience: Option<&str>) -> kube::Result<Option<UserInfo>> {
    let spec = TokenReviewSpec { token: Some(token.into()), audiences: audience.map(|audience| vec![audience.into()]) };
    let review = TokenReview { spec, ..Default::default() };
    let review = Api::all(client.clone()).create(&PostParams::default(), &review).await?;
    let accepted = review.status.filter(|status| {
        let is_meant = |audience| status.audiences.iter().flatten().any(|other| other == audience);
        status.authenticated == Some(true) && audience.is_none_or(is_meant)
    });
    Ok(accepted.and_then(|status| status.user))
}

/// Whether `user` may do what `request` describes.
pub async fn allows(client: &Client, user: &UserInfo, request: SubjectAccessReviewSpec) -> kube::Result<bool> {
    let UserInfo { username, uid, groups, extra } = user.clone();
    let spec = SubjectAccessReviewSpec { user: username, uid, groups, extra, ..request };
    let review = SubjectAccessReview { spec, ..Default::default() };
    let review = Api::all(client.clone()).create(&PostParams::default(), &review).await?;
    Ok(review.status.is_some_and(|status| status.allowed))
}

/// A request for a path that is no resource, as the API server's own `/metrics` is.
pub fn get_path(path: &str) -> SubjectAccessReviewSpec {
    let attributes = NonResourceAttributes { verb: Some("get".into()), path: Some(path.into()) };
    SubjectAccessReviewSpec { non_resource_attributes: Some(attributes), ..Default::default() }
}
