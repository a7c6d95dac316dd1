//! The tower driver. Each round is a call of its own on the inner service, and waits its turn, so
//! rate limits, retries and timeouts below this layer apply to every model request.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use serde_json::Value;
use tower_layer::Layer;
use tower_service::Service;

use super::Middleware;
use crate::exchange::{Cause, Reply, RunError};

/// A service from a request to a [`Reply`], made by using [`Middleware`] as a layer over one from
/// a body to the provider's JSON. It can serve many conversations at once.
#[derive(Clone, Debug)]
pub struct MiddlewareService<S> {
    middleware: Middleware,
    inner: S,
}

impl<S> Layer<S> for Middleware {
    type Service = MiddlewareService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        MiddlewareService { middleware: self.clone(), inner }
    }
}

impl<S> Service<Value> for MiddlewareService<S>
where
    S: Service<Arc<Value>, Response = Value, Future: Send, Error: Send> + Clone + Send + 'static,
{
    type Response = Reply;
    type Error = RunError<S::Error>;
    type Future = BoxFuture<'static, Result<Reply, Self::Error>>;

    /// There is no request yet, so the one in an error from here is null.
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        let fail = |error| RunError::new(Cause::Send(error), Arc::default(), Vec::new());
        self.inner.poll_ready(cx).map_err(fail)
    }

    fn call(&mut self, request: Value) -> Self::Future {
        // The first round goes to the very service that was found ready, and not to a clone.
        let take = |service: &mut S| mem::replace(service, service.clone());
        let (middleware, mut inner) = (self.middleware.fork(), take(&mut self.inner));
        let send = move |body| {
            let mut service = take(&mut inner);
            async move {
                poll_fn(|cx| service.poll_ready(cx)).await?;
                service.call(body).await
            }
        };
        Box::pin(async move { middleware.run(request, send).await })
    }
}
