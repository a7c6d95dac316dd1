//! Each user message's note: a function of the catalog, the policy and the conversation so far.

use std::sync::Arc;

use super::Toolkit;
use crate::conversation::{Basis, Opening};
use crate::delivery::{Held, Note, Plan, Wanted};
use crate::error::Result;
use crate::offer::{Message, Named, Trigger};
use crate::sync::blocking;

/// A note that is yet to be sent, and the skills that it holds whole.
#[derive(Default)]
pub(crate) struct Draft {
    pub note: Note,
    inlined: Vec<Named>,
}

impl Toolkit {
    /// What to append to the user's next `message`, as a block or a paragraph of its own: entries
    /// for its best matches that the model hasn't seen and, under `eager: auto`, the body of a
    /// confident one. It is empty when there is nothing to add.
    ///
    /// Call it once for each message, in order, and keep the notes in the transcript.
    /// [`Middleware`](crate::Middleware) does this by itself.
    ///
    /// ```
    /// use skillbelt::{Client, Policy, Toolkit, source::Folder};
    ///
    /// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
    /// let client = Client::builder().source("team", Folder::new("examples/skills")).build()?;
    /// let toolkit = Toolkit::new(client.session("team").await?, &Policy::new().eager(["auto"])).await?;
    /// assert_eq!(toolkit.note("Hi!").await?, "");
    /// assert!(toolkit.note("Can I get a refund?").await?.contains("30 days"));
    /// # Ok(()) }
    /// ```
    pub async fn note(&self, message: &str) -> Result<String> {
        let draft = self.draft_next(message, self.offer.selection.note_limit()).await?;
        self.announce(&draft).await;
        self.record(message, &draft);
        Ok(draft.note.text)
    }

    /// The toolkit for a conversation that begins with `task`, for a host that can only set the
    /// system prompt. The task's [note](Self::note) follows the stable block there, within the
    /// same budget. This is decided once: a toolkit that has a task is returned as it is.
    pub async fn for_task(&self, task: &str) -> Result<Self> {
        let Opening { layout, inlined, basis } = &*self.opening;
        let basis = match basis {
            Basis::Policy => Basis::Task(task.into()),
            Basis::Sent if layout.blocks().1.is_empty() => Basis::Sent,
            _ => return Ok(self.clone()),
        };
        let mut toolkit = self.fork();
        let mut opening = Opening { layout: layout.clone(), inlined: inlined.clone(), basis };
        if layout.takes_notes {
            let (selection, stable) = (self.offer.selection.clone(), layout.clone());
            let limit = blocking(move || Ok(selection.task_limit(&stable))).await?;
            let draft = self.draft_next(task, limit).await?;
            self.announce(&draft).await;
            opening.layout = Arc::new(layout.with_task(&draft.note));
            opening.inlined.extend(draft.inlined);
        }
        toolkit.opening = Arc::new(opening);
        Ok(toolkit)
    }

    /// [`plan`](Self::plan), with the note that each of these user messages would get in turn.
    /// The conversation stays as it is, and no delivery is announced.
    pub async fn plan_turns(&self, messages: &[impl AsRef<str> + Sync]) -> Result<Plan> {
        let (trial, mut notes) = (self.fork(), Vec::new());
        for message in messages {
            let draft =
                trial.draft_next(message.as_ref(), self.offer.selection.note_limit()).await?;
            trial.record(message.as_ref(), &draft);
            notes.push(draft.note);
        }
        let (selection, layout) = (self.offer.selection.clone(), self.opening.layout.clone());
        blocking(move || Ok(Plan::count(&selection, &layout, notes))).await
    }

    /// The note for the next message, going by the record.
    async fn draft_next(&self, text: &str, limit: usize) -> Result<Draft> {
        let (held, previous) = {
            let conversation = self.conversation();
            (conversation.held(&self.opening), conversation.last_message.clone())
        };
        self.draft(Message { text, previous: previous.as_deref() }, &held, limit).await
    }

    /// The note for `message`, for a model that has seen what is `held`.
    #[tracing::instrument(name = "note", target = "skillbelt::plan", skip_all)]
    pub(crate) async fn draft(
        &self,
        message: Message<'_>,
        held: &Held,
        limit: usize,
    ) -> Result<Draft> {
        if !self.layout().takes_notes || limit == 0 {
            return Ok(Draft::default());
        }
        let matches = self.offer.matches(message).await?;
        let mut draft = Draft::default();
        let mut best = matches.best.clone();
        best.retain(|found| self.layout().admits(&self.offer.selection[found.member].name));
        if let Some(wanted) = Wanted::new(&self.offer.selection, held, &best) {
            // A resumed conversation may be on another version than the catalog.
            let own = |id| self.own_version(&self.offer.selection[id].name);
            let versions = wanted.bodies.iter().copied().map(own).collect();
            (draft.note, draft.inlined) = self.offer.write_note(wanted, versions, limit).await?;
        }
        draft.note.warnings.extend(matches.warning.clone());
        Ok(draft)
    }

    pub(crate) async fn announce(&self, Draft { note, inlined }: &Draft) {
        for Named { name, skill } in inlined {
            let text = note.body(name).map_or("", |body| &body.text);
            self.offer.announce(skill, Trigger::Auto, None, text).await;
        }
    }

    /// Keeps the conversation on the versions in a note, whether or not the provider takes it.
    pub(crate) fn pin(&self, Draft { inlined, .. }: &Draft) {
        let mut conversation = self.conversation();
        inlined.iter().for_each(|named| conversation.read(&self.opening, named.clone()));
    }

    /// Records that `message` went to the model with this note.
    pub(crate) fn record(&self, message: &str, Draft { note, inlined }: &Draft) {
        let mut conversation = self.conversation();
        conversation.append(note.blocks.iter().cloned());
        inlined.iter().for_each(|named| conversation.load(named.clone()));
        conversation.last_message = Some(message.into());
        conversation.has_notes |= !note.text.is_empty();
    }
}
