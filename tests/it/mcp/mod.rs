//! `skillbelt mcp`, spoken to in plain JSON-RPC, and by the official Python client.

mod bounds;
mod extension;
mod hosts;
mod http;
mod stdio;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Tree, required};

const LOAD: &str = "load_skill_reference";
const READ: &str = "read_resource";

fn edition(tree: &Tree, edition: &str) {
    tree.skill("skills/guide", &format!("The {edition} body."))
        .file("skills/guide/notes.md", format!("The {edition} notes."));
}

fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

fn hello(host: &str, capabilities: Value) -> Value {
    let client = json!({ "name": host, "version": "0" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client })
}

/// The name that a load's result says to read `guide` by.
fn tagged(loaded: &str) -> String {
    loaded.split('"').find(|part| part.starts_with("guide@")).unwrap().to_owned()
}

/// A tool result's text, as `Err` if it is marked as an error.
fn outcome(response: &Value) -> Result<String, String> {
    let text = response["result"]["content"][0]["text"].as_str();
    let text = text.unwrap_or_else(|| panic!("{response}")).to_owned();
    if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
}

struct Process {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// A server on stdio, after the handshake.
    fn stdio(tree: &Tree, options: &[&str]) -> Self {
        Self::stdio_for(tree, options, hello("test", json!({}))).0
    }

    /// The same for a particular host, and the answer to its `hello`.
    fn stdio_for(tree: &Tree, options: &[&str], hello: Value) -> (Self, Value) {
        let mut server = Self::start(tree.command(&["mcp"]).args(options));
        let answer = server.ask("initialize", hello)["result"].take();
        assert_eq!(answer["serverInfo"]["name"], "skillbelt");
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        (server, answer)
    }

    fn tools(&mut self) -> Vec<Value> {
        self.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(message(method, params));
        self.receive()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        outcome(&self.ask("tools/call", json!({ "name": tool, "arguments": arguments })))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
#[ignore = "needs Python's `mcp` package and the public skills"]
fn the_official_client_uses_the_tools_and_verifies_every_file() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/official_client.py");
    let arguments = [script, env!("CARGO_BIN_EXE_skillbelt"), &required("SKILLBELT_TEST_SKILLS")];
    assert!(Command::new("python3").args(arguments).status().unwrap().success());
}
