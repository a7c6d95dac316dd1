//! Sources, caches and embedders that the host brings.

use std::error::Error as _;
use std::sync::Arc;

use skillbelt::cache::{Cache, Disk};
use skillbelt::search::Embedder;
use skillbelt::source::InMemory;
use skillbelt::testing::{check_scoped_source, check_source};
use skillbelt::{Digest, Entry, Policy, Skills, Toolkit};

use super::*;
use crate::origin::{self, Host};
use crate::support::manifest;

/// Rows of tenant and skill, each in its first version.
struct Table;

const ROWS: [(&str, &str); 3] = [("acme", "refund"), ("acme", "tone"), ("globex", "pricing")];

#[async_trait]
impl Source for Table {
    fn location(&self) -> String {
        "the skills table".into()
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let rows = ROWS.iter().filter(|(tenant, _)| query.scope.is_none_or(|it| it == *tenant));
        let entries = rows.map(|(tenant, name)| {
            Entry::new(
                name.parse().unwrap(),
                "A row.",
                Release::new(format!("{tenant} {name}"), None),
            )
        });
        Ok(Listing::new("1", entries.collect(), Vec::new()))
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        let (_, name) = release.location.split_once(' ').unwrap();
        let text = manifest(name, "A row.", &release.location);
        if text.len() as u64 > limits.artifact_bytes {
            return Err(Error::new(ErrorCode::LimitExceeded, "too large"));
        }
        Ok(Artifact::new(text))
    }

    async fn fingerprint(&self, _: &Release, _: &Limits) -> Option<Digest> {
        Some(Digest::of("version 1"))
    }
}

#[tokio::test]
async fn equal_fingerprints_never_mix_skills_or_tenants() {
    let client = origin::client(Table).build().unwrap();
    for (tenant, name) in ROWS {
        let session = client.session("team").scope(tenant).await.unwrap();
        assert_eq!(text(&session, name).await.unwrap(), format!("{tenant} {name}"));
    }
    check_source(Table).await;
    check_scoped_source(Table, &["acme", "globex"]).await;
}

#[tokio::test]
async fn skills_in_memory_are_those_of_the_same_folder() {
    let files = [
        ("a/refund/SKILL.md", manifest("refund", "Returns.", "Mind the chargeback window.")),
        ("a/refund/references/rates.csv", "1,2".into()),
        ("a/refund/.env", "SECRET=1".into()),
        ("tone/skill.md", manifest("tone", "Manners.", "Be kind.")),
    ];
    let tree = Tree::new();
    for (path, content) in &files {
        tree.file(path, content);
    }
    let source = InMemory::from_iter(files);
    check_source(source.clone()).await;

    let memory = origin::open(&origin::client(source).build().unwrap()).await;
    let mut answers = Vec::new();
    for session in [memory, tree.session().await] {
        let refund = session.activate("refund").await.unwrap().digest();
        let tone = session.activate("tone").await.unwrap().digest();
        let toolkit = Toolkit::new(session, &Policy::new()).await.unwrap();
        let found = toolkit.search("chargeback", 5).await.unwrap();
        assert_eq!(found.hits[0].name, "refund");
        answers.push((refund, tone, found, toolkit.system_prompt().to_owned()));
    }
    assert_eq!(answers[0], answers[1]);
}

#[tokio::test]
async fn a_skill_in_code_keeps_its_text_and_mistakes_are_reported() {
    let description = "Use when: \"quoted\", #1 or --- appears.";
    let source = InMemory::new()
        .skill("odd", description, "---\nname: other\n---")
        .file("broken/SKILL.md", "")
        .file("od/notes.md", "Meant for `odd`.");
    let session = origin::open(&origin::client(source).build().unwrap()).await;
    let skill = session.activate("odd").await.unwrap();
    assert_eq!((skill.description(), skill.instructions()), (description, "---\nname: other\n---"));
    let files: Vec<_> = session.warnings().filter_map(|warning| warning.file.as_deref()).collect();
    assert_eq!(files, ["od/notes.md", "broken/SKILL.md"]);

    let escaping = origin::client(InMemory::new().file("../SKILL.md", "")).build().unwrap();
    assert_eq!(code(escaping.session("team").await), ErrorCode::PathInvalid);
}

#[derive(Default)]
struct Counting(AtomicUsize);

#[async_trait]
impl Embedder for Counting {
    fn identity(&self) -> &str {
        "counting"
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.0.fetch_add(texts.len(), SeqCst);
        Ok(vec![vec![1.0]; texts.len()])
    }
}

#[tokio::test]
async fn the_builder_takes_a_configs_text_a_cache_and_an_embedder() {
    let (tree, host) = (Tree::new(), Host::start().await);
    host.publish("refund", "Ours.");
    let config = format!(
        "\u{feff}sources: {{ default: {{ url: '{}', headers: {{ key: marked-secret }} }} }}
skills_cache: {{ memory_only: true }}
agents: {{ bot: {{ skills: true }} }}",
        host.url
    );
    let (cache, embedder) = (Arc::new(Disk::new(tree.root())), Arc::new(Counting::default()));
    let builder =
        Skills::builder().config_str(config).cache(cache.clone()).embedder(embedder.clone());
    assert!(!format!("{builder:?}").contains("marked-secret"));

    let toolkit = builder.build().await.unwrap().toolkit("bot").await.unwrap();
    toolkit.activate("refund").await.unwrap();
    toolkit.search("money back", 1).await.unwrap();
    assert_eq!(cache.usage().await.unwrap().artifacts, 1);
    assert!(embedder.0.load(SeqCst) >= 2);

    let mistake = Skills::from_config_str("\nskills_cache: { dri: x }").await.unwrap_err();
    assert!(mistake.to_string().starts_with("config:2: skills_cache.dri"), "{mistake}");
}

#[tokio::test]
async fn an_error_keeps_its_cause() {
    let tree = Tree::new();
    let skill = tree.skill("a", "").session().await.activate("a").await.unwrap();
    let error = skill.export(tree.path("a/SKILL.md/below")).await.unwrap_err();
    assert!(error.clone().source().unwrap().is::<std::io::Error>(), "{error:?}");

    let plain = Error::new(ErrorCode::Io, "no");
    assert_eq!(plain.clone().with_source(std::fmt::Error), plain);
}
