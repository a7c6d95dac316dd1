//! The middleware as a tower layer.

use std::task::{Context, Poll};

use skillbelt::testing::Turn;
use tower::{Service, ServiceBuilder, ServiceExt};

use super::*;

/// Like a rate limiter, it may be called only once each time that this very clone was made ready.
struct Strict {
    model: ScriptedModel,
    is_ready: bool,
}

impl Clone for Strict {
    fn clone(&self) -> Self {
        Self { model: self.model.clone(), is_ready: false }
    }
}

impl Service<Arc<Value>> for Strict {
    type Response = Value;
    type Error = Error;
    type Future = std::future::Ready<Result<Value>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        self.is_ready = true;
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, body: Arc<Value>) -> Self::Future {
        assert!(std::mem::take(&mut self.is_ready));
        self.model.send(body)
    }
}

#[tokio::test]
async fn every_round_waits_for_the_inner_service() {
    let case = Case::new(Api::Anthropic).await;
    let model = case.model([load("refunds"), read("notes.md"), Turn::text("Yes.")]);
    let service =
        ServiceBuilder::new().layer(case.agent.clone()).service(Strict { model, is_ready: false });
    let reply = tokio::spawn(service.oneshot(case.request())).await.unwrap().unwrap();
    assert_eq!((reply.text().as_str(), reply.rounds().len()), ("Yes.", 3));
}
