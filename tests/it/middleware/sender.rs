//! `skillbelt run` and its sender, against servers on loopback that behave and misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Output;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures_util::FutureExt;

use super::*;

const KEY: &str = "sk-marked-0123456789abcdef";
const KEY_VARIABLES: [&str; 4] =
    ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "GEMINI_API_KEY"];
const OK: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";

/// Answers each request with `respond`, given its head and body. Returns the base URL.
fn serve(
    mut respond: impl FnMut(&str, Value, &mut TcpStream) -> io::Result<()> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming() {
            let (mut socket, mut head) = (BufReader::new(socket.unwrap()), String::new());
            while socket.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            socket.read_exact(&mut body).unwrap();
            // A client that has given up is what most of these tests are about.
            respond(&head, serde_json::from_slice(&body).unwrap(), socket.get_mut()).ok();
        }
    });
    url
}

/// `skillbelt run`, with none of the developer's own keys or servers.
pub fn run(tree: &Tree, key: Option<&str>, arguments: &[&str]) -> Output {
    let mut command = tree.command(&[&["run", "--source", "."], arguments].concat());
    let is_a_providers = |name: &String| {
        ["OPENAI_", "ANTHROPIC_", "AWS_", "GOOGLE_", "GEMINI_"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    for name in std::env::vars().map(|(name, _)| name).filter(is_a_providers) {
        command.env_remove(name);
    }
    command.envs(key.iter().flat_map(|key| KEY_VARIABLES.map(|name| (name, key)))).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// What `run` prints for a server that fails, unstreamed and then streamed.
fn failures(url: &str, options: &[&str]) -> [String; 2] {
    [&[][..], &["--stream"]].map(|mode| {
        let output =
            run(&skills(), Some(KEY), &[&["Hi", "--base-url", url], options, mode].concat());
        assert_eq!(output.status.code(), Some(1));
        text(&output.stderr).into()
    })
}

fn assert_fails(url: &str, options: &[&str], code: &str) {
    for error in failures(url, options) {
        assert!(error.contains(&format!("error[{code}]")), "{error}");
    }
}

#[test]
fn without_a_key_a_scripted_model_answers_and_says_so() {
    let whole = run(&skills(), None, &["Can I get a refund?"]);
    assert!(text(&whole.stdout).starts_with("[scripted]") && text(&whole.stdout).contains(REFUNDS));
    assert!(text(&whole.stderr).contains("not a real one") && text(&whole.stderr).contains(LOAD));
    assert_eq!(run(&skills(), None, &["Can I get a refund?", "--stream"]).stdout, whole.stdout);

    let named = run(&skills(), None, &["Hi", "--model", "gpt-5.4-mini"]);
    assert!(text(&named.stderr).contains("set OPENAI_API_KEY"));
}

#[test]
fn each_api_is_called_at_its_own_path_with_its_own_header() {
    let bearer = "authorization: Bearer";
    for (api, header, paths) in [
        (Api::OpenAiChat, bearer, ["chat/completions"; 2]),
        (Api::OpenAiResponses, bearer, ["responses"; 2]),
        (Api::Anthropic, "x-api-key:", ["v1/messages"; 2]),
        (Api::BedrockConverse, bearer, ["model/m%3A0/converse", "model/m%3A0/converse-stream"]),
        (
            Api::Gemini,
            "x-goog-api-key:",
            [
                "v1beta/models/m%3A0:generateContent",
                "v1beta/models/m%3A0:streamGenerateContent?alt=sse",
            ],
        ),
    ] {
        for (path, mode) in paths.into_iter().zip([&[][..], &["--stream"]]) {
            let (model, (seen, heads)) = (ScriptedModel::skill_reader(api), mpsc::channel());
            let url = serve(move |head, body, socket| {
                seen.send(head.to_owned()).unwrap();
                let bytes = if mode.is_empty() {
                    model.send(body.into()).into_inner().unwrap().to_string().into_bytes()
                } else {
                    let chunks = model.stream(body.into()).into_inner().unwrap();
                    chunks.map_ok(Vec::from).try_concat().now_or_never().unwrap().unwrap()
                };
                socket.write_all(&[OK.as_bytes(), &bytes].concat())
            });
            let url = format!("{url}/base/");
            let options = [
                "A refund?",
                "--json",
                "--api",
                api.as_str(),
                "--base-url",
                &url,
                "--model",
                "m:0",
            ];
            let output = run(&skills(), Some(KEY), &[&options, mode].concat());
            assert!(output.status.success(), "{}", text(&output.stderr));
            let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert!(printed["text"].as_str().unwrap().contains("Gifts are exempt."));
            assert_eq!((&printed["rounds"], &printed["scripted"]), (&json!(3), &json!(false)));
            let head = heads.recv().unwrap();
            assert!(head.starts_with(&format!("POST /base/{path} ")), "{head}");
            assert!(head.contains(&format!("{header} {KEY}\r\n")), "{head}");
        }
    }
}

#[test]
fn a_model_that_stalls_or_trickles_times_out() {
    let silent = serve(|_, _, socket| socket.read(&mut [0]).map(drop));
    let stalled = serve(|_, _, socket| write!(socket, "{OK}").and(socket.read(&mut [0]).map(drop)));
    let trickling = serve(|_, _, socket| {
        write!(socket, "{OK}")?;
        (0..3000).try_for_each(|_| {
            thread::sleep(Duration::from_millis(20));
            socket.write_all(b"\n")
        })
    });
    for url in [silent, stalled, trickling] {
        assert_fails(&url, &["--timeout", "300ms"], "request_timeout");
    }
}

#[test]
fn a_body_that_is_cut_short_is_an_error() {
    let start = r#"data: {"choices": [{"delta": {"content": "Ye"#;
    let short = serve(move |_, _, socket| {
        write!(socket, "HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n{start}")
    });
    assert_fails(&short, &[], "origin_unavailable");
    assert_fails(
        &serve(move |_, _, socket| write!(socket, "{OK}{start}")),
        &[],
        "response_invalid",
    );
}

#[test]
fn a_body_that_never_ends_is_refused_at_a_limit() {
    for (status, code) in [(200, "limit_exceeded"), (503, "origin_unavailable")] {
        let url = serve(move |_, _, socket| {
            let comment = format!(":{}\n", " ".repeat(1 << 16));
            write!(socket, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n")?;
            (0..2048).try_for_each(|_| socket.write_all(comment.as_bytes()))
        });
        assert_fails(&url, &[], code);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let (seen, heads) = mpsc::channel();
    let url = serve(move |head, _, socket| {
        seen.send(head.to_owned()).unwrap();
        write!(socket, "HTTP/1.1 307 X\r\nlocation: /again\r\nconnection: close\r\n\r\n")
    });
    assert_fails(&url, &[], "origin_unavailable");
    assert_eq!(heads.try_iter().count(), 2);
}

#[test]
fn a_key_that_the_server_quotes_is_in_no_error() {
    for (status, before, after, code) in [
        (401, r#"{"error": "Wrong key "#, r#""}"#, "authentication_failed"),
        (403, "", "", "authorization_denied"),
        (400, "", "", "request_invalid"),
        (200, r#"{"error": ""#, r#""}"#, "response_invalid"),
        (200, r#"{"echo": ""#, r#""}"#, "response_invalid"),
        (200, r#"data: {"error": ""#, "\"}\n\n", "response_invalid"),
    ] {
        let url = serve(move |head, _, socket| {
            let (start, end) = KEY.split_at(12);
            write!(socket, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{before}{start}")?;
            thread::sleep(Duration::from_millis(20));
            write!(socket, "{end} for {}{after}", head.lines().next().unwrap())
        });
        let url = url.replace("://", "://user:marked-password@") + "/v1?token=marked-query-token";
        for error in failures(&url, &[]) {
            assert!(error.contains(code) && error.contains("[key]"), "{error}");
            assert!(!error.contains("marked"), "{error}");
        }
    }
    let model = Model::choose(None, Some("http://u:marked@127.0.0.1/marked?marked"), None).unwrap();
    assert!(!format!("{model} {model:?}").contains("marked"));
}

#[test]
fn a_model_that_makes_up_a_tool_is_told_the_real_ones() {
    let url = serve(|_, body, socket| {
        let content = match body["messages"][2]["content"][0]["content"].as_str() {
            Some(result) => json!({"type": "text", "text": result}),
            None => json!({"type": "tool_use", "id": "1", "name": "get_refund", "input": {}}),
        };
        write!(socket, "{OK}{}", json!({"content": [content], "stop_reason": "end_turn"}))
    });
    let output = run(&skills(), None, &["Hi", "--api", "anthropic", "--base-url", &url]);
    assert!(text(&output.stdout).contains(LOAD), "{output:?}");
    assert!(text(&output.stderr).contains("2 rounds"), "{output:?}");
}
