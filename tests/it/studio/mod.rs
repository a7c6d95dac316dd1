//! Studio: its API through the real command, and the changes that it makes to the config file.

mod agents;
mod config_file;
mod guards;
mod library;
mod playground;
mod skills;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};

use crate::support::Tree;

/// `skillbelt studio`, running until it is dropped.
struct Studio {
    process: Child,
    address: String,
    token: String,
    http: reqwest::Client,
}

impl Studio {
    fn start(tree: &Tree) -> Self {
        Self::with(tree, &[], &[])
    }

    /// It has no variables but these, so no model's key or address comes in from outside.
    fn with(tree: &Tree, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut command = tree.command(&["studio", "--json", "--cache-dir", ".cache"]);
        command.args(arguments).env_clear().envs(variables.iter().copied());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let started: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        let (address, token) = started["url"].as_str().unwrap().split_once("/#token=").unwrap();
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { process, address: address.into(), token: token.into(), http }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/{path}", self.address)).bearer_auth(&self.token)
    }

    fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        let request = self.request(Method::POST, path);
        request.header("content-type", "application/json").body(body.to_string())
    }

    fn upload(&self, query: &str, files: &[(&str, &[u8])]) -> RequestBuilder {
        self.form(query, &json!({}), files)
    }

    fn form(&self, query: &str, bases: &Value, files: &[(&str, &[u8])]) -> RequestBuilder {
        let field =
            format!("--part\r\nContent-Disposition: form-data; name=bases\r\n\r\n{bases}\r\n");
        let mut body = field.into_bytes();
        for (path, bytes) in files {
            let head = format!("Content-Disposition: form-data; name=file; filename=\"{path}\"");
            body.extend([b"--part\r\n", head.as_bytes(), b"\r\n\r\n", bytes, b"\r\n"].concat());
        }
        body.extend(b"--part--\r\n");
        let request = self.request(Method::POST, &format!("upload?{query}"));
        request.header("content-type", "multipart/form-data; boundary=part").body(body)
    }

    async fn get(&self, path: &str) -> Value {
        ok(self.request(Method::GET, path)).await
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

async fn answer(request: RequestBuilder) -> (StatusCode, Value) {
    let response = request.send().await.unwrap();
    (response.status(), serde_json::from_slice(&response.bytes().await.unwrap()).unwrap())
}

async fn ok(request: RequestBuilder) -> Value {
    let (status, body) = answer(request).await;
    assert!(status.is_success(), "{status}: {body}");
    body
}

/// The message of a request that must fail with `code`.
async fn refused(request: RequestBuilder, code: &str) -> String {
    let (status, body) = answer(request).await;
    assert!(!status.is_success() && body["code"] == code, "{status}: {body}");
    body["message"].as_str().unwrap().to_owned()
}

fn config(tree: &Tree) -> String {
    std::fs::read_to_string(tree.path("skillbelt.yaml")).unwrap()
}
