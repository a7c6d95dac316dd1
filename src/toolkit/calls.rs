//! One handler for each tool, and for the host's own `invoke`. Each serves the version that the
//! conversation is on, and nothing that today's config forbids.

use tracing::Instrument;

use super::Toolkit;
use crate::delivery::{
    Held, Kind, LoadArguments, Member, Prompt, ReadArguments, SearchArguments, Tool,
};
use crate::error::Result;
use crate::offer::{Admitted, Answer, Named, Trigger, quote};
use crate::skill::{MANIFEST, Target, resolve_within};
use crate::tool::{ToolCall, ToolResult};

impl Toolkit {
    /// Answers a call of one of the skill tools. It doesn't fail: a failure is a result with
    /// `is_error`, worded for the model.
    pub async fn call(&self, call: &ToolCall) -> ToolResult {
        let prompt = self.conversation().in_prompt(&self.opening);
        self.answer(call, &prompt).await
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
                let LoadArguments { name, .. } = offer.arguments(tool, call)?;
                Ok(call.result(self.load(&name, held).await?))
            }
            Tool::Read => self.read(call, offer.arguments(tool, call)?).await,
            Tool::Search => {
                let SearchArguments { queries } = offer.arguments(tool, call)?;
                let prompt = self.conversation().in_prompt(&self.opening);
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

    /// A path into another skill is a read of that skill, which is admitted as if it had been named.
    async fn read(&self, call: &ToolCall, arguments: ReadArguments) -> Answer<ToolResult> {
        let offer = &self.offer;
        let mut admitted = self.find(&arguments.skill, Trigger::Read).await?;
        let mut target = offer.resolve(&admitted, &arguments.path).await?;
        let mut is_introduced = false;
        if let Target::Elsewhere(entry, path) = &target
            && let Some(member) = offer.selection.holding(entry).map(|id| &offer.selection[id])
            && (self.is_known(member) || self.own_version(&member.name).is_some())
        {
            admitted = self.find(&member.name, Trigger::Read).await?;
            target = resolve_within(&admitted.named.skill.bundle().files, path);
            is_introduced = matches!(&target, Target::File(path) if path.as_str() == MANIFEST);
        }
        let mut result = offer.read(&admitted, call, target, &arguments).await?;
        if is_introduced && result.next_offset.is_none() {
            let note = offer.say(Prompt::OtherSkill, &[("name", &admitted.named.name)]);
            result.text.extend(["\n", &note]);
        }
        self.conversation().read(&self.opening, admitted.named);
        Ok(result)
    }

    /// The load that a model means by calling a skill's name as if it were a tool.
    pub(crate) fn load_meant_by(&self, call: &ToolCall) -> Option<ToolCall> {
        let selection = &self.offer.selection;
        let member = &selection[self.offer.position(&call.name)?];
        let (tool, name) = (&selection.renderer.spec(Tool::Load).name, &member.name);
        let load = ToolCall::new(&call.id, tool, serde_json::json!({ "name": name }));
        self.is_known(member).then_some(load)
    }

    /// Admits the skill that the model means by `name`. A hidden one is known to it once the host
    /// has invoked it, since it then needs the files.
    pub(crate) async fn find(&self, name: &str, trigger: Trigger) -> Answer<Admitted> {
        let offer = &self.offer;
        let member = offer.position(name);
        let (known_as, admitted) = match (self.own_version(name), member) {
            (Some(named), _) => (named.name.clone(), offer.admit(named, trigger).await),
            (None, Some(id)) if self.is_known(&offer.selection[id]) => {
                (offer.selection[id].name.clone(), offer.admit_member(id, trigger).await)
            }
            _ => return Err(offer.unknown_skill(name, self.opening.layout.clone()).await),
        };
        let admitted = admitted.map_err(|error| offer.undelivered(&known_as, &error))?;
        if admitted.named.skill.check_meant_by(name).is_err() {
            return Err(offer.unknown_skill(name, self.opening.layout.clone()).await);
        }
        Ok(admitted)
    }

    fn is_known(&self, member: &Member) -> bool {
        !member.entry.hidden && self.layout().admits(&member.name)
    }

    /// The version that the conversation has of a skill, if the config still allows that skill.
    pub(crate) fn own_version(&self, name: &str) -> Option<Named> {
        let selection = &self.offer.selection;
        let conversation = self.conversation();
        let named = conversation.version(&self.opening, name).or_else(|| {
            conversation.version(&self.opening, &selection[self.offer.position(name)?].name)
        });
        let named = named.cloned();
        drop(conversation);
        named.filter(|named| self.offer.allows(named))
    }

    pub(super) async fn named_by_host(&self, name: &str) -> Result<Named> {
        let named = match self.own_version(name) {
            Some(named) => named,
            None => self.offer.activate(self.offer.member(name)?).await?,
        };
        named.skill.check_meant_by(name)?;
        Ok(named)
    }

    /// A skill's instructions in their frame, for a host that loads one itself, as on a user's
    /// `/name`. It works for skills that are hidden from the model too.
    ///
    /// What follows the name, as in `/fix-issue 123`, fills the skill's `$ARGUMENTS`, and word by word
    /// its `$0` or `$ARGUMENTS[0]` and so on. If it has none of those, it follows the instructions.
    pub async fn invoke(&self, command: &str) -> Result<String> {
        let whole = command.trim().trim_start_matches('/');
        let (first, rest) = whole.split_once(char::is_whitespace).unwrap_or((whole, ""));
        let is_known =
            |name| self.own_version(name).is_some() || self.offer.position(name).is_some();
        // A name may have spaces, but in a command its first word is the likelier one.
        let is_command = command.trim().starts_with('/') && is_known(first);
        let (name, arguments) =
            if !is_command && is_known(whole) { (whole, "") } else { (first, rest) };

        let admitted = self.offer.admit(self.named_by_host(name).await?, Trigger::Invoke).await?;
        let admitted = self.offer.fill(admitted, Some(arguments.trim()))?;
        let text = self.offer.frame(&admitted);
        self.offer.announce(&admitted.named.skill, Trigger::Invoke, None, &text).await;
        self.conversation().load(admitted.named);
        Ok(text)
    }
}
