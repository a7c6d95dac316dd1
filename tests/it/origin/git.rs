//! Skills in git repositories, through the real `git`.

use std::time::Duration;

use skillbelt::cache::Disk;
use skillbelt::source::Git;
use skillbelt::testing::check_source;
use skillbelt::{Client, ErrorCode};

use super::{Host, client, code, names, open, task};
use crate::support::Tree;

struct Repository(Tree);

impl Repository {
    fn new() -> Self {
        let repository = Self(Tree::new());
        repository.git(&["init", "--initial-branch=main"]);
        repository
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.0.git(arguments)
    }

    /// Gives the commit.
    fn commit(&self, folder: &str, body: &str) -> String {
        self.0.skill(folder, body).file(&format!("{folder}/guide.md"), body);
        self.git(&["add", "."]);
        self.git(&["commit", "--message", body]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn source(&self, fragment: &str) -> Git {
        Git::new(&format!("{}{fragment}", url::Url::from_file_path(self.0.root()).unwrap()))
            .unwrap()
    }

    fn client(&self, fragment: &str) -> Client {
        client(self.source(fragment)).build().unwrap()
    }
}

#[tokio::test]
async fn a_repository_is_a_conforming_source() {
    let repository = Repository::new();
    repository.commit("skills/howdy", "One.");
    check_source(repository.source("")).await;
}

#[tokio::test]
async fn a_branch_tag_commit_or_folder_can_be_named() {
    let repository = Repository::new();
    let first = repository.commit("skills/howdy", "One.");
    repository.git(&["tag", "--annotate", "--message=v1", "skills@1"]);
    repository.git(&["branch", "stable"]);
    repository.commit("skills/howdy", "Two.");
    repository.commit("drafts/other", "Draft.");
    let refs =
        [("", "Two."), ("#skills@1", "One."), ("#stable", "One."), (&format!("#{first}"), "One.")];
    for (fragment, body) in refs {
        assert_eq!(task(&repository.client(fragment), "howdy").await.unwrap(), body, "{fragment}");
    }
    assert_eq!(names(&open(&repository.client("#main:skills")).await), ["howdy"]);
    for fragment in ["#nowhere", "#main:nowhere"] {
        let opened = repository.client(fragment).session("team").await;
        assert_eq!(code(opened), ErrorCode::ConfigurationInvalid);
    }
}

#[tokio::test]
async fn a_session_stays_on_its_commit() {
    let repository = Repository::new();
    repository.commit("howdy", "One.");
    let client = repository.client("");
    let early = open(&client).await;
    repository.commit("howdy", "Two.");
    assert_eq!(task(&client, "howdy").await.unwrap(), "Two.");
    assert_eq!(early.activate("howdy").await.unwrap().read("guide.md"), Ok("One."));
}

#[tokio::test]
async fn within_max_age_a_new_process_needs_only_the_cache() {
    let (repository, disk) = (Repository::new(), Tree::new());
    repository.commit("howdy", "One.");
    let process = || {
        let source = repository.source("").max_age(Duration::from_secs(600));
        client(source).cache(Disk::new(disk.root())).build().unwrap()
    };
    open(&process()).await;
    repository.commit("howdy", "Two.");
    assert_eq!(task(&process(), "howdy").await.unwrap(), "One.");
    process().refresh("team").await.unwrap();
    std::fs::remove_dir_all(repository.0.path(".git")).unwrap();
    assert_eq!(task(&process(), "howdy").await.unwrap(), "Two.");
}

#[tokio::test]
async fn a_servers_refusal_is_told_from_an_outage_without_showing_the_password() {
    let host = Host::start().await;
    let url = format!("{}/skills.git", host.url.replace("://", "://user:m4rked@"));
    let client = client(Git::new(&url).unwrap()).build().unwrap();
    let answers = [
        (401, ErrorCode::AuthenticationFailed),
        (403, ErrorCode::AuthorizationDenied),
        (503, ErrorCode::OriginUnavailable),
    ];
    for (status, expected) in answers {
        host.fail(Some(status));
        let error = client.session("team").await.unwrap_err();
        assert_eq!(error.code(), expected, "{error}");
        assert!(!format!("{error} {client:?}").contains("m4rked"), "{error}");
    }
}

#[tokio::test]
async fn a_silent_server_times_out_and_is_left_alone() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = Git::new(&format!("http://{}/skills.git", listener.local_addr().unwrap()));
    let client = client(source.unwrap().timeout(Duration::from_secs(2))).build().unwrap();
    assert_eq!(code(client.session("team").await), ErrorCode::RequestTimeout);
    let (mut stream, _) = listener.accept().await.unwrap();
    let mut sink = tokio::io::sink();
    let closed =
        tokio::time::timeout(Duration::from_secs(60), tokio::io::copy(&mut stream, &mut sink));
    assert!(closed.await.is_ok());
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_cannot_reach_this_machines_files() {
    let (repository, machine) = (Repository::new(), Tree::new());
    machine.skill("private", "Not theirs to read.");
    std::os::unix::fs::symlink(machine.path("private"), repository.0.path("private")).unwrap();
    repository.commit("howdy", "One.");
    std::os::unix::fs::symlink("../NOTES.md", repository.0.path("howdy/notes.md")).unwrap();
    repository.0.file("NOTES.md", "Outside the skill.");
    repository.commit("howdy", "Two.");
    let session = open(&repository.client("")).await;
    assert_eq!(names(&session), ["howdy"]);
    assert_eq!(Vec::from_iter(session.warnings().map(|warning| &warning.code)), ["link_dangling"]);
    let shared = session.activate("howdy").await.unwrap();
    assert_eq!(shared.read("notes.md").unwrap(), "Outside the skill.");
}

#[test]
fn a_repository_fetched_in_clear_or_a_ref_that_is_an_option_is_refused() {
    assert_eq!(code(Git::new("http://git.invalid/skills")), ErrorCode::PolicyDenied);
    let option = Git::new("https://git.invalid/skills#--upload-pack=x");
    assert_eq!(code(option), ErrorCode::ConfigurationInvalid);
}
