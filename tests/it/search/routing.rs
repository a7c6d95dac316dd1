//! Scoring against a labelled set, for the tests here and for the benchmark.
//!
//! A set is a folder with `skills.jsonl` (name, description, body) and `queries.jsonl` (query,
//! and the names that are relevant to it).

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use skillbelt::search::OpenAiEmbedder;
use skillbelt::source::Folder;
use skillbelt::{Client, Delivery, Policy, Toolkit};
use tempfile::TempDir;

use super::shelf::{Shelf, skill_md};

pub struct Set {
    pub skills: Vec<Skill>,
    pub queries: Vec<Labelled>,
    pub folder: TempDir,
}

#[derive(Clone, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
}

#[derive(Clone, Deserialize)]
pub struct Labelled {
    pub query: String,
    pub relevant: Vec<String>,
}

/// How the tasks of a set were served.
#[derive(Debug, Default)]
pub struct Served {
    /// The tasks with a right skill in the prompt, and with one there whole.
    pub listed: usize,
    pub inline: usize,
    /// Over all tasks: the tokens of right and of wrong skills that were there whole.
    pub right_tokens: usize,
    pub wrong_tokens: usize,
}

pub fn lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    let text = fs::read_to_string(file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Set {
    /// `root` holds the set, or a folder `routing` that does.
    pub fn load(root: &str, name: &str) -> Self {
        let mut places = [Path::new(root).join("routing").join(name)].into_iter();
        let place = places.find(|p| p.exists()).unwrap_or_else(|| Path::new(root).join(name));
        Self::new(lines(&place.join("skills.jsonl")), lines(&place.join("queries.jsonl")))
    }

    pub fn new(skills: Vec<Skill>, queries: Vec<Labelled>) -> Self {
        let folder = TempDir::new().unwrap();
        for Skill { name, description, body } in &skills {
            let path = folder.path().join(name);
            fs::create_dir(&path).unwrap();
            fs::write(path.join("SKILL.md"), skill_md(name, description, body)).unwrap();
        }
        Self { skills, queries, folder }
    }

    /// As a folder, whose bodies are at hand, and with the embeddings endpoint at `url`.
    pub fn client(&self, url: Option<&str>) -> Client {
        let builder = Client::builder().source("shelf", Folder::new(self.folder.path()));
        let embedder = url.map(|url| OpenAiEmbedder::new(url, "all-MiniLM-L6-v2").unwrap());
        embedder.into_iter().fold(builder.memory_only(), |b, e| b.embedder(e)).build().unwrap()
    }

    /// As an origin that we didn't build, which lists only names and descriptions.
    pub fn shelf(&self) -> Shelf {
        let add = |shelf: Shelf, s: &Skill| shelf.with(&s.name, &s.description, &s.body);
        self.skills.iter().fold(Shelf::default(), add)
    }

    /// Hit@1 and recall@10, in percent.
    pub async fn ranked(&self, client: &Client) -> (f64, f64) {
        let toolkit = super::shelf::toolkit(client, &Policy::new()).await.unwrap();
        assert_eq!(toolkit.skills().count(), self.skills.len());
        let (mut hits, mut recall) = (0.0, 0.0);
        for Labelled { query, relevant } in &self.queries {
            let found = toolkit.search(query, 10).await.unwrap();
            assert_eq!(found.warnings, []);
            let right: Vec<_> = found.hits.iter().map(|hit| relevant.contains(&hit.name)).collect();
            hits += f64::from(right.first() == Some(&true));
            recall += right.iter().filter(|right| **right).count() as f64 / relevant.len() as f64;
        }
        let percent = 100.0 / self.queries.len() as f64;
        (hits * percent, recall * percent)
    }

    /// With `by_task` off, every task gets the listing in name order.
    pub async fn served(&self, base: &Toolkit, by_task: bool) -> Served {
        let mut served = Served::default();
        for Labelled { query, relevant } in &self.queries {
            let toolkit = base.for_task(if by_task { query } else { "" }).await.unwrap();
            let plan = toolkit.plan().await.unwrap();
            assert!(plan.limit.is_none_or(|limit| plan.tokens <= limit));
            let (right, wrong): (Vec<_>, Vec<_>) =
                plan.skills.iter().partition(|skill| relevant.contains(&skill.name));
            let inline = |skills: &[&skillbelt::Decision]| -> usize {
                skills.iter().filter(|s| s.delivery == Delivery::Eager).map(|s| s.tokens).sum()
            };
            served.listed += usize::from(right.iter().any(|skill| skill.tokens > 0));
            served.inline += usize::from(inline(&right) > 0);
            served.right_tokens += inline(&right);
            served.wrong_tokens += inline(&wrong);
        }
        served
    }
}
