//! The host's handle on a conversation, and the plain driver of the loop.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::delivery::Restored;
use crate::error::{Error, ErrorCode, Result};
use crate::exchange::{Cause, Exchange, Notes, Reply, RunError, Transcript, Wire, prepare};
use crate::provider::{Api, Speaker};
use crate::session::Changes;
use crate::sync::lock;
use crate::toolkit::Toolkit;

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
    wire: Wire,
    toolkit: Arc<Mutex<Toolkit>>,
    /// Whether a request has been given the toolkit's prompt.
    has_sent: Arc<AtomicBool>,
}

impl Middleware {
    /// Offers the toolkit's skills in requests to `api`.
    pub fn new(toolkit: Toolkit, api: Api) -> Self {
        let wire = Wire::new(api, &toolkit);
        Self { wire, toolkit: Arc::new(Mutex::new(toolkit)), has_sent: Arc::default() }
    }

    /// Caps the model requests that one [`run`](Self::run) or [`stream`](Self::stream) makes.
    /// The default is 16, and the first request is always made.
    #[must_use]
    pub fn max_rounds(mut self, max_rounds: usize) -> Self {
        self.wire.max_rounds = max_rounds;
        self
    }

    /// Names the model where the request doesn't, or uses an alias. Converse needs this for
    /// prompt caching and images, which only some of its models take.
    #[must_use]
    pub fn model(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.wire.hints).model = Some(name.into());
        self
    }

    /// Says whether to mark the skills block for the prompt cache. The default is to mark it for
    /// every model known to take a marker.
    #[must_use]
    pub fn prompt_caching(mut self, enabled: bool) -> Self {
        Arc::make_mut(&mut self.wire.hints).caching = Some(enabled);
        self
    }

    /// Says whether to attach images and PDFs to tool results. The default is to attach them
    /// wherever the API takes them, so turn this off for a model that reads only text.
    #[must_use]
    pub fn media(mut self, enabled: bool) -> Self {
        Arc::make_mut(&mut self.wire.hints).media = Some(enabled);
        self
    }

    /// The toolkit in use: the one that was given, as planned for the request's model, or the one
    /// that the conversation has moved to.
    pub fn toolkit(&self) -> Toolkit {
        lock(&self.toolkit).clone()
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
        let mut exchange = self.open(request, false).await?;
        loop {
            let response = match send(exchange.body()).await {
                Ok(response) => response,
                Err(error) => return Err(exchange.fail(Cause::Send(error))),
            };
            match exchange.receive(response).await {
                Ok(None) => {}
                Ok(Some(reply)) => return Ok(reply),
                Err(error) => return Err(exchange.fail(error.into())),
            }
        }
    }

    /// Adds the skills to `request`, for you to drive its rounds with whole responses.
    pub async fn exchange(&self, request: Value) -> Result<Exchange, RunError<Error>> {
        self.open(request, false).await
    }

    /// The same, for streamed responses. Where the body says whether to stream, that is set for you.
    pub async fn streamed_exchange(&self, request: Value) -> Result<Exchange, RunError<Error>> {
        self.open(request, true).await
    }

    /// Adds a skill to the end of the conversation without a model round, as for a user's
    /// `/name`. The model can then read its files, and isn't sent it again.
    pub async fn invoke(&self, request: &mut Value, name: &str) -> Result<()> {
        let text = self.toolkit_for(request).await?.invoke(name).await?;
        self.append(request, &text)
    }

    /// Puts back the skills that were loaded and that a shortened conversation has lost, in at
    /// most `budget` tokens. The result names them, and those that didn't fit.
    pub async fn restore(&self, request: &mut Value, budget: usize) -> Result<Restored> {
        let toolkit = self.toolkit_for(request).await?;
        let held = Transcript::new(&toolkit, self.wire.api, request).surely_held();
        let restored = toolkit.restore(&held, budget).await?;
        self.append(request, &restored.text)?;
        Ok(restored)
    }

    /// Moves the conversation to the skills of `next`, a new toolkit of the same agent or of
    /// another, by appending to `request` what changed, was withdrawn or is new. The prompt and the
    /// tools stay, and so does the cached prefix.
    ///
    /// If `request` has the prompt block of another toolkit than this one's, that is the
    /// conversation which is moved. So this also takes over a transcript that has no snapshot.
    pub async fn update(&self, request: &mut Value, next: Toolkit) -> Result<Changes> {
        let (api, mut current) = (self.wire.api, self.toolkit_for(request).await?);
        let transcript = Transcript::new(&current, api, request);
        if !transcript.has_prompt()
            && let Some(sent) = transcript.prompt()
        {
            current = current.after(sent);
        }
        let held = Transcript::new(&current, api, request).held();
        let next = self.wire.for_model(&next, request).await?.unwrap_or(next);
        let (toolkit, text, changes) = current.move_to(next, &held).await?;
        self.append(request, &text)?;
        *lock(&self.toolkit) = toolkit;
        Ok(changes)
    }

    /// Puts the prompt block and the tools of `next` in the place of those in `request`. That
    /// changes the prefix, so it is for after a compaction, which has done so already. The skills
    /// that were loaded can then be [restored](Self::restore), in the versions that `next` has.
    pub async fn replace(&self, request: &mut Value, next: Toolkit) -> Result<()> {
        let (api, current) = (self.wire.api, self.toolkit());
        api.check(request)?;
        if api.keeps_prompt(request) {
            return Err(ErrorCode::RequestInvalid.error(
                "the provider keeps this conversation's prompt; start a new chain or thread from \
                 its messages, or use `Middleware::update`",
            ));
        }
        let next = current.replaced_by(next).await;
        if let Some(sent) = Transcript::new(&current, api, request).prompt() {
            api.remove_tools(request, &sent.tools)?;
        }
        api.remove_tools(request, current.tools())?;
        api.cut_prompt(request, |text| Transcript::find_prompt(&current, text));
        *lock(&self.toolkit) = next;
        Ok(())
    }

    /// The same settings, for a conversation that goes its own way from here.
    #[cfg(feature = "tower")]
    pub(super) fn fork(&self) -> Self {
        Self { wire: self.wire.clone(), ..Self::new(self.toolkit().fork(), self.wire.api) }
    }

    pub(super) async fn open<E>(
        &self,
        mut request: Value,
        streaming: bool,
    ) -> Result<Exchange, RunError<E>> {
        match self.prepare(&mut request, streaming).await {
            Ok((toolkit, notes)) => Ok(Exchange::new(self.wire.clone(), toolkit, request, notes)),
            Err(error) => Err(RunError::new(error.into(), request.into(), Vec::new())),
        }
    }

    async fn prepare(&self, request: &mut Value, streaming: bool) -> Result<(Toolkit, Notes)> {
        let toolkit = self.toolkit_for(request).await?;
        self.wire.api.set_streaming(request, streaming);
        let notes = prepare(&toolkit, &self.wire, request).await?;
        self.has_sent.store(true, Ordering::Relaxed);
        Ok((toolkit, notes))
    }

    /// The toolkit, within the margin of the request's model.
    async fn toolkit_for(&self, request: &Value) -> Result<Toolkit> {
        self.wire.api.check(request)?;
        let current = self.toolkit();
        let Some(mut planned) = self.wire.for_model(&current, request).await? else {
            return Ok(current);
        };
        // A conversation that has begun keeps its prompt, whichever model it goes on with.
        let api = self.wire.api;
        let has_prompt = |toolkit| Transcript::new(toolkit, api, request).has_prompt();
        let is_later_turn = api.is_stored(request)
            || api.items(request).iter().any(|item| item.speaker() == Speaker::Other);
        let has_begun = is_later_turn && self.has_sent.load(Ordering::Relaxed);
        if (has_begun || has_prompt(&current)) && !has_prompt(&planned) {
            planned.opening = current.opening;
        }
        *lock(&self.toolkit) = planned.clone();
        Ok(planned)
    }

    fn append(&self, request: &mut Value, text: &str) -> Result<()> {
        match text.is_empty() {
            true => Ok(()),
            false => self.wire.api.add_user_text_for(request, text, &self.wire.hints),
        }
    }
}

impl fmt::Debug for Middleware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Middleware").field("api", &self.wire.api).finish_non_exhaustive()
    }
}
