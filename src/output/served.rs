//! An API server for tests of what is printed.

use axum::http::{StatusCode, Uri};
use kube::Client;
use serde_json::Value;

/// It has `answers`, by path, and nothing else.
pub fn client(answers: Value) -> Client {
    let answer = async move |uri: Uri| answers.get(uri.path()).map(Value::to_string).ok_or(StatusCode::NOT_FOUND);
    Client::new(axum::Router::new().fallback(answer), "default")
}
