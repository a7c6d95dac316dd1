//! Streams, snapshots and tool arguments.

use std::future::ready;

use futures_util::{TryStreamExt, stream};
use serde_json::{Value, json};
use skillbelt::testing::Turn;
use skillbelt::{Api, Error, ErrorCode, Policy, Snapshot, ToolCall, Toolkit};

use super::{fuzz, seeds};
use crate::middleware::{Case, LOAD, READ, last_reply, skills};
use crate::support::call;

/// The frames of an AWS event stream as lines: the event's type, a space and its payload.
fn unframe(frames: &[bytes::Bytes]) -> Vec<u8> {
    let line = |frame: &bytes::Bytes| {
        let headers = u32::from_be_bytes(frame[4..8].try_into().unwrap()) as usize;
        let name = frame.windows(11).position(|part| part == b":event-type").unwrap() + 14;
        let name = &frame[name..name + usize::from(frame[name - 1])];
        [name, b" ", &frame[12 + headers..frame.len() - 4], b"\n"].concat()
    };
    frames.iter().flat_map(line).collect()
}

/// The reverse, with checksums that hold. A line without a space goes in as it is.
fn frame(lines: &[u8]) -> Vec<u8> {
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let one = |line: &[u8]| {
        let Some(space) = line.iter().position(|byte| *byte == b' ') else { return line.to_vec() };
        let (name, payload) = line.split_at(space);
        let headers = [b"\x0b:event-type\x07", &(space as u16).to_be_bytes()[..], name].concat();
        let lengths = [16 + headers.len() + payload.len(), headers.len()];
        let prelude = checked(lengths.map(|length| (length as u32).to_be_bytes()).concat());
        checked([&prelude, &headers, payload].concat())
    };
    lines.split(|byte| *byte == b'\n').flat_map(one).collect()
}

/// An input's first byte says which API it is in. How it is cut into chunks changes nothing.
#[test]
fn streams() {
    fuzz(async || {
        let (mut cases, mut seeds) = (Vec::new(), Vec::new());
        for (at, &api) in Api::ALL.iter().enumerate() {
            let case = Case::new(api).await;
            let turn = Turn::text("Voilà 👍").and_call(LOAD, json!({"name": "tone"}));
            let model = case.model([turn.and_call("weather", json!({"city": "Oslo"}))]);
            let chunks: Vec<_> =
                model.stream(case.request().into()).await.unwrap().try_collect().await.unwrap();
            let wire = if api == Api::BedrockConverse { unframe(&chunks) } else { chunks.concat() };
            seeds.push([vec![at as u8], wire].concat());
            cases.push(case);
        }
        let check = async move |input: &[u8]| {
            let Some((api, wire)) = input.split_first() else { return false };
            let case = &cases[usize::from(*api) % cases.len()];
            let wire = if case.api == Api::BedrockConverse { frame(wire) } else { wire.to_vec() };
            let mut outcomes = Vec::new();
            for size in [usize::MAX, 7] {
                // A response with skill calls alone leads to a second request.
                let mut chunks = Some(wire.chunks(size).map(Ok));
                let over = || Error::new(ErrorCode::OriginUnavailable, "one response only");
                let send = move |_| ready(chunks.take().map(stream::iter).ok_or_else(over));
                outcomes.push(match last_reply(case.agent.stream(case.request(), send)).await {
                    Ok(reply) => {
                        let results: Vec<_> =
                            reply.calls().iter().map(|call| call.result("Fine.")).collect();
                        Ok((reply.text(), reply.usage(), reply.into_request(results).is_ok()))
                    }
                    Err(error) => Err(error.into_error().code()),
                });
            }
            assert_eq!(outcomes[0], outcomes[1]);
            outcomes[0].is_ok()
        };
        (seeds, check)
    });
}

#[test]
fn snapshots() {
    fuzz(async || {
        let tree = skills();
        let toolkit = tree.toolkit(Policy::new().eager(["tone"])).await.unwrap();
        call(&toolkit, LOAD, json!({"name": "refunds"})).await;
        let json = toolkit.snapshot().await.unwrap().to_json();
        let pretty = format!("{:#}", json.parse::<Value>().unwrap());
        let check = async move |input: &[u8]| {
            let Ok(snapshot) = Snapshot::from_json(&String::from_utf8_lossy(input)) else {
                return false;
            };
            let builder = || Toolkit::builder(tree.client().session("here"));
            builder().locked(&snapshot).await.ok();
            let Ok(resumed) = builder().resume(&snapshot).await else { return false };
            assert_eq!(resumed.system_prompt(), toolkit.system_prompt());
            let (stable, task) = resumed.prompt_blocks();
            assert!(
                resumed.system_prompt().starts_with(stable)
                    && resumed.system_prompt().ends_with(task)
            );
            call(&resumed, LOAD, json!({"name": "refunds"})).await;
            call(&resumed, "search_skills", json!({"queries": ["tone"]})).await;
            resumed.plan().await.ok();
            resumed.for_task("a refund").await.ok();
            resumed.snapshot().await.is_ok()
        };
        (seeds([&json, &pretty]), check)
    });
}

#[test]
fn tool_arguments() {
    fuzz(async || {
        let tree = skills();
        tree.file("refunds/d/long.md", "Voilà 👍 表格\n".repeat(200));
        tree.file("refunds/.env", "CLASSIFIED").file("outside.md", "CLASSIFIED");
        tree.file("hidden/SKILL.md", "---\ndisable-model-invocation: true\n---\nCLASSIFIED");
        let toolkit = tree.toolkit(Policy::new().page_tokens(40)).await.unwrap();
        let seeds = seeds([
            r#"{"name": "refunds"}"#,
            r#"{"skill": "refunds", "path": "d/long.md", "offset": 7}"#,
            r#"{"skill": "Refunds", "path": "./d"}"#,
            r#"{"queries": ["refund café", "hidden"]}"#,
        ]);
        let check = async move |input: &[u8]| {
            let (text, mut accepted) = (String::from_utf8_lossy(input), false);
            for tool in [LOAD, READ, "search_skills"] {
                let result = toolkit.call(&ToolCall::new("1", tool, text.as_ref().into())).await;
                assert!((1..4000).contains(&result.text.len()), "{}", result.text);
                assert!(!result.text.contains("CLASSIFIED"));
                assert!(!result.text.contains(tree.root().to_str().unwrap()));
                accepted |= !result.is_error;
            }
            accepted
        };
        (seeds, check)
    });
}
