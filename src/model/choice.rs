//! A model to try the loop on: a real one where one is configured, and otherwise a scripted one.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use serde_json::{Value, json};

use super::environment::{self, is_configured};
use super::scripted::ScriptedModel;
use super::sender::Sender;
use crate::error::Result;
use crate::middleware::Middleware;
use crate::provider::{Api, maker};
use crate::toolkit::Toolkit;

/// The model behind `skillbelt run` and the examples. It has no retries and no request signing,
/// so in production bring your own client. `Display` says which model it is, and never the key.
#[derive(Clone, Debug)]
pub struct Model {
    api: Api,
    name: String,
    backend: Backend,
}

#[derive(Clone, Debug)]
enum Backend {
    Scripted(ScriptedModel),
    Real(Sender),
}

impl Model {
    /// A real model if `base_url` or `name` is given, or if the environment has a key or base URL
    /// in the variables that the provider's SDK reads. Otherwise
    /// [`ScriptedModel::skill_reader`], which serves one conversation.
    ///
    /// Without `api`, a `base_url` is taken to speak Chat Completions. With neither, the first of
    /// [`Api::ALL`] that the environment configures is used, or that of the maker of `name`.
    pub fn choose(api: Option<Api>, base_url: Option<&str>, name: Option<&str>) -> Result<Self> {
        let api = api.or(base_url.map(|_| Api::OpenAiChat)).unwrap_or_else(|| {
            let configured = || Api::ALL.iter().copied().filter(|&api| is_configured(api));
            let named = name.and_then(maker);
            match configured().find(|&api| Some(api) == named).or(configured().next()).or(named) {
                // Most servers that imitate OpenAI have only Chat Completions.
                Some(Api::OpenAiResponses) if environment::base_url(Api::OpenAiChat).is_some() => {
                    Api::OpenAiChat
                }
                found => found.unwrap_or(Api::Anthropic),
            }
        });
        if base_url.is_none() && name.is_none() && !is_configured(api) {
            return Ok(ScriptedModel::skill_reader(api).into());
        }
        let name = name.unwrap_or(match api {
            Api::OpenAiChat | Api::OpenAiResponses => "gpt-5.4-mini",
            Api::Anthropic => "claude-haiku-4-5",
            Api::BedrockConverse => "global.anthropic.claude-haiku-4-5-20251001-v1:0",
            Api::Gemini => "gemini-flash-latest",
        });
        Ok(Self { api, name: name.into(), backend: Backend::Real(Sender::new(api, base_url)?) })
    }

    /// Gives up on a request whose response isn't complete after this long, streamed or not.
    /// The default is ten minutes, as in the providers' SDKs.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        if let Backend::Real(sender) = &mut self.backend {
            sender.timeout = timeout;
        }
        self
    }

    /// The API that it is spoken to in.
    pub fn api(&self) -> Api {
        self.api
    }

    /// Whether this is a script and no language model.
    pub fn is_scripted(&self) -> bool {
        matches!(self.backend, Backend::Scripted(_))
    }

    /// What its server calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A middleware that knows this model's API and name.
    pub fn middleware(&self, toolkit: Toolkit) -> Middleware {
        Middleware::new(toolkit, self.api).model(&self.name)
    }

    /// The smallest request that puts `task` to this model.
    pub fn request(&self, task: &str) -> Value {
        let (model, user) = (&self.name, json!([{"role": "user", "content": task}]));
        match self.api {
            Api::OpenAiChat => json!({"model": model, "messages": user}),
            Api::OpenAiResponses => json!({"model": model, "input": user}),
            Api::Anthropic => json!({"model": model, "max_tokens": 4096, "messages": user}),
            Api::BedrockConverse => {
                json!({"messages": [{"role": "user", "content": [{"text": task}]}]})
            }
            Api::Gemini => json!({"contents": [{"role": "user", "parts": [{"text": task}]}]}),
        }
    }

    /// A `send` for [`Middleware::run`].
    pub fn send(&self, body: Arc<Value>) -> BoxFuture<'static, Result<Value>> {
        match &self.backend {
            Backend::Scripted(model) => model.send(body).boxed(),
            Backend::Real(sender) => sender.send(&self.name, &body).boxed(),
        }
    }

    /// A `send` for [`Middleware::stream`].
    pub fn stream(
        &self,
        body: Arc<Value>,
    ) -> BoxFuture<'static, Result<BoxStream<'static, Result<Bytes>>>> {
        match &self.backend {
            Backend::Scripted(model) => model.stream(body).boxed(),
            Backend::Real(sender) => sender.post(&self.name, &body, true).boxed(),
        }
    }
}

impl From<ScriptedModel> for Model {
    fn from(model: ScriptedModel) -> Self {
        Self { api: model.api, name: "scripted".into(), backend: Backend::Scripted(model) }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::Scripted(_) => write!(f, "a scripted model, not a real one ({})", self.api),
            Backend::Real(sender) => write!(f, "{} at {sender} ({})", self.name, self.api),
        }
    }
}
