use super::*;

const TOKEN: &str = "marked-0123456789";

pub struct Server {
    url: String,
    client: reqwest::Client,
    pub process: Process,
}

impl Server {
    pub fn start(tree: &Tree, token: &str, options: &[&str]) -> Self {
        let mut command = tree.command(&["mcp", "--port", "0", "--json"]);
        let mut process = Process::start(command.args(options).env("SKILLBELT_MCP_TOKEN", token));
        let url = process.receive()["url"].as_str().unwrap().to_owned();
        assert!(url.starts_with("http://127.0.0.1:"));
        Self { url, client: client(), process }
    }

    pub fn post(&self, method: &str, params: Value) -> reqwest::RequestBuilder {
        let request = self.client.post(&self.url).body(message(method, params).to_string());
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    async fn status(&self, headers: &[(&str, &str)]) -> u16 {
        let request = self.post("tools/list", json!({}));
        let request = headers.iter().fold(request, |request, (k, v)| request.header(*k, *v));
        request.send().await.unwrap().status().as_u16()
    }

    pub async fn ask(&self, method: &str, params: Value) -> Value {
        let response = self.post(method, params).send().await.unwrap();
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
    }

    /// Loads `guide`, and returns the name that the result says to read it by.
    async fn load(&self, edition: &str) -> String {
        let call = json!({ "name": LOAD, "arguments": { "name": "guide" } });
        let text = outcome(&self.ask("tools/call", call).await).unwrap();
        assert!(text.contains(&format!("The {edition} body.")), "{text}");
        tagged(&text)
    }

    async fn notes(&self, skill: &str) -> Result<String, String> {
        let call = json!({ "name": READ, "arguments": { "skill": skill, "path": "notes.md" } });
        outcome(&self.ask("tools/call", call).await)
    }
}

pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

fn first_edition() -> Tree {
    let tree = Tree::new();
    edition(&tree, "first");
    tree
}

#[tokio::test]
async fn a_read_gets_the_version_of_its_load_while_others_move_on() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &[]);
    let first = server.load("first").await;
    edition(&tree, "second");
    assert!(server.notes("guide").await.unwrap().contains("first"));

    let second = server.load("second").await;
    assert!(server.notes(&first).await.unwrap().contains("first"));
    assert!(server.notes(&second).await.unwrap().contains("second"));
    assert!(server.notes("guide").await.unwrap_err().contains(LOAD));
}

#[tokio::test]
async fn another_process_gives_the_same_version_or_refuses() {
    let tree = first_edition();
    let first = Server::start(&tree, "", &[]).load("first").await;
    assert!(Server::start(&tree, "", &[]).notes(&first).await.unwrap().contains("first"));

    edition(&tree, "second");
    let server = Server::start(&tree, "", &[]);
    assert!(server.notes("guide").await.unwrap_err().contains(LOAD));
    assert!(server.notes(&first).await.unwrap().contains("first"));
    let replica = Server::start(&tree, "", &["--cache-dir", "another-cache"]);
    assert!(replica.notes(&first).await.unwrap_err().contains(LOAD));
}

#[tokio::test]
async fn a_connected_clients_tools_stay_while_new_clients_see_the_edit() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &["--eager", "guide"]);
    let connect = async || {
        let response = server.post("initialize", hello("test", json!({}))).send().await.unwrap();
        response.headers()["mcp-session-id"].clone()
    };
    let tools = async |id| {
        let request = server.post("tools/list", json!({})).header("mcp-session-id", id);
        request.send().await.unwrap().text().await.unwrap()
    };
    let early = connect().await;
    let before = tools(early.clone()).await;
    edition(&tree, "second");
    tree.skill("skills/late", "Late.");
    assert_eq!(tools(early).await, before);
    for id in [connect().await, "from-another-replica".parse().unwrap()] {
        let after = tools(id).await;
        assert!(after.contains("The second body.") && after.contains("About late."), "{after}");
    }
}

#[tokio::test]
async fn four_versions_are_kept_and_none_outlives_its_skill() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &[]);
    let mut names = Vec::new();
    for length in 1..=5 {
        edition(&tree, &"x".repeat(length));
        names.push(server.load(&"x".repeat(length)).await);
    }
    server.notes(&names[0]).await.unwrap_err();
    assert!(server.notes(&names[1]).await.unwrap().contains("The xx notes."));

    std::fs::remove_dir_all(tree.path("skills/guide")).unwrap();
    server.notes(&names[4]).await.unwrap_err();
}

#[tokio::test]
async fn an_eager_skills_files_are_of_the_version_in_the_description() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &["--eager", "guide"]);
    assert!(server.ask("tools/list", json!({})).await.to_string().contains("The first body."));
    edition(&tree, "second");
    assert!(server.notes("guide").await.unwrap().contains("first"));
}

#[tokio::test]
async fn a_listed_uri_keeps_its_bytes_after_an_edit() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &[]);
    let uri = async || {
        let list = server.ask("skills/list", json!({})).await;
        list["result"]["skills"][0]["resources"][1]["uri"].clone()
    };
    let first = uri().await;
    edition(&tree, "second");
    for (uri, text) in [(uri().await, "The second notes."), (first, "The first notes.")] {
        let read = server.ask("resources/read", json!({ "uri": uri })).await;
        assert_eq!(read["result"]["contents"][0]["text"], text);
    }
}

#[tokio::test]
async fn a_failing_source_is_not_described_to_the_client() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &["--source", "./skills"]);
    std::fs::rename(tree.path("skills"), tree.path("moved")).unwrap();
    let error = &server.ask("tools/list", json!({})).await["error"];
    assert!(error["code"] == -32603 && !error.to_string().contains("skills"), "{error}");

    std::fs::rename(tree.path("moved"), tree.path("skills")).unwrap();
    server.load("first").await;
}

#[tokio::test]
async fn only_local_and_allowed_pages_are_answered() {
    let tree = first_edition();
    let server = Server::start(&tree, "", &["--allow-origin", "https://app.example.com"]);
    for (header, value, status) in [
        ("origin", "http://localhost:3000", 200),
        ("origin", "https://app.example.com", 200),
        ("origin", "https://app.example.com:8443", 403),
        ("origin", "http://localhost.example.com", 403),
        ("origin", "null", 403),
        ("host", "other.example.com", 403),
    ] {
        assert_eq!(server.status(&[(header, value)]).await, status, "{value}");
    }
    let error = tree.failure(&["mcp", "--port", "0", "--allow-origin", "app.example.com"]);
    assert!(error.contains("not an origin") && !error.contains("TOKEN"), "{error}");
}

#[tokio::test]
async fn a_token_is_checked_and_is_required_off_loopback() {
    let tree = first_edition();
    let server = Server::start(&tree, TOKEN, &[]);
    let bearer = format!("Bearer {TOKEN}");
    let bearer = ("authorization", bearer.as_str());
    assert_eq!(server.status(&[]).await, 401);
    assert_eq!(server.status(&[("authorization", "Bearer marked")]).await, 401);
    assert_eq!(server.status(&[bearer, ("host", "proxy.example.com")]).await, 200);
    assert_eq!(server.status(&[bearer, ("origin", "https://other.example.com")]).await, 403);

    let error = tree.failure(&["mcp", "--port", "0", "--bind", "0.0.0.0"]);
    assert!(
        error.contains("error[configuration_invalid]") && error.contains("SKILLBELT_MCP_TOKEN")
    );
    let http = skillbelt::mcp::Http::new(([127, 0, 0, 1], 0)).token(TOKEN);
    assert!(!format!("{http:?}").contains(TOKEN));
}
