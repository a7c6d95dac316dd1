//! What a model accepts, judged from its name. In doubt it accepts nothing optional, since a
//! provider rejects a whole request over one field that the model doesn't take.

use serde_json::Value;

/// What the host says of its model, over what we would work out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    pub model: Option<String>,
    pub caching: Option<bool>,
    pub media: Option<bool>,
}

impl Hints {
    /// `named` is the model's name as a request or response gives it.
    pub(super) fn model<'a>(&'a self, named: &'a Value) -> Model<'a> {
        let name = self.model.as_deref().or(named.as_str()).unwrap_or_default();
        Model { name, caching: self.caching, media: self.media }
    }

    pub(super) fn model_of<'a>(&'a self, request: &'a Value) -> Model<'a> {
        self.model(request.get("model").unwrap_or_else(|| &request["modelId"]))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Model<'a> {
    pub name: &'a str,
    pub caching: Option<bool>,
    pub media: Option<bool>,
}

impl Model<'_> {
    /// `(5, 6)` for `gpt-5.6-sol`. A prefix such as `openai/` means a gateway with rules of its own.
    pub(super) fn gpt(self) -> Option<(u32, u32)> {
        // Azure spells 3.5 as 35.
        version(self.name.strip_prefix("gpt-")?).filter(|&(major, _)| major != 35)
    }

    pub(super) fn gemini(self) -> Option<(u32, u32)> {
        version(self.name.split_once("gemini-")?.1)
    }

    pub(super) fn is_claude(self) -> bool {
        self.name.contains("claude")
    }

    pub(super) fn is_nova(self) -> bool {
        self.name.contains("amazon.nova")
    }

    pub(super) fn takes_breakpoint(self) -> bool {
        self.caching.unwrap_or_else(|| self.gpt() >= Some((5, 6)))
    }

    pub(super) fn caches_on_bedrock(self) -> bool {
        const BEFORE_CACHING: [&str; 6] =
            ["-instant", "claude-v2", "-3-haiku", "-3-sonnet", "-3-opus", "-3-5-sonnet"];
        let is_old = BEFORE_CACHING.iter().any(|old| self.name.contains(old));
        self.is_nova() || self.is_claude() && !is_old
    }
}

fn version(name: &str) -> Option<(u32, u32)> {
    let number = name.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}
