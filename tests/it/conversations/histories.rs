//! Whatever happens to a conversation, in any API, each request extends the one before unless the
//! host has asked for a replacement. The scripted model refuses one that doesn't.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;
use skillbelt::cache::Disk;
use skillbelt::source::Folder;
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Middleware, Policy, ToolkitBuilder, user_text};

use super::*;
use crate::support::Tree;

const TOPICS: [&str; 4] = ["parcels", "refunds", "wine", "zebras"];

#[derive(Clone, Debug)]
enum Step {
    /// The user asks about a topic or makes small talk, and the model may load a skill.
    Turn(Option<usize>, Option<usize>),
    Invoke(usize),
    Edit(usize),
    Withdraw(usize),
    Configure(usize),
    Resume,
    Update,
    Compact,
}

fn step() -> impl Strategy<Value = Step> {
    let topic = || 0..TOPICS.len();
    prop_oneof![
        6 => (prop::option::of(topic()), prop::option::of(topic())).prop_map(|(a, b)| Step::Turn(a, b)),
        1 => topic().prop_map(Step::Invoke),
        2 => topic().prop_map(Step::Edit),
        1 => topic().prop_map(Step::Withdraw),
        1 => (0..POLICIES).prop_map(Step::Configure),
        3 => Just(Step::Resume),
        2 => Just(Step::Update),
        1 => Just(Step::Compact),
    ]
}

const POLICIES: usize = 6;

fn policy(number: usize) -> Policy {
    match number {
        0 => Policy::new(),
        1 => Policy::new().eager(["ref*", "auto"]),
        2 => Policy::new().list_names(true),
        3 => Policy::new().list_names(true).eager(["auto"]).exclude(["wi*"]),
        4 => Policy::new().budget(420).eager(["auto"]),
        _ => Policy::new().names(["filler-*", "z*", "p*"]).eager(["z*"]),
    }
}

struct World {
    api: Api,
    skills: Tree,
    cache: Tree,
    policy: usize,
    agent: Middleware,
    model: ScriptedModel,
    request: Value,
    /// Whether the host stores the messages alone, and not our prompt and tools with them.
    keeps_only_messages: bool,
    /// The revision of each skill that the model has been given since it was last told otherwise.
    given: BTreeMap<String, String>,
}

fn toolkit(skills: &Tree, cache: &Tree, number: usize) -> ToolkitBuilder {
    let client = Client::builder().source("here", Folder::new(skills.root()));
    let client = client.cache(Disk::new(cache.root())).build().unwrap();
    Toolkit::builder(client.session("here")).policy(policy(number))
}

/// Loads the skill that the user's message names after a colon.
fn model(api: Api) -> ScriptedModel {
    ScriptedModel::deciding(api, |seen| {
        let said = seen.user.iter().rev().map(|text| user_text(text)).find(|it| it.ends_with('!'));
        match said.and_then(|it| it.split_once("#")).filter(|_| seen.this_turn().is_empty()) {
            Some((_, at)) => {
                Turn::call(LOAD, json!({"name": TOPICS[at[..1].parse::<usize>().unwrap()]}))
            }
            None => Turn::text("Done."),
        }
    })
}

impl World {
    async fn new(api: Api, policy: usize, keeps_only_messages: bool) -> Self {
        let (skills, cache) = (Tree::new(), Tree::new());
        for name in
            TOPICS.map(String::from).into_iter().chain((0..30).map(|n| format!("filler-{n}")))
        {
            skills.skill(&name, "Revision 0.");
        }
        let agent = Middleware::new(toolkit(&skills, &cache, policy).await.unwrap(), api);
        let (model, given) = (model(api), BTreeMap::new());
        let request = Model::from(model.clone()).request("Hi!");
        Self { api, skills, cache, policy, agent, model, request, keeps_only_messages, given }
    }

    fn toolkit(&self) -> ToolkitBuilder {
        toolkit(&self.skills, &self.cache, self.policy)
    }

    async fn take(&mut self, number: usize, step: Step) {
        match step {
            Step::Turn(topic, load) => {
                let about =
                    topic.map_or("thanks".into(), |at| format!("Tell me of {}", TOPICS[at]));
                let load = load.map_or(String::new(), |at| format!(" #{at}"));
                self.api.add_user_text(&mut self.request, &format!("{about}{load}!")).unwrap();
                self.send().await;
            }
            Step::Invoke(at) => drop(self.agent.invoke(&mut self.request, TOPICS[at]).await),
            Step::Edit(at) => drop(self.skills.skill(TOPICS[at], &format!("Revision {number}."))),
            Step::Withdraw(at) => drop(std::fs::remove_dir_all(self.skills.path(TOPICS[at]))),
            Step::Configure(policy) => self.policy = policy,
            Step::Resume => {
                let resumed = self.toolkit().resume(&stored(&self.agent.toolkit()).await);
                self.agent = Middleware::new(resumed.await.unwrap(), self.api);
            }
            Step::Update => {
                let next = self.toolkit().await.unwrap();
                let changes = self.agent.update(&mut self.request, next).await.unwrap();
                self.given.retain(|name, _| {
                    !changes.changed.contains(name) && !changes.withdrawn.contains(name)
                });
            }
            Step::Compact => {
                let next = self.toolkit().await.unwrap();
                let summary = Model::from(self.model.clone()).request("A summary.");
                self.request[history(self.api)] = summary[history(self.api)].clone();
                self.agent.replace(&mut self.request, next).await.unwrap();
                self.agent.restore(&mut self.request, 1000).await.unwrap();
                (self.model, self.given) = (model(self.api), BTreeMap::new());
            }
        }
    }

    async fn send(&mut self) {
        let reply =
            self.agent.run(self.request.take(), |body| self.model.send(body)).await.unwrap();
        for (call, result) in reply.rounds().iter().flat_map(|round| &round.answered) {
            if let Some((_, revision)) = result.text.split_once("Revision ") {
                let given = self.given.entry(call.arguments["name"].as_str().unwrap().into());
                assert_eq!(given.or_insert_with(|| revision.into()), revision);
            }
        }
        self.request = reply.into_request([]).unwrap();
        if self.keeps_only_messages {
            let mut messages = self.request[history(self.api)].take();
            let is_prompt = |it: &Value| it["role"] == "system" || it["role"] == "developer";
            messages.as_array_mut().unwrap().retain(|message| !is_prompt(message));
            self.request = Model::from(self.model.clone()).request("");
            self.request[history(self.api)] = messages;
        }
    }
}

fn history(api: Api) -> &'static str {
    match api {
        Api::OpenAiResponses => "input",
        Api::Gemini => "contents",
        _ => "messages",
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(24))]

    #[test]
    fn every_request_extends_the_one_before(
        policy in 0..POLICIES,
        keeps_only_messages: bool,
        steps in vec(step(), 1..24),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        for &api in Api::ALL {
            runtime.block_on(async {
                let mut world = World::new(api, policy, keeps_only_messages).await;
                for (step, number) in steps.iter().cloned().zip(1..) {
                    world.take(number, step).await;
                }
                world.take(0, Step::Turn(None, None)).await;
            });
        }
    }
}
