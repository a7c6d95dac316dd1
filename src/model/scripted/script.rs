//! A model that says what a script says, in any API's dialect, and refuses what a provider would.

use std::collections::HashMap;
use std::fmt;
use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde_json::Value;

use super::rules::{Prefix, check_inputs, check_markers, history, in_thread, reject};
use super::{Seen, events, reader, respond};
use crate::error::{ErrorCode, Result};
use crate::provider::{Api, Usage};
use crate::sync::lock;

/// One turn of a [`ScriptedModel`].
#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub(super) text: String,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) is_cut_off: bool,
    pub(super) usage: Usage,
}

impl Turn {
    /// Says `text`.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Calls a tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    /// Calls a tool in the same turn.
    #[must_use]
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.to_owned(), arguments));
        self
    }

    /// Ends at the token limit.
    #[must_use]
    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    /// Reports this usage, in the provider's own terms. The default is none.
    #[must_use]
    pub fn usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

/// The model of one conversation. Clones share it.
///
/// It rejects a request that doesn't extend the one before, alters one of its turns, leaves a
/// call unanswered or breaks the rules for cache markers. Its turns carry signed reasoning, as a
/// real model's do. A conversation that has been compacted needs a new one.
#[derive(Clone)]
pub struct ScriptedModel {
    pub(in crate::model) api: Api,
    state: Arc<Mutex<State>>,
}

type Script = Box<dyn FnMut(&Seen) -> Option<Turn> + Send>;

struct State {
    script: Script,
    requests: Vec<Value>,
    prefix: Option<Prefix>,
    /// What the Responses API would keep, by the id of a response or a conversation.
    stored: HashMap<String, Vec<Value>>,
    /// Anthropic's threads: the whole conversation, by the id of a response not yet continued.
    threads: HashMap<String, Value>,
}

impl ScriptedModel {
    /// Takes these turns in order. A request after the last is an error.
    pub fn new(api: Api, turns: impl IntoIterator<Item = Turn>) -> Self {
        let mut turns = Vec::from_iter(turns).into_iter();
        Self::with_script(api, Box::new(move |_| turns.next()))
    }

    /// Decides each turn from what the request really holds.
    pub fn deciding(api: Api, mut decide: impl FnMut(&Seen) -> Turn + Send + 'static) -> Self {
        Self::with_script(api, Box::new(move |seen| Some(decide(seen))))
    }

    /// Loads the skill that shares most words with the user's last message, searching if no listed
    /// one does, reads a file that the skill names, and quotes from both. It shows the loop at
    /// work, and nothing about real models.
    pub fn skill_reader(api: Api) -> Self {
        Self::deciding(api, reader::decide)
    }

    fn with_script(api: Api, script: Script) -> Self {
        let state = State {
            script,
            requests: Vec::new(),
            prefix: None,
            stored: HashMap::new(),
            threads: HashMap::new(),
        };
        Self { api, state: Arc::new(Mutex::new(state)) }
    }

    /// A `send` for [`Middleware::run`](crate::Middleware::run).
    pub fn send(&self, body: Arc<Value>) -> Ready<Result<Value>> {
        ready(lock(&self.state).respond(self.api, &body))
    }

    /// A `send` for [`Middleware::stream`](crate::Middleware::stream): the bytes that the
    /// provider would put on the wire, one event to a chunk.
    pub fn stream(&self, body: Arc<Value>) -> Ready<Result<BoxStream<'static, Result<Bytes>>>> {
        let events = self.send(body.clone()).into_inner();
        let events = events.map(|response| events::encode(self.api, &body, &response));
        ready(events.map(|events| stream::iter(events).map(Ok).boxed()))
    }

    /// Every request received, in order.
    pub fn requests(&self) -> Vec<Value> {
        lock(&self.state).requests.clone()
    }
}

impl State {
    fn respond(&mut self, api: Api, request: &Value) -> Result<Value> {
        self.requests.push(request.clone());
        let conversation = &request["conversation"];
        let conversation = conversation.as_str().or(conversation["id"].as_str());
        let mut messages = match request["previous_response_id"].as_str() {
            Some(id) => {
                self.stored.get(id).cloned().ok_or_else(|| reject("names an unknown response"))?
            }
            None => conversation.and_then(|id| self.stored.get(id)).cloned().unwrap_or_default(),
        };
        check_markers(api, request)?;
        let whole;
        let request = match request["thread"]["previous_message_id"].as_str() {
            Some(id) => {
                let thread = self.threads.get(id).ok_or_else(|| reject("names no open thread"))?;
                messages = history(api, thread)?;
                whole = in_thread(request, thread)?;
                &whole
            }
            None => request,
        };
        messages.extend(history(api, request)?);
        check_inputs(&messages)?;
        let seen = Seen::read(api, request, &messages)?;
        let mut prefix = Prefix::of(request, &messages);
        if let Some(before) = &self.prefix {
            prefix.check_extends(before)?;
        }

        let turn = (self.script)(&seen)
            .ok_or_else(|| ErrorCode::ResponseInvalid.error("the script has no turn left"))?;
        let (response, said) = respond::response(api, &turn, self.requests.len());
        if !turn.is_cut_off {
            prefix.expect(&said);
        }
        self.prefix = Some(prefix);
        if api == Api::Anthropic && request["thread"].is_object() {
            messages.extend(said);
            let mut thread = request.clone();
            thread["messages"] = messages.into();
            self.threads
                .remove(request["thread"]["previous_message_id"].as_str().unwrap_or_default());
            self.threads.extend(response["id"].as_str().map(|id| (id.into(), thread)));
        } else if api == Api::OpenAiResponses && request["store"] != false {
            messages.extend(said);
            self.stored
                .extend(conversation.or(response["id"].as_str()).map(|id| (id.into(), messages)));
        }
        Ok(response)
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").field("api", &self.api).finish_non_exhaustive()
    }
}
