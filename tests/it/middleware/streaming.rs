//! Streams give the unstreamed reply wherever they are split, and an error wherever they break.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::json;
use skillbelt::testing::Turn;
use skillbelt::{Api, Cause};

use super::*;

const ANSWER: &str = "Oui, remboursé sous 30 jours. 返金します 👍";

fn script() -> [Turn; 2] {
    let turn = Turn::text("One moment.").and_call(LOAD, json!({"name": "refunds"}));
    [turn.and_call(LOAD, json!({"name": "tone"})), Turn::text(ANSWER)]
}

/// The events of a response that says `turn`.
async fn wire(case: &Case, turn: Turn) -> Vec<Bytes> {
    let body = merged(case.request(), json!({"stream_options": {"include_usage": true}}));
    case.model([turn]).stream(body.into()).await.unwrap().try_collect().await.unwrap()
}

/// Streams `chunks` as the first response, and stops at the end of that round.
pub async fn feed(case: &Case, chunks: Vec<&[u8]>) -> Result<Reply> {
    let send = |_| ready(Ok(stream::iter(chunks.clone()).map(Ok)));
    last_reply(case.agent.stream(case.request(), send)).await.map_err(RunError::into_error)
}

#[tokio::test]
async fn the_reply_and_the_conversation_equal_the_unstreamed_ones() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        let whole = case.run(&case.model(script()), case.request()).await;
        let model = case.model(script());
        let bytewise = |body| {
            let split =
                |bytes: Bytes| stream::iter(bytes.to_vec()).map(|byte| Ok::<_, Error>([byte]));
            ready(model.stream(body).into_inner().map(|chunks| chunks.map_ok(split).try_flatten()))
        };
        let events: Vec<_> =
            case.agent.stream(case.request(), bytewise).try_collect().await.unwrap();

        let mut said = String::new();
        for event in &events {
            match event {
                StreamEvent::Text(text) => said += text,
                StreamEvent::Round(round) => said += &format!("[{}]", round.answered.len()),
                _ => {}
            }
        }
        assert_eq!(said, format!("One moment.[2]{ANSWER}[0]"), "{api}");
        let Some(StreamEvent::Done(streamed)) = events.last().cloned() else { panic!() };
        assert_eq!((streamed.response(), streamed.rounds()), (whole.response(), whole.rounds()));
        // Sending it unstreamed takes the flags off again.
        let next = case.sent(streamed.into_request([]).unwrap()).await.unwrap();
        assert_eq!(next, whole.into_request([]).unwrap(), "{api}");
    }
}

#[tokio::test]
async fn a_split_at_any_byte_changes_nothing_and_a_break_at_any_byte_is_never_a_wrong_reply() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        let bytes =
            wire(&case, Turn::text("Voilà 👍").and_call("weather", json!({"city": "Oslo"})))
                .await
                .concat();
        let whole = feed(&case, vec![&bytes]).await.unwrap();
        assert_eq!(whole.calls()[0].arguments, json!({"city": "Oslo"}));
        let mut failures = 0;
        for at in 0..bytes.len() {
            let (head, tail) = bytes.split_at(at);
            assert_eq!(feed(&case, vec![head, tail]).await.unwrap().response(), whole.response());
            match feed(&case, vec![head]).await {
                // Only the token counts were still to come.
                Ok(reply) => {
                    assert_eq!((reply.text(), reply.calls()), (whole.text(), whole.calls()))
                }
                Err(error) => {
                    assert_eq!(error.code(), ErrorCode::ResponseInvalid, "{api} at {at}");
                    failures += 1;
                }
            }
        }
        assert!(failures > bytes.len() * 2 / 3, "{api}");
    }
}

#[tokio::test]
async fn text_arrives_before_the_response_has_ended() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        let mut events = wire(&case, Turn::text("Early words.")).await;
        events.pop();
        let stalls = |_| ready(Ok::<_, ()>(stream::iter(&events).map(Ok).chain(stream::pending())));
        let mut texts = case
            .agent
            .stream(case.request(), stalls)
            .try_filter(|event| ready(matches!(event, StreamEvent::Text(_))));
        let first = tokio::time::timeout(Duration::from_secs(60), texts.try_next()).await.unwrap();
        assert!(matches!(first.unwrap(), Some(StreamEvent::Text(text)) if text == "Early words."));
    }
}

#[tokio::test]
async fn a_stream_that_breaks_midway_keeps_its_finished_rounds_for_a_retry() {
    for &api in Api::ALL {
        let case = Case::new(api).await;
        let model = case.model(script().into_iter().chain([Turn::text("Again.")]));
        let send = |body| {
            let chunks = model.stream(body).into_inner().unwrap().map_err(|_| "unexpected");
            ready(Ok(match model.requests().len() {
                1 => chunks.boxed(),
                _ => chunks.take(2).chain(stream::iter([Err("reset")])).boxed(),
            }))
        };
        let mut events: Vec<_> = case.agent.stream(case.request(), send).collect().await;
        let (cause, request) = events.pop().unwrap().unwrap_err().into_parts();
        assert!(cause == Cause::Send("reset") && events.iter().all(Result::is_ok));
        assert!(request.to_string().contains(REFUNDS));
        assert_eq!(case.run(&model, request).await.text(), "Again.");
    }
}

#[tokio::test]
async fn events_that_we_dont_know_pass_through() {
    for &api in Api::ALL.iter().filter(|&&api| api != Api::BedrockConverse) {
        let case = Case::new(api).await;
        let mut chunks = wire(&case, Turn::text(ANSWER)).await;
        chunks.insert(
            1,
            ": keep-alive\r\revent: novel\ndata: {\"type\":\ndata: \"novel\"}\n\n".into(),
        );
        let send = |_| ready(Ok::<_, ()>(stream::iter(&chunks).map(Ok)));
        let events: Vec<_> = case.agent.stream(case.request(), send).try_collect().await.unwrap();
        let is_novel = |event: &StreamEvent| matches!(event, StreamEvent::Native { name, data } if name == "novel" && data["type"] == "novel");
        assert!(events.iter().any(is_novel), "{api}");
        assert!(matches!(events.last(), Some(StreamEvent::Done(reply)) if reply.text() == ANSWER));
    }
}

#[tokio::test]
async fn an_error_event_damage_and_a_body_that_is_no_stream_each_say_what_happened() {
    let case = Case::new(Api::Anthropic).await;
    for (bytes, expected) in [
        (
            "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"Overloaded\"}}\n\n",
            "Overloaded",
        ),
        ("data: {\"type\": oops}\n\n", "isn't JSON"),
        ("<html>Bad gateway</html>", "Bad gateway"),
    ] {
        let error = feed(&case, vec![bytes.as_bytes()]).await.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let case = Case::new(Api::BedrockConverse).await;
    let bytes = wire(&case, Turn::text("Hello.")).await.concat();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 0x10;
        assert!(feed(&case, vec![&flipped]).await.is_err(), "{at}");
    }
}

#[tokio::test]
async fn a_line_that_never_ends_is_refused() {
    let (case, chunk) = (Case::new(Api::OpenAiChat).await, vec![b'x'; 1 << 20]);
    let error = feed(&case, vec![&chunk; 65]).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::LimitExceeded);
}
