use reqwest::{Method, StatusCode};
use serde_json::json;

use super::{Studio, answer, config, ok, refused};
use crate::support::Tree;

#[tokio::test]
async fn the_api_needs_the_token() {
    let tree = Tree::new();
    let studio = Studio::start(&tree);
    assert!(studio.address.starts_with("http://127.0.0.1:"));
    assert_ne!(studio.token, Studio::start(&tree).token);
    let url = format!("{}/api/overview", studio.address);
    refused(studio.http.get(&url), "authentication_failed").await;
    for token in ["wrong", &studio.token[1..], &studio.token[..8]] {
        refused(studio.http.get(&url).bearer_auth(token), "authentication_failed").await;
    }
    assert_eq!(studio.get("overview").await["sources"][0]["name"], "default");
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let tree = Tree::new();
    let studio = Studio::start(&tree);
    let with = |name, value: &str| studio.request(Method::GET, "overview").header(name, value);
    for host in ["example.test", "localhost.example.test:80", "127.0.0.1:80@example.test"] {
        refused(with("host", host), "policy_denied").await;
    }
    for origin in ["http://example.test", "null", "http://127.0.0.1:1"] {
        refused(with("origin", origin), "policy_denied").await;
    }
    refused(studio.http.get(&studio.address).header("host", "example.test"), "policy_denied").await;
    ok(with("origin", &studio.address)).await;
    ok(with("host", "localhost:9000").header("origin", "http://localhost:9000")).await;
}

#[tokio::test]
async fn a_skill_is_never_served_as_a_page() {
    let tree = Tree::new();
    tree.skill("skills/a", "Text.").file("skills/a/page.html", "<script>alert(1)</script>");
    let studio = Studio::start(&tree);
    let file = studio.request(Method::GET, "file?skill=default/a&path=page.html");
    let file = file.send().await.unwrap();
    assert_eq!(file.headers()["content-type"], "application/octet-stream");
    assert_eq!(file.headers()["x-content-type-options"], "nosniff");
    let outside = studio.request(Method::GET, "file?skill=default/a&path=../../skillbelt.yaml");
    refused(outside, "path_invalid").await;

    let page = studio.http.get(&studio.address).send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}

#[tokio::test]
async fn registering_a_source_sends_no_secret_anywhere() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let there = listener.local_addr().unwrap();
    let tree = Tree::new();
    let original = "sources:\n  team: ./team # theirs\n";
    tree.skill("team/a", "Text.").skill("more/b", "Text.").file("skillbelt.yaml", original);
    let studio = Studio::with(&tree, &[], &[("SECRET", "hunter2-hunter2")]);
    let add = |name, location| studio.post("source", &json!({"name": name, "location": location}));

    for location in [
        format!("http://{there}/${{SECRET}}"),
        format!("redis://:${{SECRET}}@{there}"),
        format!("http://user:password@{there}"),
        format!("git+http://{there}/skills.git"),
        format!(" S3://bucket?endpoint=http://{there}"),
        format!("postgres://{there}/skills"),
        format!("mongodb://{there}/skills"),
        "./${SECRET}".to_owned(),
    ] {
        refused(add("new", location), "policy_denied").await;
    }
    // A source that exists may have headers, which a new address would inherit.
    refused(add("team", format!("http://{there}")), "configuration_invalid").await;
    let (status, _) = answer(add("typo", "./missing".into())).await;
    assert!(!status.is_success());
    assert!(listener.accept().is_err());
    assert_eq!(config(&tree), original);

    ok(add("more", "./more".into())).await;
    assert_eq!(config(&tree), format!("{original}  more: ./more\n"));
    assert_eq!(studio.get("source?source=more").await["skills"], 1);
    ok(studio.request(Method::DELETE, "source?source=more")).await;
    assert_eq!(config(&tree), original);
}

#[tokio::test]
async fn no_key_or_variable_reaches_the_page() {
    let tree = Tree::new();
    tree.file("skillbelt.yaml", "sources:\n  team: ./gone/${SECRET}\nhost_key: literal-secret\n");
    let variables = [("SECRET", "variable-secret"), ("OPENAI_API_KEY", "sk-model-secret")];
    let model = ["--api", "openai-chat", "--base-url", "http://127.0.0.1:1/v1", "--model", "m"];
    let studio = Studio::with(&tree, &model, &variables);
    let mut seen = String::new();
    for path in ["overview", "source?source=team", "skills", "skill?skill=team/a"] {
        seen += &answer(studio.request(Method::GET, path)).await.1.to_string();
    }
    assert!(seen.contains("gone/${SECRET}") && !seen.contains("-secret"), "{seen}");
}

#[tokio::test]
async fn an_upload_is_bounded() {
    let tree = Tree::new();
    let studio = Studio::start(&tree);
    let paths: Vec<_> = (0..10_001).map(|n| format!("a/{n}.txt")).collect();
    let many: Vec<_> = paths.iter().map(|path| (path.as_str(), &b""[..])).collect();
    refused(studio.upload("source=default", &many), "limit_exceeded").await;

    let large = studio.upload("source=default", &[("a.zip", &vec![0; 64 << 20])]);
    let (status, body) = answer(large).await;
    assert_eq!((status, &body["code"]), (StatusCode::PAYLOAD_TOO_LARGE, &json!("limit_exceeded")));
    let (_, escape) = answer(studio.upload("source=default", &[("../a/SKILL.md", b"x")])).await;
    assert_eq!(escape["skills"], json!([]));
    assert!(escape["findings"][0]["message"].as_str().unwrap().contains("leaves the skill"));
}
