//! The pages for requests that fail, and for addresses that are only nearly right.

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use minijinja::context;

use super::{App, Frame, Page};
use crate::problem::Problem;

/// A [`Problem`] that [`surround`] makes a page of.
#[derive(Clone)]
pub struct Refusal(String, StatusCode);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem.error, problem.status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.1, Extension(self)).into_response()
    }
}

/// The layer around a whole router, which alone knows whose navigation a refusal is to have.
pub async fn surround(State(app): State<App>, request: Request, next: Next) -> Response {
    let (path, query) = (request.uri().path(), request.uri().query().map(|query| format!("?{query}")));
    // A browser would take an address that begins with two slashes, of either sort, for another site's.
    if path != "/" && path.ends_with('/') && !path.contains('\\') {
        return Redirect::permanent(&format!("/{}{}", path.trim_matches('/'), query.unwrap_or_default()))
            .into_response();
    }
    let mut response = next.run(request).await;
    let Some(Refusal(why, status)) = response.extensions_mut().remove() else { return response };
    let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    let (template, app) = if challenge.is_some() { ("sign-in.html", None) } else { ("problem.html", Some(app)) };
    let values = context! {status => status.canonical_reason(), why => why};
    (status, challenge, Page::new(template, &Frame { app, user: None, cluster: None }, values)).into_response()
}

#[cfg(test)]
mod tests {
    use axum::{Router, middleware, routing};
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;

    use super::*;

    async fn get(path: &str) -> Response {
        let router = Router::new()
            .route("/hosts", routing::get("hosts"))
            .fallback(async || Refusal::from(Problem::new(StatusCode::NOT_FOUND, "there is no such page")))
            .layer(middleware::from_fn_with_state(App::Fleet, surround));
        TowerToHyperService::new(router).call(Request::get(path).body(String::new()).unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn a_trailing_slash_leads_to_the_page_and_never_to_another_site() {
        for (path, expected) in [
            ("/hosts/", Some("/hosts")),
            ("/hosts//?q=a", Some("/hosts?q=a")),
            ("//lab.example/", Some("/lab.example")),
            ("/\\lab.example/", None),
            ("/", None),
        ] {
            let answer = get(path).await;
            assert_eq!(answer.headers().get(header::LOCATION).map(|it| it.to_str().unwrap()), expected, "{path}");
        }
    }

    #[tokio::test]
    async fn a_page_that_is_not_found_has_the_navigation() {
        let answer = get("/lost").await;
        assert_eq!(answer.status(), StatusCode::NOT_FOUND);
        let page =
            String::from_utf8(axum::body::to_bytes(answer.into_body(), usize::MAX).await.unwrap().into()).unwrap();
        assert!(page.contains(r#"href="/slices""#) && page.contains("no such page") && !page.contains("aria-current"));
    }
}
