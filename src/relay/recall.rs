//! Finding a request's conversation in the ledger, and the toolkit that it goes on with.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Agent;
use super::keys::Thread;
use super::ledger::Record;
use super::page::{Page, Patch};
use crate::conversation::Snapshot;
use crate::delivery::Layout;
use crate::error::Result;
use crate::offer::Trigger;
use crate::provider::{Api, Kept};
use crate::skill::Digest;
use crate::sync::lock;
use crate::toolkit::Toolkit;

/// How many turns back a conversation is looked for, when its latest was edited or lost.
const REACH: usize = 32;

/// What the ledger knew of a request's conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Recall {
    /// The model has had no turn in it yet.
    New,
    /// All of it.
    Hit,
    /// Not its latest turn. The model doesn't see the skills that it loaded in the unknown turns.
    Miss,
}

impl Recall {
    /// `new`, `hit` or `miss`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Hit => "hit",
            Self::Miss => "miss",
        }
    }
}

/// A conversation, ready to go on.
pub(super) struct Recalled {
    pub recall: Recall,
    /// Whether the model is sure to get the very history that it signed.
    pub is_exact: bool,
    pub page: Page,
    pub patches: Vec<Patch>,
    pub toolkit: Toolkit,
}

/// The snapshot that every conversation has until something is delivered to it, which is the same
/// for as long as the plan is.
#[derive(Default)]
pub(super) struct Snapshots(Mutex<Option<(Arc<Layout>, Digest, Bytes)>>);

impl Agent {
    pub(super) async fn recall(
        &self,
        api: Api,
        thread: &Thread,
        request: &Value,
    ) -> Result<Recalled> {
        let kept = api.kept(request);
        let mut found = match kept {
            Some(kept @ Kept::After(_)) => read(self.ledger.get(thread.key_of(kept)).await),
            Some(kept @ Kept::Named(_)) => read(self.ledger.get_latest(thread.key_of(kept)).await),
            None => None,
        }
        .map(|page| (page, Recall::Hit, true));
        if !api.keeps_rounds(request)
            && let Some((mut page, recall, is_exact)) = self.latest_page(thread).await
        {
            page.results = found.map(|(kept, ..): (Page, _, _)| kept.results).unwrap_or_default();
            found = Some((page, recall, is_exact));
        }

        let taken: Vec<_> = api.tool_names(request).collect();
        let mut page = Page::default();
        if let Some((found, recall, is_exact)) = found {
            if let Some((toolkit, patches)) = Box::pin(self.resume(&found)).await?
                && !taken.iter().any(|name| toolkit.handles(name))
            {
                return Ok(Recalled { recall, is_exact, page: found, patches, toolkit });
            }
            // The provider awaits these, whichever skills the conversation goes on with.
            page.results = found.results;
        }
        let is_new = thread.turns() == 0 && !matches!(kept, Some(Kept::After(_)));
        let recall = if is_new { Recall::New } else { Recall::Miss };
        let toolkit = self.toolkits.clone().await?.beside(&taken).await?;
        Ok(Recalled { recall, is_exact: false, page, patches: Vec::new(), toolkit })
    }

    /// Has a request that goes on from a stream of several rounds go on from the last of them.
    pub(super) async fn resolve_alias(&self, api: Api, thread: &Thread, request: &mut Value) {
        if let Some(Kept::After(id)) = api.kept(request)
            && let Some(last) = read::<String>(self.ledger.get(thread.alias_key(id)).await)
        {
            api.go_on_from(request, &last);
        }
    }

    async fn latest_page(&self, thread: &Thread) -> Option<(Page, Recall, bool)> {
        for (back, keys) in thread.keys().take(REACH).enumerate() {
            let recall = if back == 0 { Recall::Hit } else { Recall::Miss };
            let candidates = match keys.is_referenced {
                true => keys.by_id,
                false => vec![keys.exact, keys.loose],
            };
            for key in candidates {
                if let Some(page) = read::<Page>(self.ledger.get(key).await)
                    && !page.is_contested()
                {
                    return Some((page, recall, back == 0 && key == keys.exact));
                }
            }
        }
        None
    }

    /// `None` if a part of it is lost, or if today's config or the host's hook doesn't allow it.
    async fn resume(&self, page: &Page) -> Result<Option<(Toolkit, Vec<Patch>)>> {
        let mut records =
            join_all(page.snapshot.iter().chain(&page.patches).map(|key| self.renewed(*key)))
                .await
                .into_iter();
        let snapshot = read::<Snapshot>(records.next().flatten());
        let (Some(snapshot), Some(patches)) = (snapshot, records.map(read).collect()) else {
            return Ok(None);
        };
        match self.toolkits.clone().resume(&snapshot).await {
            Ok(toolkit) => Ok(toolkit.allows_what_it_has().then_some((toolkit, patches))),
            Err(error) if error.is_outage() => Err(error),
            Err(error) => {
                tracing::warn!(code = "conversation_not_resumed", "{error}");
                Ok(None)
            }
        }
    }

    /// A record that is to last as long as the page that this request will get.
    async fn renewed(&self, key: Digest) -> Option<Record> {
        let record = self.ledger.get(key).await?;
        if self.ledger.is_fading(&record) {
            self.ledger.put(vec![(key, record.content.clone())], false).await;
        }
        Some(record)
    }

    /// The snapshot of `toolkit`, and its key. `is_untouched` if it is as it was planned.
    pub(super) async fn snapshot(
        &self,
        toolkit: &Toolkit,
        is_untouched: bool,
    ) -> Result<(Digest, Bytes)> {
        let layout = &toolkit.opening.layout;
        if is_untouched
            && let Some((planned, key, json)) = &*lock(&self.snapshots.0)
            && Arc::ptr_eq(planned, layout)
        {
            return Ok((*key, json.clone()));
        }
        let json = Bytes::from(toolkit.snapshot().await?.to_json());
        let key = Digest::of_parts([&b"snapshot"[..], &json]);
        if is_untouched {
            *lock(&self.snapshots.0) = Some((layout.clone(), key, json.clone()));
        }
        Ok((key, json))
    }
}

impl Toolkit {
    /// The rounds that are put back may be those of a look-alike, under another hook.
    fn allows_what_it_has(&self) -> bool {
        let given: Vec<_> = self.conversation().versions(&self.opening).cloned().collect();
        let is_eager = |name| self.opening.inlined.iter().any(|named| named.name == name);
        let hooks = &self.offer.hooks;
        given.into_iter().all(|it| is_eager(it.name) || hooks.allows(&it.skill, Trigger::Load))
    }
}

pub(super) fn read<T: DeserializeOwned>(record: Option<Record>) -> Option<T> {
    serde_json::from_slice(&record?.content).ok()
}
