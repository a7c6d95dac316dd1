//! What a client, or a busy author, can make the servers hold.

use std::io::Read;
use std::net::TcpStream;
use std::time::Duration;

use super::http::Server;
use super::*;

const MIB: usize = 1 << 20;

/// Bytes that don't compress.
fn noise(mut state: u64, length: usize) -> Vec<u8> {
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..length).map(next).collect()
}

#[cfg(target_os = "linux")]
fn peak_mib(server: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.child.id()));
    let status = status.unwrap();
    let mut words = status.split_once("VmHWM:").unwrap().1.split_whitespace();
    words.next().unwrap().parse::<usize>().unwrap() / 1024
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn skills_that_were_handed_out_stay_within_the_memory_setting() {
    let tree = Tree::new();
    tree.skill("skills/guide", "Hi.")
        .file("skillbelt.yaml", "skills_cache: { memory: 16MiB, memory_only: true }");
    let server = Server::start(&tree, "", &[]);
    let before = peak_mib(&server);
    for name in (0..100).map(|number| format!("skill-{number}")) {
        tree.skill(&format!("skills/{name}"), "Hi.")
            .file(&format!("skills/{name}/data.bin"), vec![0; 2 * MIB]);
        let call = json!({ "name": LOAD, "arguments": { "name": name } });
        outcome(&server.ask("tools/call", call).await).unwrap();
        std::fs::remove_dir_all(tree.path(&format!("skills/{name}"))).unwrap();
    }
    assert!(peak_mib(&server) - before < 100);
}

#[tokio::test]
async fn large_reads_wait_for_stalled_readers_and_nothing_else_does() {
    let tree = Tree::new();
    tree.skill("skills/guide", "Hi.").file("skills/guide/data.bin", vec![0; 30 * MIB]);
    let server = Server::start(&tree, "", &[]);
    let read = || server.post("resources/read", json!({ "uri": "skill://guide/data.bin" })).send();

    let stalled = read().await.unwrap();
    let mut second = Box::pin(read());
    assert!(tokio::time::timeout(Duration::from_secs(8), &mut second).await.is_err());
    assert!(server.ask("tools/list", json!({})).await["result"].is_object());
    drop(stalled);
    assert!(second.await.unwrap().bytes().await.unwrap().len() > 40 * MIB);
}

#[tokio::test]
async fn serve_keeps_replaced_artifacts_up_to_a_size() {
    let tree = Tree::new();
    tree.skill("skills/guide", "Hi.");
    let (_server, url) = tree.serve().await;
    let client = super::http::client();
    let get = |path: &str| client.get(format!("{url}/.well-known/agent-skills/{path}")).send();
    let mut artifacts = Vec::new();
    for seed in 0..3 {
        tree.file("skills/guide/data.bin", noise(seed, 33 * MIB));
        let index = get("index.json").await.unwrap().bytes().await.unwrap();
        let index: Value = serde_json::from_slice(&index).unwrap();
        artifacts.push(index["skills"][0]["url"].as_str().unwrap().to_owned());
    }
    for (artifact, status) in artifacts.iter().zip([404, 200, 200]) {
        assert_eq!(get(artifact).await.unwrap().status(), status);
    }
}

#[test]
#[ignore = "waits for 30 seconds"]
fn every_server_closes_a_silent_connection() {
    let tree = Tree::new();
    tree.skill("skills/guide", "Hi.");
    let connect = |command| {
        let mut server = Process::start(&mut tree.command(&[command, "--port", "0", "--json"]));
        let url = url::Url::parse(server.receive()["url"].as_str().unwrap()).unwrap();
        (TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap(), server)
    };
    for (mut silent, _server) in ["serve", "mcp", "studio"].map(connect) {
        silent.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        silent.read_to_end(&mut Vec::new()).unwrap();
    }
}
