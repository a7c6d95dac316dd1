//! Other people's software: the Remote Skills Python SDK as a client, and nginx as a server.

use std::time::Duration;

use serde_json::{Value, json};
use skillbelt::cache::{Disk, WithRemoteSkills};
use skillbelt::source::Origin;
use tokio::process::Command;

use super::{Host, archive, client, task};
use crate::support::{Tree, manifest, required, versioned};

/// What the SDK gets for `name`, with its cache in `sdk`.
async fn sdk(tree: &Tree, url: &str, name: &str, range: &str) -> Value {
    let mut python = Command::new(required("SKILLBELT_TEST_PYTHON"));
    python.args(["-c", include_str!("sdk.py"), url, name, range]).arg(tree.path("sdk"));
    let output = python.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_sdk_activates_from_serve() {
    let tree = Tree::new();
    let deep = format!("references/{}/guide.md", "folder/".repeat(20).trim_end_matches('/'));
    tree.skill("skills/plain", "Plain.").skill("skills/howdy", "Howdy.");
    tree.file(&format!("skills/howdy/{deep}"), "Guide.");
    let (_server, url) = tree.serve().await;
    assert_eq!(sdk(&tree, &url, "plain", "").await["instructions"], "Plain.");
    assert_eq!(sdk(&tree, &url, "howdy", "").await["files"], json!({ deep: "Guide." }));
}

#[tokio::test]
#[ignore = "needs the Python SDK and nginx"]
async fn both_clients_select_releases_from_a_build_that_nginx_serves() {
    let tree = Tree::new();
    for (version, prior) in [("1.4.2", &[][..]), ("2.0.0", &["--prior", "site"])] {
        tree.file("skills/howdy/SKILL.md", versioned("howdy", version, version));
        tree.file("skills/howdy/guide.md", version);
        tree.json(&[&["build", "--out", "site"], prior].concat());
    }
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let paths =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|k| format!("{k}_temp_path t;"));
    let config = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log log; {}
         gzip on; gzip_types *; server {{ listen {address}; root site; }} }}",
        paths.concat()
    );
    tree.file("nginx.conf", config);
    let mut nginx = Command::new("nginx");
    nginx.arg("-p").arg(tree.root()).args(["-c", "nginx.conf", "-e", "stderr"]);
    let mut nginx = nginx.kill_on_drop(true).spawn().unwrap();
    while tokio::net::TcpStream::connect(address).await.is_err() {
        assert!(nginx.try_wait().unwrap().is_none(), "nginx didn't start");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }

    let url = format!("http://{address}");
    let ours = client(Origin::new(&url).unwrap()).build().unwrap();
    for (range, version) in [("^1.4.0", "1.4.2"), ("*", "2.0.0")] {
        assert_eq!(sdk(&tree, &url, "howdy", range).await["instructions"], version);
        assert_eq!(task(&ours, &format!("howdy@{range}")).await.unwrap(), version);
    }
    assert_eq!(tree.json(&["verify", &url])["releases"], 2);
    assert!(std::fs::read_to_string(tree.path("log")).unwrap().contains("\" 304 "));
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn each_side_reuses_what_the_other_cached() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.publish("theirs", "Theirs.");
    host.publish("ours", "Ours.");
    host.list(host.upload("plain", manifest("plain", "About plain.", "Plain.")));
    // The SDK would refuse this one, and everything else with it if it found it in its cache.
    let odd = manifest("odd", "About odd.", "Odd.");
    host.list(host.upload("odd", archive(&[("SKILL.md", odd.as_bytes()), ("what?.md", b"")])));
    let downloads = || host.traffic().iter().filter(|line| line.starts_with("artifact")).count();
    let shared = WithRemoteSkills::new(Disk::new(tree.path("own")), tree.path("sdk"));
    let client = host.builder().cache(shared).build().unwrap();

    sdk(&tree, &host.url, "theirs", "").await;
    assert_eq!(downloads(), 1);
    assert_eq!(task(&client, "theirs").await.unwrap(), "Theirs.");
    assert_eq!(downloads(), 0);

    for name in ["ours", "plain", "odd"] {
        task(&client, name).await.unwrap();
    }
    assert_eq!(downloads(), 3);
    assert_eq!(sdk(&tree, &host.url, "ours", "").await["files"], json!({ "guide.md": "Ours." }));
    assert_eq!(sdk(&tree, &host.url, "plain", "").await["instructions"], "Plain.");
    assert_eq!(downloads(), 0);
}
