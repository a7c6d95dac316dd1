//! A bound on the bytes that a server has made and its clients haven't read yet. A handler asks
//! for room before it makes a large response, so small ones never wait behind a stalled reader.

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const CAPACITY: usize = 64 << 20;
/// A socket's own buffer takes this much.
const FREE: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Backlog(Arc<Semaphore>);

/// One request's part of the backlog, found in its extensions.
#[derive(Clone)]
pub(crate) struct Share {
    backlog: Backlog,
    held: Arc<OnceLock<OwnedSemaphorePermit>>,
}

/// Bytes that keep their room until the socket has taken the last of them.
struct Unsent {
    bytes: Bytes,
    _share: Share,
}

impl Default for Backlog {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CAPACITY)))
    }
}

impl Backlog {
    /// The middleware that gives each request its [`Share`].
    pub(crate) async fn share(
        State(backlog): State<Self>,
        mut request: Request,
        next: Next,
    ) -> Response {
        let share = Share { backlog, held: Arc::default() };
        request.extensions_mut().insert(share.clone());
        let response = next.run(request).await;
        if share.held.get().is_none() {
            return response;
        }
        let hold = move |bytes| Bytes::from_owner(Unsent { bytes, _share: share.clone() });
        response.map(|body| Body::from_stream(body.into_data_stream().map_ok(hold)))
    }
}

impl Share {
    /// Waits until a response of about this size fits. One that never would goes alone.
    pub(crate) async fn reserve(&self, bytes: usize) {
        if bytes > FREE
            && let Ok(room) =
                self.backlog.0.clone().acquire_many_owned(bytes.min(CAPACITY) as u32).await
        {
            self.held.set(room).ok();
        }
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
