//! One suite for all five APIs, streamed and not. The scripted model fails any test in which a
//! request doesn't extend the one before, alters a turn of the model's or leaves a call open.

use std::future::ready;
use std::sync::{Arc, Mutex};

use futures_util::stream::Empty;
use serde_json::{Value, json};
use skillbelt::testing::{ScriptedModel, Seen, Turn};
use skillbelt::{Api, Cause, ErrorCode, Policy, Usage};

use super::*;

/// A model that takes `turns` and keeps what it last saw.
fn watching(api: Api, turns: Vec<Turn>) -> (ScriptedModel, Arc<Mutex<Seen>>) {
    let (last, mut turns) = (Arc::<Mutex<Seen>>::default(), turns.into_iter());
    let kept = last.clone();
    let decide = move |seen: &Seen| {
        *kept.lock().unwrap() = seen.clone();
        turns.next().unwrap()
    };
    (ScriptedModel::deciding(api, decide), last)
}

#[tokio::test]
async fn a_model_finds_loads_and_reads_a_skill_from_what_it_is_sent() {
    for case in cases().await {
        let reply = case.run(&ScriptedModel::skill_reader(case.api), case.request()).await;
        assert!(reply.text().contains(REFUNDS) && reply.text().contains("Gifts are exempt."));
        assert_eq!((reply.rounds().len(), reply.calls(), reply.is_cut_off()), (3, &[][..], false));
    }
}

#[tokio::test]
async fn parallel_calls_are_all_answered_and_failures_are_flagged() {
    for case in cases().await {
        let turn = load("refunds")
            .and_call(LOAD, json!({"name": "refnds"}))
            .and_call(LOAD, json!({"name": "tone"}));
        let (model, seen) = watching(case.api, vec![turn, Turn::text("Yes.")]);
        case.run(&model, case.request()).await;
        let answered = seen.lock().unwrap().answered.clone();
        let [(_, first), (_, wrong), (_, last)] = &answered[..] else { panic!("{answered:?}") };
        assert!(first.text.contains(REFUNDS) && last.text.contains("Be brief."));
        assert_eq!([first.is_error, wrong.is_error, last.is_error], [false, true, false]);
    }
}

#[tokio::test]
async fn in_a_mixed_turn_the_host_answers_only_its_own_calls() {
    for case in cases().await {
        let turn = Turn::call("weather", json!({"city": "Oslo"}))
            .and_call(LOAD, json!({"name": "refunds"}))
            .and_call("weather", json!({"city": "Lima"}));
        let (model, seen) = watching(case.api, vec![turn, Turn::text("Done.")]);
        let reply = case.run(&model, case.request_with_tool()).await;
        let answer =
            |call: &skillbelt::ToolCall| call.result(call.arguments["city"].as_str().unwrap());
        let backwards: Vec<_> = reply.calls().iter().rev().map(answer).collect();

        let short = reply.clone().into_request(backwards[..1].to_vec()).unwrap_err();
        assert!(short.to_string().contains("has no result"), "{short}");
        let long = reply.clone().into_request([&backwards[..], &backwards[..1]].concat());
        assert_eq!(long.unwrap_err().code(), ErrorCode::RequestInvalid);

        let reply = case.run(&model, reply.into_request(backwards).unwrap()).await;
        assert_eq!(reply.text(), "Done.");
        let seen = seen.lock().unwrap();
        let texts: Vec<_> = seen.answered.iter().map(|(_, result)| &result.text).collect();
        assert!(texts[0] == "Oslo" && texts[1].contains(REFUNDS) && texts[2] == "Lima");
        assert_eq!(seen.tools, ["weather", LOAD, READ]);
    }
}

#[tokio::test]
async fn a_conversation_only_grows_even_with_a_new_middleware_each_turn() {
    for mut case in cases().await {
        let turns = [load("refunds"), Turn::text("One."), read("notes.md"), Turn::text("Two.")];
        let model = case.model(turns.into_iter().chain([Turn::text("Three.")]));
        let mut request = case.request();
        for expected in ["One.", "Two.", "Three."] {
            let reply = case.run(&model, request).await;
            assert_eq!(reply.text(), expected);
            request = case.follow(reply, "And then?");
            let toolkit = case.tree.toolkit(Policy::new()).await.unwrap();
            case = case.with(toolkit);
        }
        assert_eq!(request.to_string().matches("<available_skills>").count(), 1);
    }
}

#[tokio::test]
async fn a_conversation_is_not_carried_on_under_other_skills() {
    for case in cases().await {
        let reply = case.run(&case.model([Turn::text("Hello.")]), case.request()).await;
        let request = case.follow(reply, "And then?");
        let newer = case.tree.skill("billing", "Bill.").toolkit(Policy::new()).await.unwrap();
        let eager = case.tree.toolkit(Policy::new().eager(["tone"])).await.unwrap();
        let case = case.with(eager);
        assert!(case.refusal(request.clone()).await.contains("snapshot"));
        let case = case.with(newer);
        // Many hosts store the messages, and declare their tools afresh.
        let mut without_tools = request.clone();
        without_tools.as_object_mut().unwrap().retain(|key, _| !key.starts_with("tool"));
        for request in [request, without_tools] {
            assert!(case.refusal(request).await.contains("snapshot"));
        }
    }
}

#[tokio::test]
async fn the_cap_on_rounds_ends_a_run_that_can_then_go_on() {
    for mut case in cases().await {
        case.agent = case.agent.max_rounds(2);
        let model = case.model([load("refunds"), load("tone"), Turn::text("At last.")]);
        let error = case.try_run(&model, case.request()).await.unwrap_err();
        assert_eq!((error.rounds().len(), model.requests().len()), (2, 2));
        let (Cause::Skills(error), request) = error.into_parts() else { panic!() };
        assert_eq!(error.code(), ErrorCode::RoundsExceeded);
        assert_eq!(case.run(&model, request).await.text(), "At last.");
    }
}

#[tokio::test]
async fn the_hosts_own_error_comes_back_with_the_rounds_so_far() {
    #[derive(Debug, PartialEq)]
    struct Overloaded;

    for case in cases().await {
        let model = case.model([load("refunds"), Turn::text("Yes.")]);
        let is_first = || model.requests().is_empty();
        let outcome = if case.streamed {
            let send = |body| {
                let bytes = is_first().then(|| model.stream(body).into_inner().unwrap());
                ready(bytes.map(|bytes| bytes.map_err(|_| Overloaded)).ok_or(Overloaded))
            };
            last_reply(case.agent.stream(case.request(), send)).await
        } else {
            let send = |body| is_first().then(|| model.send(body).into_inner().unwrap());
            case.agent.run(case.request(), |body| ready(send(body).ok_or(Overloaded))).await
        };
        let error = outcome.unwrap_err();
        assert_eq!(error.rounds().len(), 1);
        let (cause, request) = error.into_parts();
        assert_eq!(cause, Cause::Send(Overloaded));
        assert_eq!(case.run(&model, request).await.text(), "Yes.");
    }
}

#[tokio::test]
async fn usage_is_reported_for_each_round_in_the_same_terms() {
    let usage = |uncached, cache_read, cache_write, output| {
        let mut usage = Usage::default();
        (usage.uncached, usage.cache_read) = (uncached, cache_read);
        (usage.cache_write, usage.output) = (cache_write, output);
        usage
    };
    for case in cases().await {
        // Gemini doesn't report writes.
        let written = if case.api == Api::Gemini { 0 } else { 900 };
        let (first, second) = (usage(20, 0, written, 7), usage(60, 900, 0, 11));
        let model = case.model([load("tone").usage(first), Turn::text("Yes.").usage(second)]);
        let reply = case.run(&model, case.request()).await;
        assert_eq!([reply.rounds()[0].usage, reply.rounds()[1].usage], [first, second]);
        assert_eq!(reply.usage(), usage(80, 900, written, 18));
    }
}

#[tokio::test]
async fn a_call_cut_off_by_the_token_limit_is_neither_run_nor_replayed() {
    for case in cases().await {
        let cut = load("refunds").and_call("weather", json!({})).cut_off();
        let model = case.model([cut, Turn::text("It begins").cut_off(), Turn::text("and ends.")]);
        let reply = case.run(&model, case.request_with_tool()).await;
        assert!(reply.is_cut_off() && reply.calls().is_empty() && results(&reply).is_empty());

        let reply = case.run(&model, reply.into_request([]).unwrap()).await;
        assert_eq!((reply.is_cut_off(), reply.text().as_str()), (true, "It begins"));
        let request = case.follow(reply, "Go on.");
        assert!(request.to_string().contains("It begins"));
        assert!(!case.run(&model, request).await.is_cut_off());
    }
}

#[tokio::test]
async fn broken_arguments_get_an_error_result() {
    for case in cases().await {
        let model = case.model([Turn::call(LOAD, json!(r#"{"name": "#)), Turn::text("Sorry.")]);
        let reply = case.run(&model, case.request()).await;
        assert!(reply.rounds()[0].answered[0].1.is_error);
        assert_eq!(reply.text(), "Sorry.");
    }
}

#[tokio::test]
async fn images_and_pdfs_are_native_content_where_the_api_takes_them() {
    for (wanted, mut case) in
        cases().await.map(|case| (true, case)).chain(cases().await.map(|case| (false, case)))
    {
        let name = if case.api == Api::Gemini { "gemini-3-pro" } else { "claude-haiku-4-5" };
        case.agent =
            if wanted { case.agent.model(name) } else { case.agent.model(name).media(false) };
        let turns = vec![read("form.png"), read("form.pdf"), Turn::text("A form.")];
        let (model, seen) = watching(case.api, turns);
        case.run(&model, case.request()).await;
        let is_taken = wanted && case.api != Api::OpenAiChat;
        for ((_, result), file) in seen.lock().unwrap().answered.iter().zip([PNG, PDF]) {
            let bytes = result.media.as_ref().map(|media| &media.bytes[..]);
            assert_eq!(bytes, is_taken.then_some(file));
            assert!(result.text.contains("form.p"));
        }
    }
}

#[tokio::test]
async fn with_no_skills_nothing_is_added() {
    for case in cases().await {
        let none = case.tree.toolkit(Policy::new().names(Vec::<String>::new())).await.unwrap();
        let case = case.with(none);
        assert_eq!(case.sent(case.request()).await.unwrap(), case.request());
    }
}

#[tokio::test]
async fn fields_that_we_dont_know_survive() {
    for case in cases().await {
        let extra = json!({"zeta": {"b": 0.1, "a": [1, null]}, "alpha": 18446744073709551615_u64});
        let model = case.model([load("tone"), Turn::text("Yes.")]);
        case.run(&model, merged(case.request(), extra.clone())).await;
        let fields = extra.to_string();
        assert!(model.requests()[1].to_string().contains(&fields[1..fields.len() - 1]));
    }
}

#[tokio::test]
async fn a_forced_choice_is_lifted_only_if_the_model_could_never_answer_under_it() {
    let choice = |api, name: Option<&str>| match (api, name) {
        (Api::OpenAiChat, Some(name)) => json!({"type": "function", "function": {"name": name}}),
        (Api::OpenAiResponses, Some(name)) => json!({"type": "function", "name": name}),
        (Api::OpenAiChat | Api::OpenAiResponses, None) => json!("required"),
        (Api::Anthropic, Some(name)) => json!({"type": "tool", "name": name}),
        (Api::Anthropic, None) => json!({"type": "any"}),
        (Api::BedrockConverse, Some(name)) => json!({"tool": {"name": name}}),
        (Api::BedrockConverse, None) => json!({"any": {}}),
        _ => json!({"mode": "ANY", "allowedFunctionNames": Vec::from_iter(name)}),
    };
    fn slot(api: Api, request: &mut Value) -> &mut Value {
        match api {
            Api::BedrockConverse => &mut request["toolConfig"]["toolChoice"],
            Api::Gemini => &mut request["toolConfig"]["functionCallingConfig"],
            _ => &mut request["tool_choice"],
        }
    }
    for case in cases().await {
        for (mut request, name, stays) in [
            (case.request(), None, false),
            (case.request_with_tool(), Some(LOAD), false),
            (case.request_with_tool(), None, true),
            (case.request_with_tool(), Some("weather"), true),
        ] {
            let forced = choice(case.api, name);
            *slot(case.api, &mut request) = forced.clone();
            let model = case.model([load("tone"), Turn::text("Yes.")]);
            case.run(&model, request).await;
            let is_forced = |mut body: Value| *slot(case.api, &mut body) == forced;
            let forced: Vec<_> = model.requests().into_iter().map(is_forced).collect();
            assert_eq!(forced, [true, stays], "{name:?}");
        }
    }
}

#[tokio::test]
async fn a_name_clash_is_an_error_until_one_tool_is_renamed() {
    for case in cases().await {
        let clashing = case.request_with_tool().to_string().replace("weather", READ);
        let request: Value = serde_json::from_str(&clashing).unwrap();
        assert!(case.refusal(request.clone()).await.contains(READ));

        let renamed = case.tree.toolkit(Policy::new().tool_name(READ, "skill_file")).await.unwrap();
        let case = case.with(renamed);
        let turn = Turn::call("skill_file", json!({"skill": "refunds", "path": "notes.md"}));
        let reply = case.run(&case.model([turn.and_call(READ, json!({}))]), request).await;
        assert_eq!((results(&reply), &*reply.calls()[0].name), (vec!["Gifts are exempt."], READ));
    }
}

#[tokio::test]
async fn what_is_no_request_is_refused_before_anything_is_sent() {
    for case in cases().await {
        for request in
            [json!(null), json!([1]), json!("text"), json!({"messages": 1, "contents": 1})]
        {
            assert!(case.refusal(request.clone()).await.contains(case.api.as_str()));
            let never = |_| ready(Err::<Empty<Result<Vec<u8>, ()>>, ()>(()));
            let error = last_reply(case.agent.stream(request, never)).await.unwrap_err();
            assert!(matches!(error.cause(), Cause::Skills(_)));
        }
    }
}

#[tokio::test]
async fn what_is_no_response_is_an_error_that_quotes_it() {
    for case in cases().await {
        for response in [json!({"error": {"message": "Overloaded"}}), json!(["Overloaded"])] {
            let error = case.agent.run(case.request(), |_| ready(Ok(response.clone()))).await;
            let error = error.unwrap_err().into_error();
            assert_eq!(error.code(), ErrorCode::ResponseInvalid);
            assert!(error.to_string().contains("Overloaded"));
        }
    }
}
