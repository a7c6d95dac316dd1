//! A toolkit for a host whose prompt and transcript are out of sight, as an MCP host's are.
//!
//! No result is longer than a page. The next call may reach another process, so a load names its
//! version, and a read gets that version or a refusal.

use serde_json::{Value, json};

use super::versions::{Versions, split, tag_of};
use crate::delivery::{Held, LoadArguments, Prompt, ReadArguments, Tool};
use crate::error::{ErrorCode, Result};
use crate::offer::{Answer, Failure, Named, Trigger};
use crate::session::Skill;
use crate::skill::Target;
use crate::sync::blocking;
use crate::tool::{ToolCall, ToolResult};
use crate::toolkit::Toolkit;

#[derive(Clone)]
pub(super) struct Served {
    pub toolkit: Toolkit,
    pub versions: Versions,
    /// Whether this toolkit answers one request, and not all of a process's.
    pub is_per_request: bool,
}

impl Served {
    /// Notes the versions of the eager skills, which go out with the tools.
    pub(super) async fn hand_out_block(&self) {
        for named in &self.toolkit.opening.inlined {
            self.hand_out(named, has_files(named)).await;
        }
    }

    /// A version that no later call can ask for needn't be in the cache.
    async fn hand_out(&self, named: &Named, has_more: bool) {
        if has_more {
            self.versions.share(self.toolkit.session(), named).await;
        } else {
            self.versions.note(named);
        }
    }

    pub(super) async fn call(&self, call: ToolCall) -> ToolResult {
        let outcome = match self.toolkit.tool(&call.name) {
            Ok(Tool::Load) => self.load(call.clone()).await,
            Ok(Tool::Read) => self.read(call.clone()).await,
            _ => return self.toolkit.call(&call).await,
        };
        outcome.unwrap_or_else(|failure| call.error(failure.text))
    }

    async fn load(&self, mut call: ToolCall) -> Answer<ToolResult> {
        let offer = &self.toolkit.offer;
        let mut page = Some(1);
        if let Some(arguments) = call.arguments.as_object_mut() {
            // Some hosts make a model give every parameter.
            arguments.retain(|_, value| !value.is_null() && value != "");
            page = arguments.remove("page").map_or(page, |page| page_number(&page));
        }
        if call.arguments == json!({}) {
            self.hand_out_block().await;
            let block = self.toolkit.system_prompt().to_owned();
            return Ok(call.result(self.page(block, page, json!({})).await?));
        }
        let Ok(LoadArguments { name, .. }) = offer.arguments(Tool::Load, &call) else {
            return Ok(self.toolkit.call(&call).await);
        };
        let (bare, _) = split(&name);
        let (mut text, named) = if page == Some(1) {
            // An eager skill is sent too, since the host may not have shown the block.
            call.arguments = json!({ "name": bare });
            let result = self.toolkit.answer(&call, &Held::default()).await;
            match self.toolkit.own_version(bare) {
                Some(named) if !result.is_error => (result.text, named),
                _ => return Ok(result),
            }
        } else {
            let admitted = self.rewound(&name).await?.find(bare, Trigger::Load).await?;
            (offer.frame(&admitted), admitted.named)
        };

        let tagged = format!("{}@{}", named.name, tag_of(named.skill.digest()));
        if has_files(&named) {
            text.extend(["\n", &offer.say(Prompt::Version, &[("name", &tagged)])]);
        }
        self.hand_out(&named, has_files(&named) || text.len() > self.page_tokens()).await;
        Ok(call.result(self.page(text, page, json!({ "name": tagged })).await?))
    }

    async fn read(&self, mut call: ToolCall) -> Answer<ToolResult> {
        let offer = &self.toolkit.offer;
        let Ok(ReadArguments { skill, path, .. }) = offer.arguments(Tool::Read, &call) else {
            return Ok(self.toolkit.call(&call).await);
        };
        call.arguments["skill"] = split(&skill).0.into();
        let mut toolkit = self.rewound(&skill).await?;
        let own = toolkit.find(split(&skill).0, Trigger::Read).await?;
        if let Target::Elsewhere(entry, _) = offer.resolve(&own, &path).await?
            && let Some(other) = offer.selection.holding(&entry)
            && let Ok(other) = toolkit.find(&offer.selection[other].name, Trigger::Read).await
        {
            toolkit = self.rewind(&toolkit, other.named, None).await?;
        }
        let mut result = toolkit.call(&call).await;
        // Hosts show a model an image as one, but any other file as base64, at up to a token a byte.
        result.media.take_if(|media| {
            !media.media_type.starts_with("image/")
                && media.bytes.len().div_ceil(3) * 4 + result.text.len() > self.page_tokens()
        });
        Ok(result)
    }

    /// The toolkit, on the version that `reference` means.
    async fn rewound(&self, reference: &str) -> Answer<Toolkit> {
        let (toolkit, (name, tag)) = (&self.toolkit, split(reference));
        let current = toolkit.find(name, Trigger::Read).await?.named;
        // The load may have gone to a replica with a cache of its own.
        if self.is_per_request && tag.is_none() && !self.versions.has(&current.name) {
            return Err(self.unknown_version(&current.name));
        }
        self.rewind(toolkit, current, tag).await
    }

    fn unknown_version(&self, name: &str) -> Failure {
        self.toolkit.offer.fail(Prompt::UnknownVersion, &[("name", name)])
    }

    /// `toolkit`, with the version of `current` that `tag` names or that was handed out.
    async fn rewind(
        &self,
        toolkit: &Toolkit,
        current: Named,
        tag: Option<&str>,
    ) -> Answer<Toolkit> {
        let (name, digest) = (current.name.clone(), current.skill.digest());
        let named = self.versions.find(toolkit.session(), current, tag).await;
        let named = named.ok_or_else(|| self.unknown_version(&name))?;
        if named.skill.digest() == digest {
            return Ok(toolkit.clone());
        }
        let toolkit = toolkit.fork();
        toolkit.conversation().load(named);
        Ok(toolkit)
    }

    fn page_tokens(&self) -> usize {
        let selection = &self.toolkit.offer.selection;
        selection.meter.limit(selection.settings.page_tokens()).max(1)
    }

    /// Any page but the last ends with the call for the next, which has these `arguments` too.
    async fn page(
        &self,
        text: String,
        number: Option<usize>,
        mut arguments: Value,
    ) -> Answer<String> {
        let (offer, limit) = (&self.toolkit.offer, self.page_tokens());
        if number == Some(1) && text.len() <= limit {
            return Ok(text);
        }
        let meter = offer.selection.meter.clone();
        // Ends at the page that is wanted, or else at the last.
        let turn = blocking(move || {
            let (mut rest, mut reached) = (text.as_str(), 1);
            loop {
                let (page, later) = rest.split_at(meter.page(rest, limit));
                if Some(reached) == number || later.is_empty() {
                    return Ok((page.to_owned(), reached, later.is_empty()));
                }
                (rest, reached) = (later, reached + 1);
            }
        });
        let name = arguments["name"].as_str().unwrap_or_default();
        let (mut page, reached, is_last) =
            turn.await.map_err(|error| offer.undelivered(name, &error))?;
        if Some(reached) != number {
            return Err(offer.fail(Prompt::McpBadPage, &[("count", &reached.to_string())]));
        }
        if !is_last {
            arguments["page"] = (reached + 1).into();
            let arguments = arguments.to_string();
            page.extend(["\n", &offer.say(Prompt::McpNextPage, &[("arguments", &arguments)])]);
        }
        Ok(page)
    }

    /// The ids of the skills that the model may know of.
    pub(super) fn ids(&self) -> impl Iterator<Item = &str> {
        self.toolkit.offer.selection.visible().map(|(_, member)| &*member.name)
    }

    /// The current version of a skill, and the tag to ask for it again by, if one is needed.
    pub(super) async fn latest(&self, id: &str) -> Result<(Skill, Option<String>)> {
        let named = self.admit(id).await?;
        self.versions.note(&named);
        let tag = self.is_per_request.then(|| tag_of(named.skill.digest()));
        Ok((named.skill, tag))
    }

    /// A version that was handed out earlier.
    pub(super) async fn version(&self, id: &str, tag: Option<&str>) -> Result<Skill> {
        let current = self.admit(id).await?;
        // The host checks each file against the digest that it was given.
        if tag.is_none() && !(self.is_per_request && self.versions.has(id)) {
            return Ok(current.skill);
        }
        let named = self.versions.find(self.toolkit.session(), current, tag).await;
        named.map(|named| named.skill).ok_or_else(|| {
            let message = format!("`{id}` has been updated; list the skills again");
            ErrorCode::VersionUnavailable.error(message)
        })
    }

    async fn admit(&self, id: &str) -> Result<Named> {
        let offer = &self.toolkit.offer;
        let unknown = || {
            let error = ErrorCode::SkillNotFound.error(format!("there is no skill {id:.80?}"));
            offer.session.explain(error)
        };
        let member = offer.selection.exactly(id).filter(|it| !offer.selection[*it].entry.hidden);
        Ok(offer.admit_member(member.ok_or_else(unknown)?, Trigger::Read).await?.named)
    }
}

fn has_files(named: &Named) -> bool {
    named.skill.bundle().lists_files()
}

/// Models write `2`, `2.0` or `"2"`, and 0 for the first.
fn page_number(page: &Value) -> Option<usize> {
    let text = page.as_str().map_or_else(|| page.to_string(), str::to_owned);
    text.strip_suffix(".0").unwrap_or(&text).parse().ok().map(|page: usize| page.max(1))
}
