//! A tool call that failed. Its text helps the model recover, and tells it nothing of the host, or
//! of skills that it may not see.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Offer;
use crate::delivery::{Layout, Prompt, Tool};
use crate::error::{Error, ErrorCode};
use crate::skill::one_line;
use crate::suggest;
use crate::sync::blocking;
use crate::tool::ToolCall;

pub(crate) type Answer<T> = Result<T, Failure>;

pub(crate) struct Failure {
    /// What went wrong, in a word that holds nobody's text.
    pub kind: &'static str,
    pub text: String,
}

impl Offer {
    pub(crate) fn say(&self, prompt: Prompt, values: &[(&str, &str)]) -> String {
        self.selection.renderer.fill(prompt, values)
    }

    pub(crate) fn fail(&self, prompt: Prompt, values: &[(&str, &str)]) -> Failure {
        Failure { kind: prompt.name(), text: self.say(prompt, values) }
    }

    pub(crate) fn arguments<T: DeserializeOwned>(&self, tool: Tool, call: &ToolCall) -> Answer<T> {
        let parsed = match call.arguments.is_object() {
            true => T::deserialize(&call.arguments)
                .map_err(|error| format!("{:.300}", error.to_string())),
            false => Err("expected a JSON object".to_owned()),
        };
        parsed.map_err(|problem| {
            let schema = self.selection.renderer.spec(tool).parameters.to_string();
            self.fail(Prompt::BadArguments, &[("problem", &problem), ("schema", &schema)])
        })
    }

    pub(crate) async fn unknown_skill(&self, name: &str, layout: Arc<Layout>) -> Failure {
        let (selection, typed) = (self.selection.clone(), name.to_owned());
        let nearest = blocking(move || {
            let names = selection.visible().map(|(_, member)| &*member.name);
            let names = names.filter(|name| layout.admits(name));
            Ok(suggest::nearest(&typed, names, 10).join(", "))
        });
        let names = nearest.await.ok().filter(|names| !names.is_empty()).unwrap_or("-".into());
        self.fail(Prompt::UnknownSkill, &[("name", &quote(name)), ("names", &names)])
    }

    pub(crate) fn undelivered(&self, name: &str, error: &Error) -> Failure {
        tracing::warn!(skill = name, code = %error.code(), "not delivered: {error}");
        match error.code() {
            ErrorCode::LoadRefused => {
                self.fail(Prompt::Refused, &[("name", name), ("reason", &error.to_string())])
            }
            code => self.fail(Prompt::Unavailable, &[("name", name), ("code", code.as_str())]),
        }
    }
}

/// A model's own words, short enough to hand back.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", one_line(&format!("{text:.200}")))
}
