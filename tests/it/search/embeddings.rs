//! Ranking by meaning, over HTTP, with an endpoint that knows three topics.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use serde_json::{Value, json};
use skillbelt::cache::{Cache, Key, Usage};
use skillbelt::search::{Embedder, OpenAiEmbedder};
use skillbelt::{Error, ErrorCode, Policy, Result, Skills, Toolkit};

use super::shelf::{Shelf, toolkit};
use super::{crowd, found};
use crate::support::Tree;

const KEY: &str = "sk-marked-secret";
/// The messages that show how similar the model finds unrelated texts.
const UNRELATED: usize = 8;

#[derive(Clone, Default)]
struct Endpoint {
    url: String,
    /// Every text that it was sent.
    texts: Arc<Mutex<Vec<String>>>,
    /// What to answer instead. Status 0 is no answer at all.
    fault: Arc<Mutex<Option<(u16, Value)>>>,
}

impl Endpoint {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let endpoint = Self { url, ..Self::default() };
        let server = endpoint.clone();
        let post = axum::routing::post(move |headers, body| server.clone().answer(headers, body));
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route("/v1/embeddings", post)).into_future(),
        );
        endpoint
    }

    async fn answer(self, headers: HeaderMap, body: String) -> (StatusCode, String) {
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        let input = serde_json::from_str::<Value>(&body).unwrap()["input"].take();
        let texts: Vec<String> = serde_json::from_value(input).unwrap();
        assert!(texts.len() <= 32 && texts.iter().all(|text| (1..=1500).contains(&text.len())));
        self.texts.lock().unwrap().extend(texts.clone());
        let fault = self.fault.lock().unwrap().clone();
        match fault {
            Some((0, _)) => std::future::pending().await,
            Some((status, body)) => return (status.try_into().unwrap(), body.to_string()),
            None => {}
        }
        let item = |(index, text): (usize, &String)| {
            let topics = [["wine", "drink"], ["video", "film"], ["Lorem", "Latin"]];
            let vector =
                topics.map(|words| f32::from(words.iter().any(|w| text.contains(w))) * 3.0);
            json!({ "index": index, "embedding": vector })
        };
        let data: Vec<_> = texts.iter().enumerate().rev().map(item).collect();
        (StatusCode::OK, json!({ "data": data }).to_string())
    }

    fn embedder(&self, model: &str) -> OpenAiEmbedder {
        OpenAiEmbedder::new(&self.url, model).unwrap().api_key(KEY)
    }

    fn take_texts(&self) -> Vec<String> {
        std::mem::take(&mut self.texts.lock().unwrap())
    }
}

async fn searcher(embedder: OpenAiEmbedder) -> Toolkit {
    let client = crowd().builder().embedder(embedder).build().unwrap();
    toolkit(&client, &Policy::new().budget(600)).await.unwrap()
}

#[derive(Clone, Default)]
struct Records(Arc<Mutex<HashMap<Key, Bytes>>>);

#[async_trait]
impl Cache for Records {
    async fn get(&self, key: Key) -> Result<Option<Bytes>> {
        Ok(self.0.lock().unwrap().get(&key).cloned())
    }

    async fn put(&self, key: Key, bytes: Bytes) -> Result<()> {
        self.0.lock().unwrap().insert(key, bytes);
        Ok(())
    }

    async fn prune(&self, _: Option<u64>) -> Result<Usage> {
        self.usage().await
    }

    async fn usage(&self) -> Result<Usage> {
        Ok(Usage::default())
    }
}

#[tokio::test]
async fn meaning_and_words_both_count_and_nothing_is_embedded_until_a_search() {
    let endpoint = Endpoint::start().await;
    let toolkit = searcher(endpoint.embedder("m")).await;
    assert_eq!(endpoint.take_texts(), [""; 0]);
    assert_eq!(found(&toolkit, "something to drink").await, ["wine-pairing"]);
    assert_eq!(found(&toolkit, "deductions for a film").await, ["video-editing", "tax-returns"]);
    assert_eq!(found(&toolkit, " ").await, [""; 0]);
    let task = toolkit.for_task(&"I need a drink. ".repeat(1000)).await.unwrap();
    assert!(task.system_prompt().contains("wine-pairing: "));
    assert_eq!(endpoint.take_texts().len(), 303 + UNRELATED + 3);
}

#[tokio::test]
async fn vectors_are_cached_by_content_and_model_and_queries_never() {
    let (endpoint, cache) = (Endpoint::start().await, Records::default());
    let embedded = async |shelf: Shelf, model| {
        let client = shelf.builder().cache(cache.clone()).embedder(endpoint.embedder(model));
        let toolkit = toolkit(&client.build().unwrap(), &Policy::new()).await.unwrap();
        assert_eq!(found(&toolkit, "drink").await, ["wine-pairing"]);
        endpoint.take_texts()
    };
    assert_eq!(embedded(crowd(), "m").await.len(), 303 + UNRELATED + 1);
    assert_eq!(embedded(crowd(), "m").await, ["drink"]);
    assert_eq!(
        embedded(crowd().with("new-one", "New.", ""), "m").await,
        ["drink", "new one: New."]
    );
    assert_eq!(embedded(crowd(), "other").await.len(), 303 + UNRELATED + 1);

    cache.0.lock().unwrap().values_mut().for_each(|record| *record = record.slice(4..));
    assert_eq!(embedded(crowd(), "m").await.len(), 303 + UNRELATED + 1);
}

#[tokio::test]
async fn a_failing_endpoint_costs_a_warning_that_holds_no_secret() {
    let one = |embedding| json!({ "data": [{ "index": 0, "embedding": embedding }] });
    for (status, body, expected) in [
        (0, json!(null), "didn't answer in time"),
        (503, json!(KEY), "503"),
        (401, json!({ "error": KEY }), "401"),
        (307, json!(null), "307"),
        (200, json!({ "data": KEY }), "no embeddings"),
        (200, json!({ "data": [] }), "each text"),
        (200, one(json!([])), "each text"),
        (200, one(json!([1, 0])), "each text"),
    ] {
        let endpoint = Endpoint::start().await;
        *endpoint.fault.lock().unwrap() = Some((status, body));
        let embedder = OpenAiEmbedder::new(&format!("{}?key={KEY}", endpoint.url), "m").unwrap();
        let timeout = Duration::from_millis(if status == 0 { 50 } else { 60_000 });
        let embedder = embedder.api_key(KEY).timeout(timeout);
        assert!(!format!("{embedder:?}").contains(KEY));

        let results = searcher(embedder).await.search("wine", 10).await.unwrap();
        assert_eq!(results.hits[0].name, "wine-pairing");
        let [warning] = &results.warnings[..] else { panic!("{expected}: {results:?}") };
        assert_eq!(warning.code, "embeddings_unavailable");
        assert!(warning.message.contains(expected) && !warning.message.contains(KEY), "{warning}");
    }
}

#[tokio::test]
async fn an_outage_is_left_alone_for_a_while_but_a_refusal_is_tried_again() {
    for (status, recovers) in [(503, false), (400, true)] {
        let endpoint = Endpoint::start().await;
        *endpoint.fault.lock().unwrap() = Some((status, json!(null)));
        let toolkit = searcher(endpoint.embedder("m")).await;
        let task = toolkit.for_task("wine").await.unwrap();
        assert!(task.system_prompt().contains("wine-pairing: "));
        assert!(task.warnings().iter().any(|warning| warning.code == "embeddings_unavailable"));

        *endpoint.fault.lock().unwrap() = None;
        assert_eq!(toolkit.search("wine", 1).await.unwrap().warnings.is_empty(), recovers);
        assert_eq!(endpoint.take_texts().len() > 1, recovers);
    }
}

#[tokio::test]
async fn the_config_names_the_endpoint() {
    let (endpoint, tree) = (Endpoint::start().await, Tree::new());
    let search = async |section: String| {
        let config = format!("agents: {{ a: {{ skills: true }} }}\nembeddings: {{ {section} }}\n");
        let builder = Skills::builder().config(tree.file("c.yaml", config).path("c.yaml"));
        let skills =
            builder.source("default", crowd()).cache_dir(tree.path("cache")).build().await?;
        skills.toolkit("a").await?.search("drink", 1).await
    };
    let good = format!("url: '{}/', model: m, timeout: 1m", endpoint.url);
    assert_eq!(
        search(format!("{good}, api_key: {KEY}")).await.unwrap().hits[0].name,
        "wine-pairing"
    );

    let unset = search(format!("{good}, api_key: '${{SKILLBELT_UNSET}}'")).await.unwrap();
    assert!(unset.warnings[0].message.contains("SKILLBELT_UNSET is not set"));
    for (section, expected) in [
        (
            format!("{good}, apikey: x"),
            "c.yaml:2: embeddings.apikey: unknown key; did you mean `api_key`?",
        ),
        ("model: m".into(), "give a `url` and a `model`"),
        (
            "url: localhost:80, model: m".into(),
            "embeddings.url: the embeddings URL must start with",
        ),
    ] {
        let error = search(section).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn passages_of_the_body_count_and_queries_are_told_from_documents() {
    let (endpoint, tree) = (Endpoint::start().await, Tree::new());
    tree.skill("skills/cellar", "Decant the wine.").skill("skills/other", "Nothing.");
    let section = format!("url: '{}', model: m, api_key: {KEY}", endpoint.url);
    let config = format!(
        "agents: {{ a: {{ skills: true }} }}\nsources: {{ default: ./skills }}\n\
         embeddings: {{ {section}, query_prefix: 'query: ', document_prefix: 'passage:' }}\n"
    );
    let builder = Skills::builder().config(tree.file("c.yaml", config).path("c.yaml"));
    let skills = builder.cache_dir(tree.path("cache")).build().await.unwrap();
    let hits = skills.toolkit("a").await.unwrap().search("a drink", 9).await.unwrap().hits;
    assert!(hits.len() == 1 && hits[0].name == "cellar" && hits[0].confidence > 0.5, "{hits:?}");
    let texts = endpoint.take_texts();
    for text in ["query: a drink", "passage: cellar: About cellar.", "passage: cellar: Decant wine"]
    {
        assert!(texts.iter().any(|sent| sent == text), "{texts:?}");
    }
}

/// Refuses more than five texts at once, and counts how often it had to.
struct Narrow(Arc<Mutex<usize>>);

#[async_trait]
impl Embedder for Narrow {
    fn identity(&self) -> &str {
        "narrow"
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if texts.len() > 5 {
            *self.0.lock().unwrap() += 1;
            return Err(Error::new(ErrorCode::RequestInvalid, "too many"));
        }
        let is_drink = |text: &str| text.contains("wine") || text.contains("drink");
        Ok(texts.iter().map(|text| vec![f32::from(is_drink(text))]).collect())
    }
}

#[tokio::test]
async fn a_batch_that_is_refused_shrinks_and_stays_small() {
    let refusals = Arc::default();
    let client = crowd().builder().embedder(Narrow(Arc::clone(&refusals))).build().unwrap();
    let toolkit = toolkit(&client, &Policy::new()).await.unwrap();
    assert_eq!(found(&toolkit, "drink").await, ["wine-pairing"]);
    assert_eq!(*refusals.lock().unwrap(), 1);
}
