//! A static origin on loopback, on a thread of its own, whose catalog stays fresh for an hour.

use axum::routing::get;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use skillbelt::Digest;

use super::inputs::Input;

/// Lists `skill` and `others`, of which only the first can be downloaded. Gives its URL.
pub fn serve(skill: &Input, others: impl IntoIterator<Item = Input>) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, archive) = (format!("http://{}", listener.local_addr().unwrap()), skill.archive());
    let entry = |skill: &Input, digest: Digest| {
        json!({
            "name": skill.name, "description": skill.description, "type": "archive",
            "url": format!("{url}/artifacts/{}.tar.gz", digest.to_hex()), "digest": digest,
        })
    };
    let digest = Digest::of(&archive);
    let others = others.into_iter().map(|other| entry(&other, Digest::of(&other.name)));
    let skills: Value = std::iter::once(entry(skill, digest)).chain(others).collect();
    let schema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
    let index = bytes::Bytes::from(json!({ "$schema": schema, "skills": skills }).to_string());

    let headers = [("cache-control", "max-age=3600"), ("content-type", "application/json")];
    let router = axum::Router::new()
        .route("/.well-known/agent-skills/index.json", get((headers, index)))
        .route(&format!("/artifacts/{}.tar.gz", digest.to_hex()), get(archive));
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), router).await
        })
    });
    url
}
