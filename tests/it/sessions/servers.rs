//! A server that can't read its skills says so, and never lists fewer.
#![cfg(all(unix, feature = "mcp"))]

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::*;

const SKILLS: usize = 50;
const DESCRIPTORS: usize = 48;

struct Server {
    command: &'static str,
    url: String,
    client: reqwest::Client,
    process: Child,
}

impl Server {
    async fn start(tree: &Tree, command: &'static str, source: &str) -> Self {
        let plain = tree.command(&[command, "--port", "0", "--json", "--source", source]);
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("ulimit -n {DESCRIPTORS} && exec \"$0\" \"$@\"")]);
        limited.arg(plain.get_program()).args(plain.get_args()).current_dir(tree.root());
        limited.env_clear().env("SKILLBELT_CACHE_DIR", tree.path(".cache"));
        limited.stderr(std::fs::File::create(tree.path("log")).unwrap());
        let mut process = limited.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let said: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { command, url: said["url"].as_str().unwrap().to_owned(), client, process }
    }

    async fn ask(&self, method: &str, params: Value) -> Value {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let request = self.client.post(&self.url).body(message.to_string());
        let request = request.header("content-type", "application/json");
        let response = request.header("accept", "application/json, text/event-stream").send();
        serde_json::from_slice(&response.await.unwrap().bytes().await.unwrap()).unwrap()
    }

    /// How many skills it lists, unless it answers with an error.
    async fn listed(&self) -> Option<usize> {
        let listing = if self.command == "mcp" {
            self.ask("skills/list", json!({})).await["result"].take()
        } else {
            let index = format!("{}/.well-known/agent-skills/index.json", self.url);
            let response = self.client.get(index).send().await.unwrap().error_for_status().ok()?;
            serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
        };
        Some(listing["skills"].as_array()?.len())
    }
}

fn shelf() -> Tree {
    let tree = Tree::new();
    for number in 0..SKILLS {
        tree.skill(&format!("shelf/s{number}"), "Body.");
    }
    tree
}

#[tokio::test]
async fn short_of_descriptors_a_server_lists_every_skill_or_fails() {
    for command in ["serve", "mcp"] {
        let tree = shelf();
        let server = Server::start(&tree, command, "./shelf").await;
        assert_eq!(server.listed().await, Some(SKILLS));
        let address = server.url.split('/').nth(2).unwrap();

        let (mut idle, mut failures) = (Vec::new(), 0);
        for round in 0..DESCRIPTORS {
            idle.push(TcpStream::connect(address).await.unwrap());
            for number in 0..SKILLS {
                tree.skill(&format!("shelf/s{number}"), &format!("Edition {round}."));
            }
            match server.listed().await {
                Some(listed) => assert_eq!(listed, SKILLS, "{command}"),
                None => failures += 1,
            }
            if command == "mcp" {
                let load = json!({ "name": "load_skill_reference", "arguments": { "name": "s7" } });
                let said = server.ask("tools/call", load).await.to_string();
                assert!(!said.to_lowercase().contains("no skill"), "{said}");
            }
        }
        assert!(failures > 0, "{command} never ran short");
    }
}

#[tokio::test]
async fn a_library_that_comes_back_empty_is_a_fault_in_the_log() {
    for command in ["serve", "mcp"] {
        let tree = shelf();
        tree.json(&["push", "shelf/s1", "--source", "library:library"]);
        let mut server = Server::start(&tree, command, "library:library").await;
        assert_eq!(server.listed().await, Some(1));

        std::fs::rename(tree.path("library"), tree.path("aside")).unwrap();
        assert_eq!(server.listed().await, None, "{command}");
        std::fs::rename(tree.path("aside"), tree.path("library")).unwrap();
        assert_eq!(server.listed().await, Some(1));
        server.process.kill().await.unwrap();
        let log = std::fs::read_to_string(tree.path("log")).unwrap();
        assert!(log.contains("origin_unavailable"), "{command}: {log}");
    }
}
