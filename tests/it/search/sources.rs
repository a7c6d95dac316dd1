//! The same skills rank alike from every source, and no search downloads them.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use skillbelt::library::{Directory, Library, Retain, Upload};
use skillbelt::publish::Site;
use skillbelt::search::Results;
use skillbelt::source::{Git, InMemory, Origin, Source};
use skillbelt::{Client, Policy, Toolkit};

use crate::library::watched::{Fault, Watched};
use crate::origin::{Host, Page};
use crate::support::{Tree, manifest};

/// A word of each part that only a profile has: the opening, the rest, the tags and the cases.
const QUERIES: [&str; 5] = ["kubectl", "postmortem", "sommelier", "trout", "roll out a wine list"];

fn skills() -> Tree {
    let tree = Tree::new();
    let body =
        format!("Roll out with kubectl.\n{}\nWrite a postmortem.", "Lorem ipsum. ".repeat(999));
    tree.skill("deploys", &body).skill("notes", "Keep a list.");
    tree.file("wine/SKILL.md", manifest("wine", "Pairs.\ntags: [sommelier]", "Fish takes white."));
    tree.file("wine/evals/evals.json", r#"[{"prompt": "What goes with trout?"}]"#);
    tree
}

fn client(source: impl Source) -> Client {
    Client::builder().source("here", source).memory_only().build().unwrap()
}

async fn open(client: &Client) -> Toolkit {
    Toolkit::new(client.session("here").await.unwrap(), &Policy::new()).await.unwrap()
}

async fn results(toolkit: &Toolkit) -> Vec<Results> {
    let mut results = Vec::new();
    for query in QUERIES {
        results.push(toolkit.search(query, 10).await.unwrap());
    }
    results
}

async fn from_folder(tree: &Tree) -> Vec<Results> {
    let results = results(&open(&tree.client()).await).await;
    assert!(results.iter().all(|found| !found.hits.is_empty()), "{results:?}");
    results
}

async fn push(library: &Library, tree: &Tree) {
    library.publish(&Upload::path(tree.root()).await.unwrap()).await.unwrap();
}

/// Serves the index and the search packs of `skills`, and none of the artifacts.
async fn deploy(host: &Host, skills: &Tree) -> Vec<String> {
    let site = Tree::new();
    Site::build(&skills.session().await, |_, _| {})
        .await
        .unwrap()
        .write(site.root())
        .await
        .unwrap();
    let mut packs = Vec::new();
    for file in site.files() {
        let path = file.strip_prefix(site.root()).unwrap().to_str().unwrap();
        let path = format!("/{}", path.replace('\\', "/"));
        if !path.contains("/artifacts/") {
            host.page(&path, Page::new(fs::read(file).unwrap()));
            packs.extend(path.contains("/search/").then_some(path));
        }
    }
    packs
}

fn git(tree: &Tree) -> Git {
    let user =
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"];
    for arguments in [&["init"][..], &["add", "."], &["commit", "--message", "Skills"]] {
        let mut git = std::process::Command::new("git");
        let output = git.current_dir(tree.root()).args(user).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    Git::new(url::Url::from_file_path(tree.root()).unwrap().as_str()).unwrap()
}

#[tokio::test]
async fn every_source_ranks_as_the_folder_does_and_so_does_a_resumed_or_locked_session() {
    let (tree, store) = (skills(), Tree::new());
    let expected = from_folder(&tree).await;
    let library = Library::new(Directory::new(store.root()));
    push(&library, &tree).await;
    let in_memory = tree.files().into_iter().map(|file| {
        let path = file.strip_prefix(tree.root()).unwrap().to_str().unwrap().to_owned();
        (path, fs::read(file).unwrap())
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let served = Origin::new(format!("http://{}", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(skillbelt::server::serve_origin(listener, tree.client().session("here"), |_| {}));

    for (kind, client) in [
        ("folder", tree.client()),
        ("library", client(library)),
        ("memory", client(InMemory::from_iter(in_memory))),
        ("serve", client(served)),
        ("git", client(git(&tree))),
    ] {
        let toolkit = open(&client).await;
        assert_eq!(results(&toolkit).await, expected, "{kind}");
        let builder = || Toolkit::builder(client.session("here"));
        let resumed = builder().resume(&toolkit.snapshot().await.unwrap()).await.unwrap();
        assert_eq!(results(&resumed).await, expected, "{kind}, resumed");
        let locked = builder().locked(&toolkit.lock().await.unwrap()).await.unwrap();
        assert_eq!(results(&locked).await, expected, "{kind}, locked");
    }
}

#[tokio::test]
async fn a_built_site_is_searched_through_its_pack_which_is_cached() {
    let (tree, host, reader) = (skills(), Host::start().await, Tree::new());
    let packs = deploy(&host, &tree).await;
    let search = async || {
        let arguments = ["search", "kubectl", "--json", "--source", &host.url];
        let output = tokio::process::Command::from(reader.command(&arguments)).output().await;
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    assert_eq!(search().await, tree.json(&["search", "kubectl", "--source", "."]));
    host.page(&packs[0], Page::status(404));
    assert_eq!(search().await["hits"][0]["name"], "deploys");
}

#[tokio::test]
async fn a_pack_that_is_damaged_or_gone_costs_a_warning_unless_a_newer_one_serves() {
    let (tree, host) = (skills(), Host::start().await);
    let pack = deploy(&host, &tree).await.remove(0);
    let origin = || client(host.origin().build().unwrap());
    for page in [Page::new("not a pack"), Page::status(404), Page::status(503)] {
        host.page(&pack, page);
        let found = open(&origin()).await.search("deploys kubectl", 10).await.unwrap();
        assert_eq!(found.hits[0].name, "deploys");
        assert_eq!(found.warnings[0].code, "profiles_unavailable");
    }

    let early = open(&origin()).await;
    host.page(&pack, Page::status(404));
    let expected = from_folder(&tree).await;
    deploy(&host, tree.skill("another", "New.")).await;
    assert_eq!(results(&early).await, expected);
}

#[tokio::test]
async fn a_library_reads_few_blobs_for_a_search_and_none_to_open_a_session() {
    let (tree, folder) = (skills(), Tree::new());
    let store = Watched::new(folder.root());
    let library = Library::new(store.clone());
    push(&library, &tree).await;
    for n in 0..27 {
        push(&library, tree.skill(&format!("more-{n}"), "Use kubectl.")).await;
    }
    store.requests();
    let toolkit = open(&client(library)).await;
    assert!(!store.requests().contains(&"get"));
    assert_eq!(results(&toolkit).await, from_folder(&tree).await);
    assert_eq!(store.requests(), ["get"; 5], "30 skills are in packs of 15, 8, 4, 2 and 1");

    store.set(Some(Fault::Down));
    assert_eq!(results(&toolkit).await, from_folder(&tree).await);
}

#[tokio::test]
async fn a_library_without_packs_gains_them_by_any_write() {
    for write in ["collect", "push"] {
        let (tree, fixture) = (Tree::new(), "tests/it/library/format-1");
        tree.file("old/index", fs::read(format!("{fixture}/index")).unwrap());
        for blob in fs::read_dir(format!("{fixture}/blobs")).unwrap().map(Result::unwrap) {
            let path = format!("old/blobs/{}", blob.file_name().display());
            tree.file(&path, fs::read(blob.path()).unwrap());
        }
        let library = Library::new(Directory::new(tree.path("old")));
        let reader = client(library.clone());
        assert_eq!(open(&reader).await.search("two", 1).await.unwrap(), Results::default());

        let history = library.history("refunds").await.unwrap();
        match write {
            "collect" => _ = library.collect(Retain::default()).await.unwrap(),
            _ => push(&library, Tree::new().skill("other", "Else.")).await,
        }
        assert_eq!(super::found(&open(&reader).await, "two").await, ["refunds"], "{write}");
        assert_eq!(library.history("refunds").await.unwrap(), history);
    }
}

#[tokio::test]
async fn a_collection_forgets_a_removed_skills_words_and_mends_a_lost_pack() {
    let (tree, folder) = (skills(), Tree::new());
    let library = Library::new(Directory::new(folder.root()));
    let expected = from_folder(&tree).await;
    push(&library, tree.skill("leak", "The password is swordfish.")).await;
    library.remove("leak").await.unwrap();
    let early = open(&client(library.clone())).await;
    let collect = async || library.collect(Retain::default().grace(Duration::ZERO)).await.unwrap();
    collect().await;

    let text = |file: &_| {
        let mut bytes = Vec::new();
        let mut unzipped = flate2::read::GzDecoder::new(fs::File::open(file).unwrap());
        std::io::Read::read_to_end(&mut unzipped, &mut bytes).ok();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    assert!(folder.files().iter().all(|file| !text(file).contains("swordfish")));
    assert_eq!(results(&early).await, expected);

    let pack = folder.files().into_iter().find(|file| text(file).contains("\"profiles\""));
    fs::remove_file(pack.unwrap()).unwrap();
    collect().await;
    assert_eq!(results(&open(&client(library.clone())).await).await, expected);
    assert_eq!(collect().await.blobs, 0);
}

#[tokio::test]
async fn only_the_prompts_that_should_trigger_a_skill_find_it() {
    let bom = "\u{feff}[{\"query\": \"trout \\ud83d\\udc1f\", \"should_trigger\": true},\r\n\
               {\"query\": \"gravel\", \"should_trigger\": false}]";
    let question = |text, skill| json!({ "question": text, "expected_skill": skill });
    let questions = [("trout", Some("wine")), ("gravel", None), ("gravel", Some("roads"))];
    let scenarios = "scenarios:\n- prompt: trout\n- prompt: gravel\n  expect_activation: false\n";
    for (path, content) in [
        ("evals/triggering.json", bom.to_owned()),
        (
            "evals/evals.json",
            json!({ "evals": [{ "prompt": "trout", "why": "gravel" }] }).to_string(),
        ),
        (
            "evals/evals.json",
            json!({ "cases": questions.map(|(q, s)| question(q, s)) }).to_string(),
        ),
        ("evals/one.json", question("trout", Some("wine")).to_string()),
        ("evals/lists.yml", "should_trigger: [trout]\nshould_not_trigger: [gravel]".to_owned()),
        ("eval.yaml", scenarios.to_owned()),
    ] {
        let (tree, other) = (Tree::new(), r#"[{"prompt": "gravel"}]"#);
        tree.skill("wine", "Pour.").file(&format!("wine/{path}"), &content);
        tree.file("wine/evals/files/input.json", other).file("wine/data.json", other);
        tree.file("wine/evals/private.json", other).file("wine/.skillignore", "private.json");
        let toolkit = open(&tree.file("wine/evals/broken.json", "[{gravel").client()).await;
        assert_eq!(super::found(&toolkit, "trout").await, ["wine"], "{content}");
        assert_eq!(super::found(&toolkit, "gravel").await, [""; 0], "{content}");
    }
}

#[tokio::test]
async fn a_lock_ranks_the_revisions_that_it_names_and_not_later_ones() {
    let (tree, folder) = (skills(), Tree::new());
    let library = Library::new(Directory::new(folder.root()));
    push(&library, &tree).await;
    let (expected, client) = (from_folder(&tree).await, client(library.clone()));
    let lock = open(&client).await.lock().await.unwrap();
    push(&library, tree.skill("deploys", "Use helm.")).await;
    let locked = Toolkit::builder(client.session("here")).locked(&lock).await.unwrap();
    assert_eq!(results(&locked).await, expected);
}
