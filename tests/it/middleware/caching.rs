//! The stable block gets a cache marker wherever one is valid, and never where it isn't.

use serde_json::{Value, json};
use skillbelt::testing::Turn;
use skillbelt::{Api, CacheMarker, ModelFamily};

use super::*;

const CLAUDE: &str = "us.anthropic.claude-haiku-4-5-20251001-v1:0";

/// A request with a marker of each given TTL: on a tool, on the system prompt, then on messages.
fn marked(case: &Case, [tool, system, messages @ ..]: [Option<&str>; 5]) -> Value {
    let blocks = |block: Value, ttl: Option<&str>| match (case.api, ttl) {
        (_, None) => vec![block],
        (Api::Anthropic, Some(ttl)) => {
            vec![merged(block, json!({"cache_control": {"type": "ephemeral", "ttl": ttl}}))]
        }
        (_, Some(ttl)) => vec![block, json!({"cachePoint": {"type": "default", "ttl": ttl}})],
    };
    let text = |ttl| match case.api {
        Api::Anthropic => blocks(json!({"type": "text", "text": "Words."}), ttl),
        _ => blocks(json!({"text": "Words."}), ttl),
    };
    let mut request = case.request_with_tool();
    let place = if case.api == Api::Anthropic { "/tools" } else { "/toolConfig/tools" };
    let tools = request.pointer_mut(place).unwrap();
    *tools = blocks(tools[0].take(), tool).into();
    let messages = json!([{"role": "user", "content": messages.map(text).concat()}]);
    merged(request, json!({"system": text(system), "messages": messages}))
}

/// The marker that ends the skills block.
fn ours(request: &Value) -> Value {
    let system = request["system"].as_array().unwrap();
    let at = system.iter().position(|block| block.to_string().contains("skill")).unwrap();
    let next = system.get(at + 1).and_then(|block| block.get("cachePoint"));
    next.unwrap_or(&system[at]["cache_control"]).clone()
}

#[tokio::test]
async fn every_valid_set_of_the_hosts_markers_stays_valid_and_ours_joins_if_there_is_room() {
    for api in [Api::Anthropic, Api::BedrockConverse] {
        let mut case = Case::new(api).await;
        case.agent = case.agent.model(CLAUDE);
        let mut tried = 0;
        for number in 0..3_usize.pow(5) {
            let ttls = [0, 1, 2, 3, 4]
                .map(|at| [None, Some("1h"), Some("5m")][number / 3_usize.pow(at) % 3]);
            let request = marked(&case, ttls);
            if case.model([Turn::text("Hi.")]).send(request.clone().into()).await.is_err() {
                continue;
            }
            tried += 1;
            let model = case.model([load("tone"), Turn::text("Yes.")]);
            case.run(&model, request).await;
            let (sent, theirs) = (&model.requests()[1], ttls.iter().flatten().count());
            let markers = sent.to_string().matches(r#""cache"#).count();
            assert_eq!(
                (markers, ours(sent).is_object()),
                (4.min(theirs + 1), theirs < 4),
                "{ttls:?}"
            );
            // An hour costs more to write, so it is asked for only when the order calls for it.
            let needs_hour = theirs < 4 && ttls[2..].contains(&Some("1h"));
            assert_eq!(ours(sent)["ttl"] == "1h", needs_hour, "{ttls:?}");
        }
        assert_eq!(tried, 106);
    }
}

#[tokio::test]
async fn ours_gives_way_to_markers_that_the_host_adds_on_later_turns() {
    let case = Case::new(Api::Anthropic).await;
    let mut request =
        case.sent(marked(&case, [None, None, Some("1h"), Some("1h"), Some("1h")])).await.unwrap();
    assert_eq!(ours(&request)["ttl"], "1h");
    request["cache_control"] = json!({"type": "ephemeral"});
    assert!(ours(&case.sent(request).await.unwrap()).is_null());
}

#[tokio::test]
async fn eager_bodies_are_inside_the_marked_block() {
    let case = Case::new(Api::Anthropic).await;
    let eager = case.tree.toolkit(Policy::new().eager(["refunds"])).await.unwrap();
    let case = case.with(eager);
    let block = &case.sent(case.request()).await.unwrap()["system"][0];
    assert!(
        block["text"].as_str().unwrap().contains(REFUNDS) && block["cache_control"].is_object()
    );
}

#[tokio::test]
async fn only_models_known_to_take_a_marker_get_one_unless_the_host_says_so() {
    for (api, model, caching, expected) in [
        (Api::Anthropic, "claude-haiku-4-5", Some(false), false),
        (Api::BedrockConverse, CLAUDE, None, true),
        (Api::BedrockConverse, "amazon.nova-pro-v1:0", None, true),
        (Api::BedrockConverse, "anthropic.claude-3-haiku-20240307-v1:0", None, false),
        (Api::BedrockConverse, "us.deepseek.r1-v1:0", None, false),
        (Api::BedrockConverse, "an-inference-profile", Some(true), true),
        (Api::OpenAiResponses, "gpt-5.6-sol", None, true),
        (Api::OpenAiResponses, "gpt-5.4-mini", None, false),
        (Api::OpenAiChat, "gpt-6-sol", None, true),
        (Api::OpenAiChat, "gpt-35-turbo", None, false),
        (Api::OpenAiChat, "llama", None, false),
        (Api::OpenAiChat, "openai/gpt-6-sol", None, false),
        (Api::OpenAiChat, "anthropic/claude-opus-5", None, true),
        (Api::OpenAiChat, "anthropic/claude-opus-5", Some(false), false),
        (Api::Gemini, "gemini-3-pro", Some(true), false),
    ] {
        let mut case = Case::new(api).await;
        case.agent = caching.into_iter().fold(case.agent.model(model), Middleware::prompt_caching);
        let sent = case.sent(case.request_with_tool()).await.unwrap();
        assert_eq!(sent.to_string().contains("cache"), expected, "{api} {model}");
        assert_eq!(case.sent(sent.clone()).await.unwrap(), sent);
    }
}

#[tokio::test]
async fn openais_implicit_breakpoint_counts_as_one_of_the_four() {
    let case = Case::new(Api::OpenAiResponses).await;
    let part = json!({"type": "input_text", "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit"}});
    for (mode, expected) in [("implicit", 3), ("explicit", 4)] {
        let input = json!([{"role": "user", "content": [part, part, part]}]);
        let request =
            json!({"model": "gpt-5.6", "input": input, "prompt_cache_options": {"mode": mode}});
        let sent = case.sent(request).await.unwrap().to_string();
        assert_eq!(sent.matches("prompt_cache_breakpoint").count(), expected);
    }
}

#[tokio::test]
async fn claude_through_a_gateway_gets_its_own_marker_among_the_hosts() {
    let case = Case::new(Api::OpenAiChat).await;
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    let part = json!({"type": "text", "text": "Hi", "cache_control": hour});
    for (theirs, expected) in [(0, json!({"type": "ephemeral"})), (3, hour), (4, json!(null))] {
        let messages = json!([
            {"role": "system", "content": "Be kind."},
            {"role": "user", "content": vec![&part; theirs]},
        ]);
        let request = json!({"model": "anthropic/claude-sonnet-4.6", "messages": messages});
        let sent = case.sent(request).await.unwrap();
        assert_eq!(sent["messages"][0]["content"][0], json!({"type": "text", "text": "Be kind."}));
        assert_eq!(sent["messages"][0]["content"][1]["cache_control"], expected);
    }
}

#[tokio::test]
async fn the_hosts_rows_go_before_ours() {
    let case = Case::new(Api::OpenAiChat).await;
    let house = ModelFamily::new(["house-2+"]).cache_markers([CacheMarker::CacheControl]);
    let gpt = ModelFamily::new(["gpt-6-mini"]).cache_markers([]);
    let policy = skillbelt::Policy::new().model_family(house).model_family(gpt);
    let toolkit = case.tree.toolkit(policy).await.unwrap();
    let case = case.with(toolkit);
    for (model, expected) in
        [("House-2.1", true), ("house-1.9", false), ("gpt-6-mini", false), ("gpt-6", true)]
    {
        let sent = case.sent(merged(case.request(), json!({"model": model}))).await.unwrap();
        assert_eq!(sent.to_string().contains("cache"), expected, "{model}");
    }
}
