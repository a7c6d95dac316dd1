//! The host's handle on a conversation, and the plain driver of the loop.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::exchange::Exchange;
use super::{Cause, Reply, RunError};
use crate::error::Result;
use crate::provider::{Api, Blocks, Hints, ModelFamily};
use crate::sync::lock;
use crate::toolkit::{Restored, Toolkit};

/// Gives one conversation its skills. Clones share that conversation.
///
/// ```
/// use serde_json::json;
/// use skillbelt::testing::{ScriptedModel, Turn};
/// use skillbelt::{Api, Middleware, Toolkit};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Middleware::new(Toolkit::from_folder("examples/skills").await?, Api::Anthropic);
/// let model = ScriptedModel::new(Api::Anthropic, [Turn::text("Hello.")]);
/// let request = json!({"max_tokens": 1024, "messages": [{"role": "user", "content": "Hi"}]});
///
/// let reply = agent.run(request, |body| model.send(body)).await?;
/// assert_eq!(reply.text(), "Hello.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Middleware {
    pub(super) api: Api,
    pub(super) hints: Arc<Hints>,
    pub(super) max_rounds: usize,
    base: Toolkit,
    task: Arc<Mutex<Option<Task>>>,
}

/// The toolkit for the conversation that opens with `text`.
struct Task {
    text: String,
    toolkit: Toolkit,
}

impl Middleware {
    /// Offers the toolkit's skills in requests to `api`.
    pub fn new(toolkit: Toolkit, api: Api) -> Self {
        Self { api, hints: Arc::default(), max_rounds: 16, base: toolkit, task: Arc::default() }
    }

    /// Caps the model requests that one [`run`](Self::run) or [`stream`](Self::stream) makes.
    /// The default is 16, and the first request is always made.
    #[must_use]
    pub fn max_rounds(self, max_rounds: usize) -> Self {
        Self { max_rounds, ..self }
    }

    /// Names the model where the request doesn't, or uses an alias. Converse needs this for
    /// prompt caching and images, which only some of its models take.
    #[must_use]
    pub fn model(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.hints).model = Some(name.into());
        self
    }

    /// Adds a row to the table of models, ahead of ours and after any added before.
    #[must_use]
    pub fn model_family(mut self, family: ModelFamily) -> Self {
        Arc::make_mut(&mut self.hints).families.push(family);
        self
    }

    /// Says whether to mark the skills block for the prompt cache. The default is to mark it for
    /// every model known to take a marker.
    #[must_use]
    pub fn prompt_caching(mut self, enabled: bool) -> Self {
        Arc::make_mut(&mut self.hints).caching = Some(enabled);
        self
    }

    /// Says whether to attach images and PDFs to tool results. The default is to attach them
    /// wherever the API takes them, so turn this off for a model that reads only text.
    #[must_use]
    pub fn media(mut self, enabled: bool) -> Self {
        Arc::make_mut(&mut self.hints).media = Some(enabled);
        self
    }

    /// The toolkit in use, which from the first request on is the one planned for its task.
    pub fn toolkit(&self) -> Toolkit {
        lock(&self.task).as_ref().map_or(&self.base, |task| &task.toolkit).clone()
    }

    /// Sends `request` with the skills added, and answers the model's calls of the skill tools
    /// until it finishes or calls a tool of yours.
    ///
    /// `send` posts a body and returns the provider's JSON. Drop the body once it is sent: while
    /// you hold one, the next round has to copy the conversation.
    pub async fn run<F, E>(
        &self,
        request: Value,
        mut send: impl FnMut(Arc<Value>) -> F,
    ) -> Result<Reply, RunError<E>>
    where
        F: Future<Output = Result<Value, E>>,
    {
        let mut exchange = Exchange::open(self, request, false).await?;
        loop {
            let response = match send(exchange.body()).await {
                Ok(response) => response,
                Err(error) => return Err(exchange.fail(Cause::Send(error))),
            };
            match exchange.advance(response).await {
                Ok(None) => {}
                Ok(Some(ending)) => return Ok(exchange.reply(ending)),
                Err(error) => return Err(exchange.fail(error.into())),
            }
        }
    }

    /// Adds a skill to the end of the conversation without a model round, as for a user's
    /// `/name`. The model can then read its files, and isn't sent it again.
    pub async fn invoke(&self, request: &mut Value, name: &str) -> Result<()> {
        self.api.check(request)?;
        self.api.add_user_text(request, &self.toolkit().invoke(name).await?)
    }

    /// Puts back the skills that were loaded and that a shortened conversation has lost, in at
    /// most `budget` tokens. The result names them, and those that didn't fit.
    pub async fn restore(&self, request: &mut Value, budget: usize) -> Result<Restored> {
        self.api.check(request)?;
        let (toolkit, shortened) = (self.toolkit(), &*request);
        let restored = toolkit.restore(&|body| self.api.holds(shortened, body), budget).await?;
        if !restored.text.is_empty() {
            self.api.add_user_text(request, &restored.text)?;
        }
        // The conversation may now open with a summary, which is no new task.
        if let Some(task) = &mut *lock(&self.task) {
            task.text = self.api.task(request).unwrap_or_default();
        }
        Ok(restored)
    }

    /// The same settings, for another conversation.
    #[cfg(feature = "tower")]
    pub(super) fn fork(&self) -> Self {
        Self { task: Arc::default(), ..self.clone() }
    }

    /// Readies `request` for its first round, and returns the toolkit that answers in it.
    pub(super) async fn prepare(&self, request: &mut Value, streaming: bool) -> Result<Toolkit> {
        self.api.check(request)?;
        self.api.set_streaming(request, streaming);
        let planned = self.toolkit_for(request).await?;
        let Some(found) = self.earlier_prompt(request, &planned) else {
            self.api.inject(request, blocks(&planned), planned.tools(), &self.hints)?;
            return Ok(planned);
        };
        // That prompt stays as it is, so no skill that was planned into this one counts as loaded.
        if let Some(task) = &mut *lock(&self.task) {
            task.toolkit = self.base.clone();
        }
        let blocks = Blocks { stable: found, task: "", marks: &[] };
        self.api.inject(request, blocks, self.base.tools(), &self.hints)?;
        Ok(self.base.clone())
    }

    /// Plans once for a conversation. Should a host use one middleware for several, none of them
    /// gets another's task block.
    async fn toolkit_for(&self, request: &Value) -> Result<Toolkit> {
        let Some(text) = self.api.task(request) else { return Ok(self.toolkit()) };
        if let Some(task) = &*lock(&self.task)
            && (task.text == text
                || self.api.is_stored(request)
                || self.api.instructs(request, blocks(&task.toolkit).task))
        {
            return Ok(task.toolkit.clone());
        }
        let toolkit = self.base.for_task(&text).await?;
        *lock(&self.task) = Some(Task { text, toolkit: toolkit.clone() });
        Ok(toolkit)
    }

    /// The start of a prompt that was written into `request` for another first message than the
    /// one that `planned` is for, as happens before a compaction.
    fn earlier_prompt(&self, request: &Value, planned: &Toolkit) -> Option<&str> {
        let has = |text: &str| self.api.instructs(request, text);
        let base = blocks(&self.base);
        let mark = || base.marks.iter().find(|mark| base.task.contains(*mark));
        let start = if base.stable.is_empty() { mark()? } else { base.stable };
        (has(start) && !blocks(planned).iter().all(has)).then_some(start)
    }
}

fn blocks(toolkit: &Toolkit) -> Blocks<'_> {
    let (stable, task) = toolkit.prompt_blocks();
    Blocks { stable, task, marks: toolkit.marks() }
}

/// Leaves out the task, which is the user's text.
impl fmt::Debug for Middleware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Middleware").field("api", &self.api).finish_non_exhaustive()
    }
}
