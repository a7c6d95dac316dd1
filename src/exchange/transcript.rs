//! Reading a conversation out of a provider's request, and adding to that what it lacks.

use std::ops::Range;

use serde_json::Value;

use super::Wire;
use crate::conversation::Basis;
use crate::delivery::{Block, Envelope, Held, Layout, Reader, Tool, user_text};
use crate::error::{ErrorCode, Result};
use crate::offer::Message;
use crate::provider::{Api, Blocks, Hints, Item, Speaker};
use crate::toolkit::{Draft, Toolkit};

/// A request, as `toolkit` reads it.
pub(crate) struct Transcript<'a> {
    toolkit: &'a Toolkit,
    api: Api,
    request: &'a Value,
}

/// The notes of the messages that the model has yet to answer.
#[derive(Default)]
pub(crate) struct Notes {
    drafts: Vec<(String, Draft)>,
    /// Whether a transcript shows the earlier ones, so that the record needn't.
    are_shown: bool,
    /// Every note that was added, answered or not, by its place among the user's messages.
    pub added: Vec<(usize, String)>,
}

impl Notes {
    pub(super) fn confirm(self, toolkit: &Toolkit) {
        if self.are_shown {
            let mut conversation = toolkit.conversation();
            conversation.appended = conversation.updated.clone();
        }
        self.drafts.iter().for_each(|(message, draft)| toolkit.record(message, draft));
    }
}

impl Wire {
    pub(crate) fn new(api: Api, toolkit: &Toolkit) -> Self {
        let families = toolkit.offer.policy.settings().families.clone();
        let hints = Hints { families, ..Hints::default() }.into();
        Self { api, hints, max_rounds: 16, resumes_pauses: true }
    }

    /// `toolkit` within the margin of the request's model, unless it is so already or the operator
    /// has settled the margin.
    pub(crate) async fn for_model(
        &self,
        toolkit: &Toolkit,
        request: &Value,
    ) -> Result<Option<Toolkit>> {
        let model = self.hints.model_name(request).unwrap_or_default();
        match toolkit.offer.policy.for_request(model) {
            Some(policy) => Box::pin(toolkit.replanned(policy)).await.map(Some),
            None => Ok(None),
        }
    }
}

/// Readies `request` for its first round: the prompt block, the tools, and each message's note.
pub(crate) async fn prepare(toolkit: &Toolkit, wire: &Wire, request: &mut Value) -> Result<Notes> {
    let transcript = Transcript::new(toolkit, wire.api, request);
    let is_carried = transcript.has_prompt();
    if !is_carried && !toolkit.system_prompt().is_empty() && transcript.prompt().is_some() {
        return Err(ErrorCode::RequestInvalid.error(
            "this conversation began with other skills or settings, and its prompt can't change; \
             carry it on with a toolkit resumed from its snapshot, move it to today's skills with \
             `Middleware::update`, or start its prompt afresh with `Middleware::replace`",
        ));
    }
    let (texts, mut notes) = match toolkit.layout().takes_notes {
        true => Box::pin(transcript.notes(is_carried)).await?,
        false => Default::default(),
    };
    let messages = if texts.is_empty() { Vec::new() } else { wire.api.user_messages(request) };
    for (at, text) in texts {
        wire.api.append_to(request, at, &text)?;
        notes.added.push((messages.partition_point(|other| *other < at), text));
    }
    let (stable, task) = toolkit.prompt_blocks();
    wire.api.inject(request, Blocks { stable, task }, toolkit.tools(), &wire.hints)?;
    Ok(notes)
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(toolkit: &'a Toolkit, api: Api, request: &'a Value) -> Self {
        Self { toolkit, api, request }
    }

    /// Whether the request has the toolkit's own prompt block.
    pub(crate) fn has_prompt(&self) -> bool {
        let (stable, task) = self.toolkit.prompt_blocks();
        let mut blocks = Blocks { stable, task }.iter().peekable();
        blocks.peek().is_some() && blocks.all(|block| self.api.instructs(self.request, block))
    }

    /// Where a prompt block of ours is in a text: the toolkit's own, or any other.
    pub(crate) fn find_prompt(toolkit: &Toolkit, text: &str) -> Option<Range<usize>> {
        let (stable, task) = toolkit.prompt_blocks();
        let mut own =
            [toolkit.system_prompt(), stable, task].into_iter().filter(|it| !it.is_empty());
        let exactly = || own.find_map(|block| text.find(block).map(|at| at..at + block.len()));
        toolkit.reader().prompt_in(text).or_else(exactly)
    }

    /// The prompt block and the tools that the request was given, by whichever toolkit.
    pub(crate) fn prompt(&self) -> Option<Layout> {
        let Self { toolkit, api, request } = *self;
        let found = |text: &'a str| Some(&text[toolkit.reader().prompt_in(text)?]);
        let blocks: Vec<_> = api.prompt_texts(request).filter_map(found).collect();
        let (stable, selection) = (blocks.first()?.len(), &toolkit.offer.selection);
        let declared =
            |tool| Some((tool, api.declared_tool(request, &selection.renderer.spec(tool).name)?));
        let tools = Tool::ALL.into_iter().filter_map(declared).collect();
        Some(Layout::sent(selection, blocks.join("\n\n"), stable, tools))
    }

    /// What the model has been told, by the record where the provider keeps the earlier turns.
    pub(crate) fn held(&self) -> Held {
        let mut held = self.held_before();
        self.recognise(&self.api.items(self.request), Reader::blocks, &mut held);
        held
    }

    /// The bodies that the model is sure to see.
    pub(crate) fn surely_held(&self) -> Held {
        let mut held = Held::after(self.toolkit.layout().held.clone());
        if !self.api.may_forget(self.request) {
            self.recognise(&self.api.items(self.request), Reader::bodies, &mut held);
        }
        held
    }

    fn held_before(&self) -> Held {
        match self.api.is_stored(self.request) {
            true => self.toolkit.conversation().held(&self.toolkit.opening),
            false => Held::after(self.toolkit.layout().held.clone()),
        }
    }

    /// Adds to `held` what `find` sees of ours in these items.
    fn recognise(
        &self,
        items: &[Item<'_>],
        find: fn(&Reader, &str) -> Vec<Block>,
        held: &mut Held,
    ) {
        let (prompt, mut found) = (&self.toolkit.layout().held, Vec::new());
        // Looking up an item's fields costs more than searching its text, so that comes last.
        for item in items {
            if !held.is_only(prompt) && item.is_compaction() && item.speaker() != Speaker::Host {
                *held = Held::after(prompt.clone());
            }
            item.for_each_string(&mut |text| found.extend(find(self.toolkit.reader(), text)));
            if !found.is_empty() && item.speaker() != Speaker::Host {
                held.extend(found.drain(..));
            }
            found.clear();
        }
    }

    /// The text to append to each item that lacks its note.
    pub(super) async fn notes(&self, is_carried: bool) -> Result<(Vec<(usize, String)>, Notes)> {
        let Self { toolkit, api, request } = *self;
        let (items, is_stored) = (api.items(request), api.is_stored(request));
        let is_answer = |item: &Item<'_>| item.speaker() == Speaker::Other;
        let unanswered = items.iter().rposition(is_answer).map_or(0, |at| at + 1);
        let from = match is_carried || is_stored {
            true => unanswered,
            false => self.first_without_notes(&items, unanswered),
        };

        let (mut texts, mut notes) = (Vec::new(), Notes::default());
        let (mut held, mut recognised) = (self.held_before(), 0);
        for at in from..items.len() {
            let Some(text) = self.said(items[at], true) else { continue };
            // What the host has added since, such as an invoked skill, went with the message.
            let end = items[at..].iter().position(is_answer).map_or(items.len(), |more| at + more);
            self.recognise(&items[recognised..end], Reader::blocks, &mut held);
            recognised = end;

            let mut previous = items[..at].iter().rev().find_map(|item| self.said(*item, false));
            if previous.is_none() && is_stored {
                previous = toolkit.conversation().last_message.as_deref().map(str::to_owned);
            }
            let message = Message { text: &text, previous: previous.as_deref() };
            let draft = toolkit.draft(message, &held, toolkit.offer.selection.note_limit()).await?;
            held.extend(draft.note.blocks.iter().cloned());
            if !draft.note.text.is_empty() {
                texts.push((at, draft.note.text.clone()));
            }
            if at >= unanswered {
                toolkit.announce(&draft).await;
                toolkit.pin(&draft);
                notes.drafts.push((text, draft));
                notes.are_shown = !is_stored;
            }
        }
        Ok((texts, notes))
    }

    /// From where the messages before `unanswered` have lost their notes. They have if the host keeps
    /// only its own messages, and then get the same notes again; otherwise they are as they were sent.
    fn first_without_notes(&self, items: &[Item<'_>], unanswered: usize) -> usize {
        let has = |envelope: Envelope| {
            move |item: &Item<'_>| item.texts().any(|text| envelope.strip(text).is_some())
        };
        // The catalog may have changed since, and have something to say where there was nothing.
        let had_none = matches!(self.toolkit.opening.basis, Basis::Sent)
            && !self.toolkit.conversation().has_notes;
        if had_none || items[..unanswered].iter().rev().any(has(Envelope::Note)) {
            return unanswered;
        }
        // The turns before that of an update had other skills.
        let update = items.iter().rposition(has(Envelope::Update)).unwrap_or(0);
        let is_answer = |item: &Item<'_>| item.speaker() == Speaker::Other;
        items[..update].iter().rposition(is_answer).map_or(0, |at| at + 1)
    }

    /// The user's own words in an item, if it has any: all of them, or those still `without_note`.
    fn said(&self, item: Item<'_>, without_note: bool) -> Option<String> {
        if item.speaker() != Speaker::User {
            return None;
        }
        let mut said = Vec::new();
        for text in item.texts().filter(|text| !self.toolkit.reader().is_body(text)) {
            said.push(user_text(text));
            if without_note && Envelope::Note.strip(text).is_some() {
                said.clear();
            }
        }
        said.retain(|text| !text.trim().is_empty());
        (!said.is_empty()).then(|| said.join("\n"))
    }
}
