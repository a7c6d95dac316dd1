//! One handler for each tool, and for the host's own `invoke`. Each serves the version that the
//! conversation is on, and nothing that today's config forbids.

use tracing::Instrument;

use super::Toolkit;
use crate::delivery::{
    Held, Kind, LoadArguments, Member, Prompt, ReadArguments, SearchArguments, Tool,
};
use crate::error::Result;
use crate::offer::{Admitted, Answer, Named, Trigger, quote};
use crate::tool::{ToolCall, ToolResult};

impl Toolkit {
    /// Answers a call of one of the skill tools. It doesn't fail: a failure is a result with
    /// `is_error`, worded for the model.
    pub async fn call(&self, call: &ToolCall) -> ToolResult {
        self.answer(call, &self.layout().held).await
    }

    /// Answers for a model that is sure to see what is `held`.
    pub(crate) async fn answer(&self, call: &ToolCall, held: &Held) -> ToolResult {
        let tool = self.tool(&call.name);
        // A name that the model made up could be anything, a user's words included.
        let name = if tool.is_ok() { call.name.as_str() } else { "unknown" };
        let span = tracing::info_span!(
            target: "skillbelt::tool",
            "execute_tool",
            otel.name = format_args!("execute_tool {name}"),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name,
            gen_ai.tool.type = "function",
            gen_ai.tool.call.id = call.id,
            error.type = tracing::field::Empty,
        );
        let outcome = async { self.handle(tool?, call, held).await }.instrument(span.clone()).await;
        outcome.unwrap_or_else(|failure| {
            span.record("error.type", failure.kind);
            tracing::info!(
                target: "skillbelt::tool",
                parent: &span,
                { gen_ai.tool.name = name, error.type = failure.kind },
                "call failed"
            );
            call.error(failure.text)
        })
    }

    async fn handle(&self, tool: Tool, call: &ToolCall, held: &Held) -> Answer<ToolResult> {
        let offer = &self.offer;
        match tool {
            Tool::Load => {
                let LoadArguments { name } = offer.arguments(tool, call)?;
                Ok(call.result(self.load(&name, held).await?))
            }
            Tool::Read => {
                let arguments: ReadArguments = offer.arguments(tool, call)?;
                let admitted = self.find(&arguments.skill, Trigger::Read).await?;
                let result = offer.read(&admitted, call, arguments).await?;
                self.conversation().read(&self.opening, admitted.named);
                Ok(result)
            }
            Tool::Search => {
                let SearchArguments { queries } = offer.arguments(tool, call)?;
                let prompt = self.layout().held.clone();
                Ok(call.result(Box::pin(offer.answer_search(queries, prompt)).await?))
            }
        }
    }

    /// A tool that wasn't offered still works, as `load_skill_reference` does for an eager skill.
    pub(crate) fn tool(&self, name: &str) -> Answer<Tool> {
        let offered = self.layout().offered.iter().copied().zip(self.tools());
        let others = Tool::ALL.map(|tool| (tool, self.offer.selection.renderer.spec(tool)));
        let found = offered.chain(others).find(|(_, spec)| spec.name == name);
        found.map(|(tool, _)| tool).ok_or_else(|| {
            let names: Vec<_> = self.tools().iter().map(|spec| spec.name.as_str()).collect();
            let values = [("name", &*quote(name)), ("names", &names.join(", "))];
            self.offer.fail(Prompt::UnknownTool, &values)
        })
    }

    async fn load(&self, name: &str, held: &Held) -> Answer<String> {
        let admitted = self.find(name, Trigger::Load).await?;
        let (text, Named { name, skill }) = (self.offer.frame(&admitted), &admitted.named);
        self.conversation().load(admitted.named.clone());
        if held.get(Kind::Body, name).is_some_and(|body| *body.text == *text) {
            return Ok(self.offer.say(Prompt::AlreadyLoaded, &[("name", name)]));
        }
        self.offer.announce(skill, Trigger::Load, None, &text).await;
        Ok(text)
    }

    /// Admits the skill that the model means by `name`. A hidden one is known to it once the host
    /// has invoked it, since it then needs the files.
    pub(crate) async fn find(&self, name: &str, trigger: Trigger) -> Answer<Admitted> {
        let offer = &self.offer;
        let member = offer.selection.position(name);
        let is_known = |it: &Member| !it.entry.hidden && self.layout().admits(&it.name);
        let (name, admitted) = match (self.own_version(name), member) {
            (Some(named), _) => (named.name.clone(), offer.admit(named, trigger).await),
            (None, Some(id)) if is_known(&offer.selection[id]) => {
                (offer.selection[id].name.clone(), offer.admit_member(id, trigger).await)
            }
            _ => return Err(offer.unknown_skill(name, self.opening.layout.clone()).await),
        };
        admitted.map_err(|error| offer.undelivered(&name, &error))
    }

    /// The version that the conversation has of a skill, if the config still allows that skill.
    pub(crate) fn own_version(&self, name: &str) -> Option<Named> {
        let selection = &self.offer.selection;
        let conversation = self.conversation();
        let named = conversation.version(&self.opening, name).or_else(|| {
            conversation.version(&self.opening, &selection[selection.position(name)?].name)
        });
        let named = named.cloned();
        drop(conversation);
        named.filter(|named| self.offer.allows(&named.skill))
    }

    pub(super) async fn named_by_host(&self, name: &str) -> Result<Named> {
        match self.own_version(name) {
            Some(named) => Ok(named),
            None => self.offer.activate(self.offer.member(name)?).await,
        }
    }

    /// A skill's instructions in their frame, for a host that loads one itself, as on a user's
    /// `/name`. It works for skills that are hidden from the model too.
    pub async fn invoke(&self, name: &str) -> Result<String> {
        let named = self.named_by_host(name.trim_start_matches('/')).await?;
        let admitted = self.offer.admit(named, Trigger::Invoke).await?;
        let text = self.offer.frame(&admitted);
        self.offer.announce(&admitted.named.skill, Trigger::Invoke, None, &text).await;
        self.conversation().load(admitted.named);
        Ok(text)
    }
}
