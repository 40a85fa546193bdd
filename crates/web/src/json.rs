//! JSON bodies, in and out.

use axum::body::{Body, to_bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use skerry_api::wording::mismatch;

use crate::problem::Problem;

const MAX_BODY: usize = 16 << 20;

#[derive(Clone)]
pub struct Json<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(header::CONTENT_TYPE, "application/json")], body).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

pub async fn read<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    let unreadable = |error| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("{error}; a body may be {} MiB at most", MAX_BODY >> 20))
    };
    let bytes = to_bytes(body, MAX_BODY).await.map_err(unreadable)?;
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("the body is malformed: {}", mismatch(error))))
}
