//! Writing a turn into the ledger, under each key that the client's next request may come with.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::Agent;
use super::keys::Thread;
use super::page::{Page, Patch, Rounds, Unfinished};
use super::recall::read;
use crate::error::Result;
use crate::exchange::Reply;
use crate::provider::{Api, Kept};
use crate::skill::Digest;
use crate::toolkit::Toolkit;

/// As long as OpenAI keeps a response. An alias holds only an id, and a chain can't go on without.
const ALIAS_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// What has to be known of a request, to file its turn once that is over.
pub(super) struct Filing {
    agent: Arc<Agent>,
    api: Api,
    thread: Thread,
    /// The page before this turn's.
    page: Page,
    notes: Vec<(usize, String)>,
    unfinished: Option<Unfinished>,
    /// How many items the first round was sent.
    sent: usize,
    keeps_rounds: bool,
    keeps_response: bool,
    /// The key of the conversation, where the provider keeps it by name.
    named: Option<Digest>,
    /// That of the first round's response, which a stream begins under.
    first_id: Option<String>,
}

impl Filing {
    /// `request` is ready for its first round.
    pub(super) fn new(
        agent: Arc<Agent>,
        api: Api,
        thread: Thread,
        page: Page,
        notes: Vec<(usize, String)>,
        unfinished: Option<Unfinished>,
        request: &Value,
    ) -> Self {
        let named = api.kept(request).filter(|kept| matches!(kept, Kept::Named(_)));
        Self {
            sent: api.items(request).len(),
            keeps_rounds: api.keeps_rounds(request),
            keeps_response: api.keeps_response(request),
            named: named.map(|named| thread.key_of(named)),
            first_id: None,
            agent,
            api,
            thread,
            page,
            notes,
            unfinished,
        }
    }

    /// Takes note of a round that a stream's client has been sent the start of.
    pub(super) fn add_streamed(&mut self, response: &Value) {
        self.first_id.get_or_insert_with(|| response["id"].as_str().unwrap_or_default().into());
    }

    /// Takes all reasoning out of `request`, now and in later turns. Returns whether it had any.
    pub(super) fn drop_reasoning(&mut self, request: &mut Value) -> bool {
        let dropped = self.api.drop_reasoning(request, usize::MAX);
        self.page.unsigned += dropped;
        self.sent = self.api.items(request).len();
        dropped > 0
    }

    /// Where the provider keeps the conversation by name, it now awaits the results in `request`.
    /// If that round fails, they have to go with the client's next request.
    pub(super) async fn file_results(&self, request: &Value) {
        let Some(key) = self.named else { return };
        let results = self.api.items(request).into_iter().map(|item| item.to_value());
        let results = results.enumerate().collect();
        let page = Page { snapshot: self.page.snapshot, results, ..Page::default() };
        self.agent.ledger.put(vec![(key, json(&page))], true).await;
    }

    /// Files the turn that ended in `reply`, and that the client gets as `response`.
    pub(super) async fn file(
        mut self,
        toolkit: &Toolkit,
        reply: Reply,
        response: &Value,
    ) -> Result<()> {
        let has_rounds = reply.rounds().iter().any(|round| !round.answered.is_empty());
        let is_news = has_rounds || !self.notes.is_empty();
        let mut records = Vec::new();
        if is_news || self.page.snapshot.is_none() {
            let (key, snapshot) = self.agent.snapshot(toolkit, !is_news).await?;
            // Many conversations share it, but the cache may have lost it since the last did.
            if is_news || !self.agent.ledger.has_just_put(key) {
                records.push((key, snapshot));
            }
            self.page.snapshot = Some(key);
        }

        // A conversation that has had nothing added would go on alike after a miss.
        let waits = !records.is_empty() || !self.page.patches.is_empty() || self.named.is_some();

        let first = self.unfinished.map_or(self.thread.turns(), |unfinished| unfinished.turn);
        self.thread.extend(self.api, self.api.turn_in(response));
        let rounds = match has_rounds || self.unfinished.is_some_and(|it| it.is_patched) {
            true => self.rounds(reply, first)?,
            false => None,
        };
        let Self { agent, thread, mut page, notes, first_id, .. } = self;
        let mut kept = Page { snapshot: page.snapshot, ..Page::default() };
        kept.results = rounds.iter().flat_map(|rounds| rounds.results.clone()).collect();

        if let Some(keys) = thread.last_keys().filter(|_| !self.keeps_rounds) {
            if rounds.is_some() || !notes.is_empty() {
                let patch = json(&Patch { notes, rounds });
                let key = thread.key("patch", &patch);
                page.patches.push(key);
                records.push((key, patch));
            }
            page.owner = Some(keys.unsealed);
            let is_alone = agent.is_alone(keys.loose, &page).await;
            let mut own = vec![keys.exact, keys.unsealed];
            own.dedup();
            if self.keeps_response {
                own.extend(keys.by_id);
            }
            let page = json(&page);
            records.extend(own.into_iter().map(|key| (key, page.clone())));
            records.push((keys.loose, if is_alone { page } else { json(&Page::default()) }));
        }
        if let Some(key) = self.named {
            records.push((key, json(&kept)));
        } else if let Some(id) = response["id"].as_str().filter(|_| self.keeps_response) {
            records.push((thread.key_of(Kept::After(id)), json(&kept)));
            if let Some(first) = first_id.filter(|first| first != id) {
                let alias = vec![(thread.alias_key(&first), json(&id))];
                agent.ledger.put_for(alias, ALIAS_LIFE, true).await;
            }
        }
        agent.ledger.put(records, waits).await;
        Ok(())
    }

    /// All that was said since the client's last item, which is its turns from `first` on.
    fn rounds(&self, reply: Reply, first: usize) -> Result<Option<Rounds>> {
        // The turn is left out of the conversation, so the client's own copy has to stand.
        if reply.is_cut_off_in_call() {
            return Ok(None);
        }
        let (api, calls) = (self.api, self.api.tool_calls(reply.response())?);
        let are_ours: Vec<_> = calls.iter().map(|call| !reply.calls().contains(call)).collect();
        // The client's results are yet to come. These only keep their places.
        let placeholders: Vec<_> = reply.calls().iter().map(|call| call.result("")).collect();
        let mut request = reply.into_request(placeholders)?;
        let results = api.take_results(&mut request, calls.len())?.into_iter().enumerate();
        let results = results.filter(|(at, _)| are_ours.get(*at) == Some(&true)).collect();
        let end = api.items(&request).len();
        let start = self.sent.saturating_sub(self.unfinished.map_or(0, |it| it.items)).min(end);
        let items = api.replace_items(&mut request, start..end, Vec::new())?;
        Ok(Some(Rounds { turns: first..=self.thread.turns().saturating_sub(1), items, results }))
    }
}

impl Agent {
    /// Whether no look-alike has been filed under the `loose` key. One caller may speak for many
    /// people, and a turn's reasoning may quote its system prompt, so then neither gets that key.
    async fn is_alone(&self, loose: Digest, page: &Page) -> bool {
        // A page without patches gives nothing away, and isn't worth a read of the cache.
        let other = match page.patches.is_empty() {
            true => self.ledger.remembered(loose),
            false => self.ledger.get_latest(loose).await,
        };
        read::<Page>(other).is_none_or(|other| other.owner == page.owner)
    }
}

pub(super) fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).unwrap_or_default().into()
}
