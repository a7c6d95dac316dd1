//! Why a server refused a request that it would have taken without skills. Servers behind one
//! model name differ, so we send the request and explain the answer.

/// Phrases of the servers' errors, and what to do about each.
const ADVICE: [(&[&str], &str); 7] = [
    (
        &["tools with reasoning_effort are not supported"],
        "skills add tools, which this model doesn't take on Chat Completions while it reasons; \
         use the Responses API, or `reasoning_effort: \"none\"` if the model has it",
    ),
    (
        &["includeServerSideToolInvocations"],
        "that field was added for the skill tools, and Vertex doesn't take it; name the model as \
         Vertex does, `publishers/google/models/…`",
    ),
    (
        &["Tool use with function calling is unsupported", "only when they are all search tools"],
        "skills add functions, which this model doesn't take beside built-in tools; use Gemini 3 \
         or later, or leave the built-in tools out",
    ),
    (
        &["with a response mime type"],
        "skills add functions, which this model doesn't take with JSON output; use Gemini 3 or \
         later, or leave `responseMimeType` out",
    ),
    (
        &["does not support tools", "doesn't support tool use", "that support tool use"],
        "skills add tools, which this model doesn't take; eager skills without files need none",
    ),
    (
        &["for many-image requests"],
        "a skill's image may be among them; give the model `images: false` in `model_families`",
    ),
    (
        &["exceeds the available context size"],
        "skills take part of the context; give the server a larger one, or lower `budget` and \
         `page_tokens`",
    ),
];

/// What to do about a server's error, if adding skills may have caused it.
pub(crate) fn explain(error: &str) -> Option<&'static str> {
    let known = ADVICE.iter().find(|(phrases, _)| phrases.iter().any(|it| error.contains(it)));
    known.map(|(_, advice)| *advice)
}
