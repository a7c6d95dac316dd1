//! Scoring against teams' catalogs and their authors' own test prompts, for the tests here and for
//! the benchmark.
//!
//! A catalog is a folder with `skills.jsonl` and `cases.jsonl` (query, skill, and whether it fires).

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use skillbelt::library::{Directory, Library, Upload};
use skillbelt::source::{Origin, Source};
use skillbelt::{Client, Policy, Toolkit};
use tempfile::TempDir;

use super::routing::{Labelled, Set, lines};
use super::shelf::toolkit;

pub const NAMES: [&str; 4] = [
    "NVIDIA+skills",
    "coreyhaines31+marketingskills",
    "dotnet+skills",
    "aws-samples+sample-apex-skills",
];

pub struct Catalog {
    /// Its queries are the cases that fire.
    pub set: Set,
    /// The other cases, each with the skill that it must not get.
    near_misses: Vec<Labelled>,
}

#[derive(Deserialize)]
struct Case {
    query: String,
    skill: String,
    fires: bool,
}

/// In percent, of the cases that fire unless said otherwise.
#[derive(Debug)]
pub struct Figures {
    pub first: f64,
    /// With a budget of 1,500, the right skill's entry is in view after a turn on another topic.
    pub in_view: f64,
    /// Under `eager: auto`, the note has the right body, or another.
    pub right: f64,
    pub wrong: f64,
    /// Of unrelated messages, those that get a body.
    pub unrelated: f64,
    /// Of the cases that don't fire, if there are any, those that get their skill's body.
    pub near_misses: Option<f64>,
    /// With default settings, the mean tokens of the prompt, the tools and the first note.
    pub tokens: f64,
    /// The first hit's confidence and whether it is right, for the cases and as many unrelated
    /// messages.
    pub forecasts: Vec<(f32, bool)>,
}

impl Catalog {
    /// `root` holds the catalog, or a folder `catalogs` that does.
    pub fn load(root: &str, name: &str) -> Self {
        let mut places = [Path::new(root).join("catalogs").join(name)].into_iter();
        let place = places.find(|p| p.exists()).unwrap_or_else(|| Path::new(root).join(name));
        let (mut firing, mut near_misses) = (Vec::new(), Vec::new());
        for Case { query, skill, fires } in lines(&place.join("cases.jsonl")) {
            let cases = if fires { &mut firing } else { &mut near_misses };
            cases.push(Labelled { query, relevant: vec![skill] });
        }
        Self { set: Set::new(lines(&place.join("skills.jsonl")), firing), near_misses }
    }

    /// Pushed to a library in `folder`.
    pub async fn library(&self, folder: &TempDir) -> Client {
        let library = Library::new(Directory::new(folder.path()));
        library.publish(&Upload::path(self.set.folder.path()).await.unwrap()).await.unwrap();
        client(library)
    }

    /// Served as an origin, until the runtime ends.
    pub async fn origin(&self) -> Client {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let session = self.set.client(None).session("shelf");
        tokio::spawn(skillbelt::server::serve_origin(listener, session, |fault| panic!("{fault}")));
        client(Origin::new(url).unwrap())
    }

    pub async fn figures(&self, client: &Client, unrelated: &[Labelled]) -> Figures {
        let cases = &self.set.queries;
        let own = forecasts(client, cases).await;
        let others = forecasts(client, &unrelated[..cases.len()]).await;

        let auto = toolkit(client, &Policy::new().eager(["auto"])).await.unwrap();
        let (served, unrelated) = (bodies(&auto, cases).await, bodies(&auto, unrelated).await);
        let near_misses = bodies(&auto, &self.near_misses).await;

        let small = toolkit(client, &Policy::new().budget(1500)).await.unwrap();
        let default = toolkit(client, &Policy::new()).await.unwrap();
        let (mut in_view, mut tokens) = (Vec::new(), 0);
        for (at, Labelled { query, relevant }) in cases.iter().enumerate() {
            let mut later = cases.iter().cycle().skip(at + cases.len() / 2);
            let other = later.find(|other| other.relevant != *relevant).unwrap();
            let plan = small.plan_turns(&[&other.query, query]).await.unwrap();
            let texts = plan.turns.iter().map(|turn| &turn.text).chain([&plan.prompt]);
            let entry = format!("{}: ", relevant[0]);
            in_view.push(texts.flat_map(|text| text.lines()).any(|line| line.starts_with(&entry)));

            let plan = default.plan_turns(&[query]).await.unwrap();
            tokens += plan.tokens + plan.turns[0].tokens;
        }
        Figures {
            first: percent(&own, |(_, is_right)| *is_right),
            in_view: percent(&in_view, |is_in_view| *is_in_view),
            right: percent(&served, |body| *body == Some(true)),
            wrong: percent(&served, |body| *body == Some(false)),
            unrelated: percent(&unrelated, Option::is_some),
            near_misses: (!near_misses.is_empty())
                .then(|| percent(&near_misses, |body| *body == Some(true))),
            tokens: tokens as f64 / cases.len() as f64,
            forecasts: [own, others].concat(),
        }
    }

    /// Hit@1 on each third of the cases, with the other two thirds in the skills' case files.
    pub async fn first_with_cases(&self) -> f64 {
        let mut right = 0.0;
        for third in 0..3 {
            let (asked, filed): (Vec<_>, Vec<_>) =
                self.set.queries.iter().enumerate().partition(|(at, _)| at % 3 == third);
            let asked = asked.into_iter().map(|(_, case)| case.clone()).collect();
            let set = Set::new(self.set.skills.clone(), asked);
            for skill in &set.skills {
                let is_asked = |query: &String| set.queries.iter().any(|case| case.query == *query);
                let own = filed.iter().map(|(_, case)| case);
                let own = own.filter(|c| c.relevant[0] == skill.name && !is_asked(&c.query));
                let cases: Vec<_> = own.map(|case| json!({ "prompt": case.query })).collect();
                let file = set.folder.path().join(&skill.name).join("evals.json");
                fs::write(file, json!(cases).to_string()).unwrap();
            }
            right += set.ranked(&set.client(None)).await.0 * set.queries.len() as f64;
        }
        right / self.set.queries.len() as f64
    }
}

/// For each case, the first hit's confidence and whether it is the labelled skill.
pub async fn forecasts(client: &Client, cases: &[Labelled]) -> Vec<(f32, bool)> {
    let (toolkit, mut forecasts) = (toolkit(client, &Policy::new()).await.unwrap(), Vec::new());
    for Labelled { query, relevant } in cases {
        let found = toolkit.search(query, 1).await.unwrap();
        assert_eq!(found.warnings, []);
        let first = found.hits.first();
        forecasts
            .push(first.map_or((0.0, false), |hit| (hit.confidence, relevant.contains(&hit.name))));
    }
    forecasts
}

/// For each case whose note has a body, whether that is the labelled skill's.
async fn bodies(toolkit: &Toolkit, cases: &[Labelled]) -> Vec<Option<bool>> {
    let mut bodies = Vec::new();
    for Labelled { query, relevant } in cases {
        let plan = toolkit.plan_turns(&[query]).await.unwrap();
        let body = plan.turns[0].text.split_once("<skill_content name=\"");
        let name = body.and_then(|(_, rest)| rest.split('"').next());
        bodies.push(name.map(|name| relevant.iter().any(|labelled| labelled == name)));
    }
    bodies
}

/// For each fifth of the range of confidence: how many forecasts, their mean, and the share right.
pub fn calibration(all: &[Figures]) -> [(usize, f64, f64); 5] {
    std::array::from_fn(|fifth| {
        let forecasts = all.iter().flat_map(|figures| &figures.forecasts);
        let within: Vec<_> =
            forecasts.filter(|(p, _)| ((p * 5.0) as usize).min(4) == fifth).collect();
        let mean = within.iter().map(|(p, _)| f64::from(*p)).sum::<f64>() / within.len() as f64;
        (within.len(), 100.0 * mean, percent(&within, |(_, is_right)| *is_right))
    })
}

fn percent<T>(all: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    100.0 * all.iter().filter(|item| counts(item)).count() as f64 / all.len() as f64
}

fn client(source: impl Source) -> Client {
    Client::builder().source("shelf", source).memory_only().build().unwrap()
}
