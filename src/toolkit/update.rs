//! Changing what a conversation is on, always by appending: bringing back what a compaction lost,
//! and moving to other skills.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::Toolkit;
use crate::conversation::{Basis, Opening};
use crate::delivery::{Held, Kind, Layout, Restored, Tool, Update};
use crate::error::{ErrorCode, Result};
use crate::offer::{Admitted, Named, Trigger};
use crate::session::Changes;
use crate::sync::blocking;
use crate::tool::ToolSpec;

impl Toolkit {
    /// Asks the sources how this agent's skills now differ from the conversation's, each within
    /// its version range. Nothing changes until you [`update`](Self::update).
    pub async fn changes(&self) -> Result<Changes> {
        let selection = &self.offer.selection;
        let wanted = selection.members().map(|(_, it)| (&it.entry, it.range.clone())).collect();
        let mut changes = self.session().changes_of(wanted, |new| selection.allows(new)).await?;
        // A resumed conversation was behind when its session opened.
        if let Basis::Sent = self.opening.basis {
            let held = self.conversation().held(&self.opening);
            let today = self.offer.lay_out().await.ok();
            let today = today.as_ref().map(|(layout, _)| &**layout);
            changes.extend(self.compare(&held, self, today).await?.changes);
        }
        Ok(changes)
    }

    /// Moves this conversation to the skills of `next`: a new toolkit of the same agent or of
    /// another. It gives the toolkit to go on with, which keeps this one's prompt and tools, and
    /// the text to append, which tells the model what changed, was withdrawn or is new.
    ///
    /// [`Middleware::update`](crate::Middleware::update) does both for a request.
    pub async fn update(&self, next: Self) -> Result<(Self, String)> {
        let held = self.conversation().held(&self.opening);
        self.move_to(next, &held).await.map(|(toolkit, text, _)| (toolkit, text))
    }

    /// As [`update`](Self::update), for a model that has seen what is `held`.
    pub(crate) async fn move_to(&self, next: Self, held: &Held) -> Result<(Self, String, Changes)> {
        self.check_tools_of(&next)?;
        let Comparison { update, reloaded, released, changes } =
            self.compare(held, &next, Some(next.layout())).await?;

        let mut conversation = self.conversation().clone();
        released.iter().for_each(|name| conversation.release(&self.opening, name));
        conversation.append(update.blocks());
        conversation.updated.extend(update.blocks().filter(|block| block.kind != Kind::Body));
        for (admitted, body) in reloaded.into_iter().zip(&update.bodies) {
            next.offer.announce(&admitted.named.skill, Trigger::Update, None, &body.text).await;
            conversation.load(admitted.named);
        }
        let mut layout = self.layout().clone();
        layout.takes_notes |= next.layout().takes_notes;
        layout.is_closed = false;
        layout.warnings.clone_from(&next.layout().warnings);
        let inlined = self.opening.inlined.clone();
        let opening = Arc::new(Opening { layout: Arc::new(layout), inlined, basis: Basis::Sent });
        let text = update.text(&next.offer.selection);
        let conversation = Arc::new(Mutex::new(conversation));
        Ok((Self { offer: next.offer, opening, conversation }, text, changes))
    }

    /// Notes stand in for a missing search tool, but nothing does for the others.
    fn check_tools_of(&self, next: &Self) -> Result<()> {
        let needed = next.layout().offered.iter().zip(next.tools());
        let mut needed = needed.filter(|(tool, _)| **tool != Tool::Search);
        match needed.find(|(_, spec)| !self.handles(&spec.name)) {
            Some((_, ToolSpec { name, .. })) => Err(ErrorCode::RequestInvalid.error(format!(
                "the new skills need the tool `{name}`, which this conversation didn't begin \
                 with and can't be given; use `Middleware::replace`"
            ))),
            None => Ok(()),
        }
    }

    /// How the conversation differs from what `next` offers, and would list in `wanted`.
    async fn compare(
        &self,
        held: &Held,
        next: &Self,
        wanted: Option<&Layout>,
    ) -> Result<Comparison> {
        let selection = &next.offer.selection;
        let mut found = Comparison {
            update: Update::of_listing(selection, held, wanted),
            ..Comparison::default()
        };
        let own: Vec<_> = self.conversation().versions(&self.opening).cloned().collect();
        let eager = wanted.map(|layout| layout.held.names()).unwrap_or_default();
        let is_eager = |name: &str| wanted.is_some_and(|layout| layout.held.has(Kind::Body, name));

        let mut names: BTreeSet<_> = own.iter().map(|named| named.name.clone()).collect();
        names.extend(held.names().into_iter().filter(|name| held.has(Kind::Body, name)));
        names.extend(eager.into_iter().filter(|name| is_eager(name)));
        for name in names {
            let (old, body) = (own.iter().find(|it| it.name == name), held.get(Kind::Body, &name));
            let Some(admitted) = next.current(&name).await? else {
                found.update.withdraw(name);
                continue;
            };
            let new = next.offer.body(&admitted).block;
            let is_same = match (old, body) {
                (Some(old), _) => old.skill.digest() == admitted.named.skill.digest(),
                (None, body) => body.is_none_or(|body| body.text == new.text),
            };
            if !is_same && !may_follow(old, &admitted.named) {
                found.update.withdraw(name);
                continue;
            }
            if !is_same {
                found.released.push(name.clone());
            }
            // A skill that the model no longer sees is loaded afresh when it is next needed.
            if body.map_or(is_eager(&name), |_| !is_same) {
                found.update.bodies.push(new);
                found.reloaded.push(admitted);
            }
        }
        // An outage is no withdrawal.
        found.update.withdrawn.retain(|it| !next.session().catalog().is_in_doubt(&it.name));
        found.released.extend(found.update.withdrawn.iter().map(|block| block.name.clone()));
        found.summarise(held);
        Ok(found)
    }

    /// What is offered under `name` now, unless that is nothing that the model may have.
    async fn current(&self, name: &str) -> Result<Option<Admitted>> {
        let Some(id) = self.offer.selection.exactly(name) else { return Ok(None) };
        let named = self.offer.activate(id).await?;
        match self.offer.admit(named, Trigger::Update).await {
            Err(error) if error.code() == ErrorCode::LoadRefused => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// `self`'s offer for a conversation that began with this prompt and these tools, and of which
    /// nothing else is known.
    pub(crate) fn after(&self, layout: Layout) -> Self {
        let opening = Opening { layout: Arc::new(layout), inlined: Vec::new(), basis: Basis::Sent };
        Self { offer: self.offer.clone(), opening: Arc::new(opening), conversation: Arc::default() }
    }

    /// `next` in this one's place. The skills that were loaded stay so, for
    /// [`restore`](Self::restore), in the versions that `next` has.
    pub(crate) async fn replaced_by(&self, next: Self) -> Self {
        let loaded: Vec<_> = self.conversation().loaded().cloned().collect();
        let next = next.fork();
        for old in loaded.iter().rev() {
            if let Some(id) = next.offer.selection.exactly(&old.name)
                && let Ok(named) = next.offer.activate(id).await
                && may_follow(Some(old), &named)
            {
                next.conversation().load(named);
            }
        }
        next
    }

    /// Gathers the loaded skills that are no longer `held`, the latest first, into a text of at
    /// most `budget` tokens.
    pub(crate) async fn restore(&self, held: &Held, budget: usize) -> Result<Restored> {
        let loaded: Vec<_> = self.conversation().loaded().cloned().collect();
        let (mut lost, mut bodies) = (Vec::new(), Vec::new());
        for named in loaded {
            let name = named.name.clone();
            let admitted = match self.offer.allows(&named) {
                true => self.offer.admit(named, Trigger::Restore).await.ok(),
                false => None,
            };
            let body = admitted.map(|admitted| (self.offer.body(&admitted).block, admitted.named));
            match (held.get(Kind::Body, &name), &body) {
                (Some(old), Some((new, _))) if old != new => {}
                (Some(_), _) => continue,
                (None, _) => {}
            }
            lost.push(name);
            bodies.extend(body);
        }
        let selection = self.offer.selection.clone();
        let blocks = bodies.iter().map(|(block, _)| block.clone()).collect();
        let restored =
            blocking(move || Ok(Restored::fit(&selection, &lost, blocks, budget))).await?;
        for (block, Named { name, skill }) in &bodies {
            if restored.restored.iter().any(|kept| **kept == **name) {
                self.offer.announce(skill, Trigger::Restore, None, &block.text).await;
            }
        }
        Ok(restored)
    }
}

/// A hidden skill follows only a hidden version, which the host must have invoked. A frame without a
/// version doesn't count, since anyone can type one.
fn may_follow(old: Option<&Named>, new: &Named) -> bool {
    !new.skill.is_hidden() || old.is_some_and(|old| old.skill.is_hidden())
}

#[derive(Default)]
struct Comparison {
    update: Update,
    /// The skills of `update.bodies`.
    reloaded: Vec<Admitted>,
    /// The skills whose version the conversation gives up.
    released: Vec<Arc<str>>,
    changes: Changes,
}

impl Comparison {
    fn summarise(&mut self, held: &Held) {
        let mut changes = Changes::default();
        for block in self.update.blocks() {
            let list = match block.kind {
                Kind::Withdrawal => &mut changes.withdrawn,
                _ if held.mentions(&block.name) => &mut changes.changed,
                _ => &mut changes.added,
            };
            list.push(block.name.to_string());
        }
        let released = self.released.iter().map(|name| name.to_string());
        changes.changed.extend(released.filter(|name| !changes.withdrawn.contains(name)));
        self.changes.extend(changes);
    }
}
