//! Writing a conversation down, and carrying it on in another process.

use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;

use super::Toolkit;
use crate::conversation::{
    Basis, Conversation, Delivered, Opening, Piece, Snapshot, Stored, Written,
};
use crate::delivery::{Block, Held, Kind, Layout, Leeway, Policy};
use crate::error::{Error, ErrorCode, Result};
use crate::offer::{Hooks, Named, Offer, Trigger};
use crate::session::{Pinned, Session};
use crate::skill::Digest;

const WAY_OUT: &str = "carry the conversation on with a new toolkit and `Middleware::update`, or \
                       start its prompt afresh with `Middleware::replace`";

impl Toolkit {
    /// Writes down this conversation: its prompt and tools, and the versions that it was given.
    /// Their bytes are kept in the cache, so that an edit of a folder doesn't end it.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let conversation = self.conversation().clone();
        let Opening { layout, inlined, .. } = &*self.opening;
        let delivered = conversation.delivered.iter();
        for named in inlined.iter().chain(delivered.clone().map(|it| &it.named)) {
            self.session().keep(&named.skill).await;
        }
        let pin = |named: &Named| Pinned::of(&named.skill).called(&named.name);
        let pins = |is_loaded: bool| {
            delivered
                .clone()
                .filter(|it| it.is_loaded == is_loaded)
                .map(|it| pin(&it.named))
                .collect()
        };

        let (mut prompt, mut rest) = (Vec::new(), layout.prompt.as_str());
        for named in inlined {
            if let Some((before, after)) = rest.split_once(&instructions(&self.offer, named)) {
                prompt.extend([Piece::Text(before.to_owned()), Piece::Body(pin(named))]);
                rest = after;
            } else {
                prompt.push(Piece::Filled { filled: pin(named) });
            }
        }
        prompt.push(Piece::Text(rest.to_owned()));

        let written = Written {
            scope: self.session().scope(),
            locked: self.session().is_locked(),
            prompt,
            prompt_digest: Digest::of(&layout.prompt),
            stable_bytes: layout.stable,
            tools: layout.offered.iter().copied().zip(layout.tools.clone()).collect(),
            takes_notes: layout.takes_notes,
            has_notes: conversation.has_notes,
            listed: layout.is_closed.then(|| layout.held.names().len()),
            loaded: pins(true),
            read: pins(false),
            appended: names_by_kind(&conversation.appended),
            updated: names_by_kind(&conversation.updated),
            superseded: conversation.superseded.clone(),
        };
        Ok(Snapshot::new(Stored { lock: None, conversation: Some(written) }))
    }

    pub(super) async fn resume(
        session: Session,
        mut policy: Policy,
        hooks: Hooks,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        let invalid = |message| Err(ErrorCode::ConfigurationInvalid.error(message));
        let Some(written) = &snapshot.stored.conversation else {
            return invalid("this is a lock, and holds no conversation; give it to `locked`");
        };
        if written.locked && !session.is_locked() {
            return invalid("this conversation began under a lock; resume it with `locked` too");
        }
        session.check_scope(&written.scope)?;
        // What we say from here on must name the tools as the model knows them.
        for (tool, spec) in &written.tools {
            policy = policy.with_tool_name(*tool, &spec.name);
        }
        let offer = Offer::new(session, policy, hooks, Leeway::Any).await?;

        let (opening, (loaded, read)) = futures_util::future::try_join(
            reopen(&offer, written),
            futures_util::future::try_join(
                revive(&offer, &written.loaded),
                revive(&offer, &written.read),
            ),
        )
        .await?;
        // The transcript names these folders.
        for named in &loaded {
            offer.export(&named.skill).await?;
        }
        let delivered = |is_loaded| move |named| Delivered { named, is_loaded };
        let conversation = Conversation {
            delivered: (read.into_iter().map(delivered(false)))
                .chain(loaded.into_iter().map(delivered(true)))
                .collect(),
            superseded: written.superseded.clone(),
            appended: held_of(&written.appended),
            updated: held_of(&written.updated),
            has_notes: written.has_notes,
            last_message: None,
        };
        let conversation = Arc::new(Mutex::new(conversation));
        Ok(Self { offer, opening: Arc::new(opening), conversation })
    }
}

/// Makes the prompt again, byte for byte.
async fn reopen(offer: &Offer, written: &Written) -> Result<Opening> {
    let (mut prompt, mut inlined) = (String::new(), Vec::new());
    for piece in &written.prompt {
        match piece {
            Piece::Text(text) => prompt.push_str(text),
            Piece::Body(pin) | Piece::Saved { saved: pin } | Piece::Filled { filled: pin } => {
                let named = revive_one(offer, pin).await?;
                // One that has been replaced stays in the prompt only as history.
                if !written.superseded.contains(&named.name) {
                    let place = format!("`{}` is in this conversation's prompt", named.name);
                    let admitted = offer.admit(named.clone(), Trigger::Eager).await;
                    admitted.map_err(|error| with_way_out(error.at(place)))?;
                }
                match (piece, &named.skill.bundle().manifest.saved_body) {
                    (Piece::Filled { .. }, _) => {}
                    (Piece::Saved { .. }, Some(body)) => {
                        prompt.push_str(&offer.selection.renderer.escape(body))
                    }
                    _ => prompt.push_str(&instructions(offer, &named)),
                }
                inlined.push(named);
            }
        }
    }
    if Digest::of(&prompt) != written.prompt_digest
        || !prompt.is_char_boundary(written.stable_bytes)
    {
        let message = "the snapshot's prompt can't be made again byte for byte";
        return Err(with_way_out(ErrorCode::DigestMismatch.error(message)));
    }
    let tools = written.tools.clone();
    let mut layout = Layout::sent(&offer.selection, prompt, written.stable_bytes, tools);
    layout.takes_notes = written.takes_notes;
    // Under replacement templates, the listing may not be recognised.
    layout.is_closed = written.listed == Some(layout.held.names().len());
    Ok(Opening { layout: Arc::new(layout), inlined, basis: Basis::Sent })
}

/// The conversation relies on these, so it is better to fail now than in the middle of it.
async fn revive(offer: &Offer, pins: &[Pinned]) -> Result<Vec<Named>> {
    try_join_all(pins.iter().map(|pin| revive_one(offer, pin))).await
}

async fn revive_one(offer: &Offer, pin: &Pinned) -> Result<Named> {
    match offer.session.revive(pin).await {
        Ok(skill) => Ok(Named { name: pin.id().into(), skill }),
        Err(error) if error.is_outage() => Err(error),
        Err(error) => Err(with_way_out(error)),
    }
}

fn with_way_out(error: Error) -> Error {
    error.and(format_args!("; {WAY_OUT}"))
}

/// A skill's instructions as they stand in a prompt.
fn instructions(offer: &Offer, named: &Named) -> String {
    offer.selection.renderer.escape(named.skill.instructions()).into_owned()
}

/// Withdrawals come first, since each voids what was said before it.
fn names_by_kind(held: &Held) -> Vec<(Kind, String)> {
    let names = |kind: Kind| {
        let mut names: Vec<_> =
            held.blocks().filter(|it| it.kind == kind).map(|it| &*it.name).collect();
        names.sort_unstable();
        (!names.is_empty()).then(|| (kind, names.join(" ")))
    };
    [Kind::Withdrawal, Kind::Name, Kind::Entry, Kind::Hint].into_iter().filter_map(names).collect()
}

fn held_of(names_by_kind: &[(Kind, String)]) -> Held {
    let blocks = names_by_kind
        .iter()
        .flat_map(|(kind, names)| names.split(' ').map(|name| Block::new(*kind, name, "")));
    blocks.collect()
}
