//! Random histories of a publisher, a cache and sessions, beside a model of what must hold.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use skillbelt::cache::{Cache, Disk};
use skillbelt::{Client, ErrorCode, Snapshot, Toolkit};

use super::Host;
use crate::support::Tree;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// A number picks a skill, or one of the open sessions.
#[derive(Clone, Debug)]
enum Step {
    Publish(usize),
    Withdraw(usize),
    Refresh,
    Open,
    Activate(usize, usize),
    Close(usize),
    Resume(usize),
    Prune,
    Outage(bool),
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    let (skill, session) = (0..NAMES.len(), 0..8usize);
    prop_oneof![
        4 => skill.clone().prop_map(Step::Publish),
        1 => skill.clone().prop_map(Step::Withdraw),
        2 => Just(Step::Refresh),
        4 => Just(Step::Open),
        6 => (session.clone(), skill).prop_map(|(session, skill)| Step::Activate(session, skill)),
        1 => session.clone().prop_map(Step::Close),
        2 => session.prop_map(Step::Resume),
        1 => Just(Step::Prune),
        2 => prop::bool::weighted(0.4).prop_map(Step::Outage),
        1 => Just(Step::Restart),
    ]
}

/// Each skill's body.
type Offer = BTreeMap<&'static str, String>;

struct Task {
    toolkit: Toolkit,
    offered: Offer,
    /// What its conversation was given, here or before it was resumed.
    loaded: Offer,
}

struct World {
    host: Host,
    disk: Tree,
    client: Client,
    /// Whether catalogs stay fresh until a refresh, or are confirmed by each session.
    long_lived: bool,
    published: Offer,
    known: Option<Offer>,
    down: bool,
    tasks: Vec<Task>,
}

impl World {
    async fn new(long_lived: bool) -> Self {
        let (host, disk) = (Host::start().await, Tree::new());
        host.caching(&[("cache-control", if long_lived { "max-age=3600" } else { "no-cache" })]);
        let (client, published, known, down, tasks) =
            (Self::client(&host, &disk), Offer::new(), None, false, Vec::new());
        Self { host, disk, client, long_lived, published, known, down, tasks }
    }

    /// With no memory to spare, so that only pins keep a skill.
    fn client(host: &Host, disk: &Tree) -> Client {
        let builder = host.builder().cache(Disk::new(disk.root())).memory_bytes(0);
        builder.stale("team", Duration::from_secs(3600)).build().unwrap()
    }

    fn restart(&mut self) {
        self.client = Self::client(&self.host, &self.disk);
    }

    /// What a session that opens now must be offered.
    fn offer(&mut self) -> Option<Offer> {
        if !self.down && (!self.long_lived || self.known.is_none()) {
            self.known = Some(self.published.clone());
        }
        self.known.clone()
    }

    async fn take(&mut self, number: usize, step: Step) {
        let count = self.tasks.len();
        match step {
            Step::Publish(skill) => {
                let (name, body) = (NAMES[skill], format!("Release {number}."));
                self.host.publish(name, &body);
                self.published.insert(name, body);
            }
            Step::Withdraw(skill) => {
                self.host.withdraw(NAMES[skill]);
                self.published.remove(NAMES[skill]);
            }
            Step::Refresh if !self.down => {
                self.client.refresh("team").await.unwrap();
                self.known = Some(self.published.clone());
            }
            Step::Open => self.open().await,
            Step::Activate(at, skill) if count > 0 => self.activate(at % count, NAMES[skill]).await,
            Step::Close(at) if count > 0 => drop(self.tasks.remove(at % count)),
            Step::Resume(at) if count > 0 => self.resume(at % count).await,
            Step::Prune => self.prune().await,
            Step::Outage(down) => {
                self.down = down;
                self.host.fail(down.then_some(503));
            }
            Step::Restart => self.restart(),
            _ => {}
        }
        for Task { toolkit, offered, loaded } in &self.tasks {
            assert!(super::names(toolkit.session()).iter().eq(offered.keys()));
            for name in loaded.keys() {
                let skill = toolkit.activate(name).await.unwrap();
                assert_eq!(skill.instructions(), loaded[name]);
                assert_eq!(skill.read("guide.md").unwrap(), loaded[name]);
            }
        }
    }

    async fn open(&mut self) {
        match (Toolkit::builder(self.client.session("team")).await, self.offer()) {
            (Ok(toolkit), Some(offered)) => {
                assert_eq!(toolkit.session().is_stale(), self.down && !self.long_lived);
                self.tasks.push(Task { toolkit, offered, loaded: Offer::new() });
            }
            (Err(error), None) => assert_eq!(error.code(), ErrorCode::OriginUnavailable),
            mismatch => panic!("{mismatch:?}"),
        }
    }

    async fn activate(&mut self, at: usize, name: &'static str) {
        let task = &mut self.tasks[at];
        match task.toolkit.invoke(name).await.map_err(|error| error.code()) {
            Ok(_) => {
                task.loaded.entry(name).or_insert_with(|| task.offered[name].clone());
            }
            Err(ErrorCode::SkillNotFound) => assert!(!task.offered.contains_key(name)),
            Err(code) => assert!(self.down && code == ErrorCode::OriginUnavailable, "{code}"),
        }
    }

    async fn resume(&mut self, at: usize) {
        let earlier = self.tasks[at].toolkit.clone();
        let snapshot = Snapshot::from_json(&earlier.snapshot().await.unwrap().to_json()).unwrap();
        self.restart();
        let offered = self.offer();
        match Toolkit::builder(self.client.session("team")).resume(&snapshot).await {
            Ok(toolkit) => {
                assert_eq!(toolkit.system_prompt(), earlier.system_prompt());
                let (offered, loaded) = (offered.unwrap(), self.tasks[at].loaded.clone());
                self.tasks.push(Task { toolkit, offered, loaded });
            }
            Err(error) => assert!(self.down, "{error}"),
        }
    }

    /// From another process, which then leaves exactly what sessions hold.
    async fn prune(&mut self) {
        let left = Disk::new(self.disk.root()).prune(Some(0)).await.unwrap();
        let held = self.tasks.iter().flat_map(|task| task.loaded.values());
        assert_eq!(left.artifacts, held.collect::<std::collections::HashSet<_>>().len());
        self.restart();
        self.known = None;
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(48))]

    #[test]
    fn sessions_keep_their_versions(long_lived: bool, steps in prop::collection::vec(step(), 1..60)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let mut world = World::new(long_lived).await;
            for (number, step) in steps.into_iter().enumerate() {
                world.take(number, step).await;
            }
        });
    }
}
