//! All that we know of models by their names, in one table. It decides only what is optional: no
//! request is refused for its model's name.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use self::CacheMarker::{Breakpoint, CacheControl, CachePoint};
use super::Api;

/// For a model whose tokenizer we don't know.
const DEFAULT_MARGIN: usize = 25;

/// For each trait, the first row that matches a name and states that trait decides.
static TABLE: LazyLock<Vec<ModelFamily>> = LazyLock::new(|| {
    let row = |names: &str| ModelFamily::new(names.split_whitespace());
    vec![
        // Claude's tokenizer changed with 4.7, and a Claude that isn't listed counts as current.
        // The margins lie above the most that real listings count: 1.80 and 1.47 times ours.
        row("*claude-4.7+ *claude-opus-4.7+ *claude-sonnet-4.7+ *claude-haiku-4.7+").margin(90),
        row("*claude-4 *claude-opus-4 *claude-sonnet-4 *claude-haiku-4").margin(50),
        row("*claude-instant *claude-v2 *claude-2").margin(50).cache_markers([]).images(false),
        row("*claude-3-haiku *claude-3-sonnet *claude-3-opus *claude-3-5-sonnet").cache_markers([]),
        row("*claude-3-5-haiku").images(false),
        row("*claude-3").margin(50),
        // OpenRouter's spelling. Other servers of Chat Completions may refuse the marker.
        row("*anthropic/claude").cache_markers([CacheControl]),
        row("*claude").margin(90).cache_markers([CachePoint]).images(true).pdfs(true),
        row("*claude *amazon.nova").error_status(true).text_after_results(true),
        row("*mistral *ministral *magistral *devstral *codestral").text_after_results(false),
        row("*amazon.nova-micro").images(false),
        row("*amazon.nova").cache_markers([CachePoint]).images(true),
        row("gpt-4o ft:gpt-4o ft:gpt-4.1").margin(0),
        row("chatgpt-4o gpt-4.1 gpt-4.5 gpt-5 gpt-oss o1 o3 o4-mini codex-mini").margin(0),
        // Azure spells 3.5 as 35, and a gateway has rules of its own.
        row("gpt-35 */gpt-").cache_markers([]),
        row("gpt-5.6+").cache_markers([Breakpoint]),
        row("gpt-oss").images(false).pdfs(false),
        // A name with `publishers/` is one on Vertex.
        row("*gemini-1 *gemini-2 *publishers/").server_tools_flag(false),
        row("*gemini-3+").images(true).pdfs(true),
        ModelFamily { maker: Some(Api::Anthropic), ..row("claude-") },
        ModelFamily { maker: Some(Api::OpenAiResponses), ..row("gpt-") },
        ModelFamily { maker: Some(Api::Gemini), ..row("gemini-") },
    ]
});

/// A row of the table of models: what the models with these names take. A trait that it doesn't
/// state is left to later rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelFamily {
    names: Vec<String>,
    pub(super) margin: Option<usize>,
    pub(super) cache_markers: Option<Vec<CacheMarker>>,
    pub(super) images: Option<bool>,
    pub(super) pdfs: Option<bool>,
    pub(super) error_status: Option<bool>,
    pub(super) text_after_results: Option<bool>,
    pub(super) server_tools_flag: Option<bool>,
    #[serde(skip)]
    maker: Option<Api>,
}

/// A way to mark the end of a prefix for the prompt cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheMarker {
    /// Anthropic's `cache_control`, on Chat Completions. On Anthropic's API every model gets it.
    CacheControl,
    /// Converse's `cachePoint`.
    CachePoint,
    /// OpenAI's `prompt_cache_breakpoint`.
    Breakpoint,
}

impl ModelFamily {
    /// The models whose names start with one of `names`, in any case, and after any prefix such as
    /// `openai/`. `*claude` matches anywhere in a name, and `gpt-5.6+` that version or a later one.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// How many percent more tokens than `o200k_base` these models may count.
    #[must_use]
    pub fn margin(self, percent: usize) -> Self {
        Self { margin: Some(percent), ..self }
    }

    /// The cache markers that they take.
    #[must_use]
    pub fn cache_markers(self, markers: impl IntoIterator<Item = CacheMarker>) -> Self {
        Self { cache_markers: Some(markers.into_iter().collect()), ..self }
    }

    /// Whether they read images in a tool's result.
    #[must_use]
    pub fn images(self, read: bool) -> Self {
        Self { images: Some(read), ..self }
    }

    /// Whether they read PDFs in a tool's result.
    #[must_use]
    pub fn pdfs(self, read: bool) -> Self {
        Self { pdfs: Some(read), ..self }
    }

    /// Whether, on Converse, a tool's result may have a `status`.
    #[must_use]
    pub fn error_status(self, taken: bool) -> Self {
        Self { error_status: Some(taken), ..self }
    }

    /// Whether, on Converse and Chat Completions, the user may speak right after a tool's result.
    #[must_use]
    pub fn text_after_results(self, taken: bool) -> Self {
        Self { text_after_results: Some(taken), ..self }
    }

    /// Whether, on Gemini, built-in tools beside functions call for
    /// `includeServerSideToolInvocations`.
    #[must_use]
    pub fn server_tools_flag(self, needed: bool) -> Self {
        Self { server_tools_flag: Some(needed), ..self }
    }
}

/// What the host's rows, and then ours, say of one trait of a model.
pub(super) fn look_up<'a, T>(
    own: &'a [ModelFamily],
    model: &str,
    column: impl Fn(&'a ModelFamily) -> Option<T>,
) -> Option<T> {
    own.iter().chain(TABLE.iter()).find_map(|row| {
        let value = column(row)?;
        row.names.iter().any(|pattern| matches(pattern, model)).then_some(value)
    })
}

/// How many percent more tokens than `o200k_base` a model may count. `""` is an unknown model.
pub(crate) fn margin(own: &[ModelFamily], model: &str) -> usize {
    look_up(own, model, |row| row.margin).unwrap_or(DEFAULT_MARGIN)
}

/// The API of the model's maker, unless the name is a gateway's.
#[cfg(all(feature = "http", any(feature = "server", feature = "testing")))]
pub(crate) fn maker(model: &str) -> Option<Api> {
    if model.contains('/') { None } else { look_up(&[], model, |row| row.maker) }
}

fn matches(pattern: &str, model: &str) -> bool {
    let (is_anywhere, pattern) = match pattern.strip_prefix('*') {
        Some(rest) => (true, rest),
        None => (false, pattern),
    };
    let stem = match pattern.strip_suffix('+') {
        Some(rest) => rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
        None => pattern,
    };
    let since = version(&pattern[stem.len()..]);
    let is_at = |at: usize| {
        let end = at + stem.len();
        model.as_bytes().get(at..end).is_some_and(|it| it.eq_ignore_ascii_case(stem.as_bytes()))
            && (since.is_none() || model.get(end..).and_then(version) >= since)
    };
    if is_anywhere {
        (0..=model.len().saturating_sub(stem.len())).any(is_at)
    } else {
        is_at(0) || model.rfind('/').is_some_and(|slash| is_at(slash + 1))
    }
}

/// `(4, 6)` for `4.6-sol` or `4-6`, and `(4, 0)` for `4-20250514`, which ends in a date.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next().filter(|digits| digits.len() <= 2);
    Some((major, minor.and_then(|digits| digits.parse().ok()).unwrap_or(0)))
}
