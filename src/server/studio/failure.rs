//! Errors as the page gets them: `{code, message}`, with no variable's value in the message.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::MAX_BODY;
use super::workspace::Workspace;
use crate::skill::too_large;
use crate::{Error, ErrorCode};

pub(super) type Answer<T = Json<Value>> = Result<T, Failure>;

/// An error on its way to [`render`].
pub(super) struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        use ErrorCode::*;
        // A source that refuses our credentials is not the page's token being refused.
        let status = match self.0.code() {
            SkillNotFound | ResourceNotFound => StatusCode::NOT_FOUND,
            Conflict => StatusCode::CONFLICT,
            PolicyDenied => StatusCode::FORBIDDEN,
            LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
            OriginUnavailable | RequestTimeout | AuthenticationFailed | AuthorizationDenied => {
                StatusCode::BAD_GATEWAY
            }
            Io => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        (status, axum::Extension(self.0)).into_response()
    }
}

/// Gives every failure one shape, those of axum's extractors included.
pub(super) async fn render(State(workspace): State<Arc<Workspace>>, answer: Response) -> Response {
    let status = answer.status();
    let error = match answer.extensions().get::<Error>() {
        _ if status.is_success() => return answer,
        Some(error) => error.clone(),
        None if status == StatusCode::PAYLOAD_TOO_LARGE => over_limit(),
        None => {
            let body = axum::body::to_bytes(answer.into_body(), 4096).await.unwrap_or_default();
            ErrorCode::RequestInvalid.error(String::from_utf8_lossy(&body))
        }
    };
    refusal(status, &Error::new(error.code(), workspace.mask(&error)))
}

pub(super) fn refusal(status: StatusCode, error: &Error) -> Response {
    let body = json!({ "code": error.code().as_str(), "message": error.to_string() });
    (status, Json(body)).into_response()
}

pub(super) fn over_limit() -> Error {
    too_large("the upload", MAX_BODY as u64)
}
