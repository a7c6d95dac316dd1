//! A conversation that is dropped at any of its await points leaves nothing pinned.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use skillbelt::Policy;
use skillbelt::cache::{Cache, Key, Lease, Usage};
use skillbelt::testing::{Model, ScriptedModel, Turn};

use super::*;
use crate::middleware::{self, last_reply};

/// Stores nothing. Each lease holds a clone of the `Arc`.
struct Leases(Arc<()>);

#[async_trait]
impl Cache for Leases {
    async fn get(&self, _: Key) -> Result<Option<Bytes>> {
        Ok(None)
    }

    async fn put(&self, _: Key, _: Bytes) -> Result<()> {
        tokio::task::yield_now().await;
        Ok(())
    }

    fn pin(&self, _: Digest) -> Lease {
        Lease::new(self.0.clone())
    }

    async fn prune(&self, _: Option<u64>) -> Result<Usage> {
        self.usage().await
    }

    async fn usage(&self) -> Result<Usage> {
        Ok(Usage::default())
    }
}

async fn converse(client: &Client) {
    let toolkit = Toolkit::builder(client.session("shelf")).policy(Policy::new().eager(["one"]));
    let turns =
        [middleware::load("two"), Turn::text("."), middleware::load("three"), Turn::text(".")];
    let model = Model::from(ScriptedModel::new(skillbelt::Api::Anthropic, turns));
    let agent = model.middleware(toolkit.await.unwrap());
    let send = async |body| {
        tokio::task::yield_now().await;
        model.send(body).await
    };
    let request = agent.run(model.request("Hi"), send).await.unwrap().into_request([]).unwrap();
    let send = async |body| {
        tokio::task::yield_now().await;
        model.stream(body).await
    };
    last_reply(agent.stream(request, send)).await.unwrap();
    agent.restore(&mut model.request("Summary"), 1000).await.unwrap();
    let snapshot = stored(&agent.toolkit()).await;
    Toolkit::builder(client.session("shelf")).resume(&snapshot).await.unwrap();
}

#[tokio::test]
async fn cancelling_at_any_point_leaks_no_pin_and_blocks_nobody() {
    let mut most_held = 0;
    for polls in 0.. {
        let leases = Arc::new(());
        let held = || Arc::strong_count(&leases) - 2;
        let client = Shelf::of(&["one", "two", "three"]).client().cache(Leases(leases.clone()));
        let client = client.build().unwrap();

        let (mut conversation, mut left) = (Box::pin(converse(&client)), polls);
        let is_finished = poll_fn(|context| {
            let outcome = conversation.as_mut().poll(context);
            most_held = most_held.max(held());
            if outcome.is_pending() && left > 0 {
                left -= 1;
                return Poll::Pending;
            }
            Poll::Ready(outcome.is_ready())
        });
        let is_finished = is_finished.await;
        drop(conversation);
        // Work that was already on a blocking thread lets go when it ends.
        let released = async {
            while held() > 0 {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            converse(&client).await;
        };
        tokio::time::timeout(Duration::from_secs(60), released).await.expect("a pin leaked");
        if is_finished {
            break;
        }
    }
    assert_eq!(most_held, 3);
}
