//! Asks Kubernetes about every request, so that a right that is taken away is gone at once.

use axum::extract::{FromRef, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReviewSpec};
use kube::{Client, Resource};
use skerry_api::keys::PROXIED_AUTHORIZATION;
use skerry_reconcile::review;
use skerry_view::Sight;

use crate::problem::Problem;

/// Someone whose bearer token Kubernetes accepts.
pub struct Caller {
    client: Client,
    user: UserInfo,
}

/// What a request amounts to in Kubernetes' terms.
#[derive(Clone, Copy, Default)]
pub struct Action<'a> {
    pub verb: &'a str,
    pub subresource: Option<&'a str>,
    /// `None` stands for all namespaces.
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
}

impl<S: Sync> FromRequestParts<S> for Caller
where
    Client: FromRef<S>,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let refuse = |why| Problem::new(StatusCode::UNAUTHORIZED, why);
        let credentials = parts.headers.get(header::AUTHORIZATION).or(parts.headers.get(PROXIED_AUTHORIZATION));
        let token = credentials.and_then(|value| review::bearer_token(value.to_str().ok()?));
        let token = token.ok_or_else(|| refuse("send a Kubernetes token as `Authorization: Bearer TOKEN`"))?;
        let client = Client::from_ref(state);
        let user = review::identify(&client, token, None).await.map_err(unavailable)?;
        Ok(Self { client, user: user.ok_or_else(|| refuse("Kubernetes does not accept this token"))? })
    }
}

impl Caller {
    pub fn name(&self) -> Option<&str> {
        self.user.username.as_deref()
    }

    pub async fn may<K: Resource<DynamicType = ()>>(&self, action: Action<'_>) -> Result<(), Problem> {
        let Action { verb, subresource, namespace, name } = action;
        let attributes = ResourceAttributes {
            verb: Some(verb.into()),
            group: Some(K::group(&()).into()),
            resource: Some(K::plural(&()).into()),
            subresource: subresource.map(Into::into),
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
            ..Default::default()
        };
        let resource = [Some(&*K::plural(&())), subresource].into_iter().flatten().collect::<Vec<_>>().join("/");
        let what = format!("{verb} {resource} in {}", namespace.unwrap_or("all namespaces"));
        self.review(SubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() }, what).await
    }

    /// As the API server guards its own `/metrics`.
    pub async fn may_get_path(&self, path: &str) -> Result<(), Problem> {
        self.review(review::get_path(path), format!("get {path}")).await
    }

    async fn review(&self, request: SubjectAccessReviewSpec, what: String) -> Result<(), Problem> {
        let refusal = format!("{} may not {what}", self.name().unwrap_or("this caller"));
        let is_allowed = review::allows(&self.client, &self.user, request).await.map_err(unavailable)?;
        if is_allowed { Ok(()) } else { Err(Problem::new(StatusCode::FORBIDDEN, refusal)) }
    }
}

impl Sight for Caller {
    type Error = Problem;

    async fn may_list<K: Resource<DynamicType = ()>>(&self, namespace: Option<&str>) -> Result<bool, Problem> {
        match self.may::<K>(Action { verb: "list", namespace, ..Action::default() }).await {
            Err(problem) if problem.status == StatusCode::FORBIDDEN => Ok(false),
            answer => answer.map(|()| true),
        }
    }
}

fn unavailable(error: kube::Error) -> Problem {
    tracing::warn!(%error, "cannot ask Kubernetes about a caller");
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "cannot ask Kubernetes who you are; try again")
}
