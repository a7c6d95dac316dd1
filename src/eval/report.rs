//! The trials of a run, and their sums by skill, by pair and by delivery.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::{Case, Suite};
use crate::delivery::{Delivery, Kind};
use crate::error::{Diagnostic, Severity};

/// What came of running a [`Suite`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many cases were run, each repeat counted.
    pub cases: usize,
    /// How many of them passed.
    pub passed: usize,
    /// How many have no verdict, since the model's provider failed.
    pub errors: usize,
    /// How many case files were read.
    pub files: usize,
    /// The model that was asked. With none, this measures our matching.
    pub model: Option<String>,
    /// Each skill that has a verdict, by name.
    pub skills: Vec<SkillScore>,
    /// The most frequent first.
    pub confused: Vec<Confusion>,
    /// The skills that the model could load, and that no case is about.
    pub untested: Vec<String>,
    /// What the cases that should trigger cost, by how their skill was delivered.
    pub deliveries: Vec<DeliveryCost>,
    /// The suite's [problems](Suite::problems), and what matching had to do without.
    pub diagnostics: Vec<Diagnostic>,
    /// Each run of each case.
    pub trials: Vec<Trial>,
}

/// One run of one case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// What was run.
    #[serde(flatten)]
    pub case: Case,
    /// The verdict.
    pub outcome: Outcome,
    /// Why it didn't pass, in words.
    pub reason: Option<String>,
    /// The skills that the last message brought in.
    pub triggered: Vec<String>,
    /// How much of the case's skill the prompt and the notes held.
    pub delivery: Option<Delivery>,
    /// What the provider counted, in and out. With no model: the prompt block, the tools, the notes
    /// and the loaded skills, each counted once.
    pub tokens: usize,
    /// The requests that it took or, with no model, would take.
    pub rounds: usize,
}

/// The verdict on a [`Trial`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It went as the case says.
    Passed,
    /// The skill was missed, or triggered where it shouldn't.
    Failed,
    /// The provider failed, which says nothing of the skill.
    Error,
}

/// How one skill did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkillScore {
    /// What the model calls it.
    pub name: String,
    /// Its trials that should trigger it.
    pub should_trigger: usize,
    /// Those of them that did.
    pub triggered: usize,
    /// Its trials that must not trigger it.
    pub should_not_trigger: usize,
    /// Those of them that did.
    pub false_triggers: usize,
}

/// A skill that triggered in another's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The one that should have.
    pub expected: String,
    /// The one that did.
    pub triggered: String,
    /// In how many trials.
    pub count: usize,
}

/// The cost of the trials whose skill had one delivery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeliveryCost {
    /// That delivery.
    pub delivery: Delivery,
    /// How many trials there were.
    pub cases: usize,
    /// How many of them passed.
    pub passed: usize,
    /// Their [tokens](Trial::tokens) together.
    pub tokens: usize,
    /// Their [rounds](Trial::rounds) together.
    pub rounds: usize,
}

impl Report {
    /// The trials that didn't pass.
    pub fn failures(&self) -> Vec<&Trial> {
        self.trials.iter().filter(|trial| trial.outcome != Outcome::Passed).collect()
    }

    /// The files and skills whose cases couldn't be run.
    pub fn unread(&self) -> Vec<&Diagnostic> {
        self.diagnostics.iter().filter(|it| it.severity == Severity::Error).collect()
    }
}

impl Suite {
    pub(super) fn report(
        &self,
        model: Option<&str>,
        trials: Vec<Trial>,
        mut warnings: Vec<Diagnostic>,
    ) -> Report {
        let count = |outcome| trials.iter().filter(|trial| trial.outcome == outcome).count();
        let judged: Vec<_> = trials.iter().filter(|it| it.outcome != Outcome::Error).collect();
        let mut codes = HashSet::new();
        warnings.retain(|warning| codes.insert(warning.code.clone()));
        Report {
            cases: trials.len(),
            passed: count(Outcome::Passed),
            errors: count(Outcome::Error),
            files: self.files,
            model: model.map(str::to_owned),
            skills: scores(&judged),
            confused: confusions(&judged),
            untested: self.untested(),
            deliveries: costs(&judged),
            diagnostics: [self.problems.clone(), warnings].concat(),
            trials,
        }
    }

    fn untested(&self) -> Vec<String> {
        let tested: HashSet<_> = self.cases.iter().filter_map(|it| it.skill.as_deref()).collect();
        let names = self.toolkit.offer.selection.visible().map(|(_, member)| &*member.name);
        let is_eager = |name| self.toolkit.layout().held.has(Kind::Body, name);
        names.filter(|name| !tested.contains(name) && !is_eager(*name)).map(Into::into).collect()
    }
}

fn scores(trials: &[&Trial]) -> Vec<SkillScore> {
    let mut scores = BTreeMap::<&str, SkillScore>::new();
    for Trial { case, outcome, .. } in trials {
        let Some(name) = &case.skill else { continue };
        let new = || SkillScore { name: name.clone(), ..SkillScore::default() };
        let score = scores.entry(name).or_insert_with(new);
        if case.should_trigger {
            score.should_trigger += 1;
            score.triggered += usize::from(*outcome == Outcome::Passed);
        } else {
            score.should_not_trigger += 1;
            score.false_triggers += usize::from(*outcome == Outcome::Failed);
        }
    }
    scores.into_values().collect()
}

fn confusions(trials: &[&Trial]) -> Vec<Confusion> {
    let mut counts = BTreeMap::<(&String, &String), usize>::new();
    for Trial { case, outcome, triggered, .. } in trials {
        if let Some(expected) = &case.skill
            && case.should_trigger
            && *outcome == Outcome::Failed
        {
            triggered.iter().for_each(|other| *counts.entry((expected, other)).or_default() += 1);
        }
    }
    let mut pairs = Vec::new();
    for ((expected, triggered), count) in counts {
        pairs.push(Confusion { expected: expected.clone(), triggered: triggered.clone(), count });
    }
    pairs.sort_by_key(|pair| Reverse(pair.count));
    pairs
}

fn costs(trials: &[&Trial]) -> Vec<DeliveryCost> {
    let mut costs = BTreeMap::<u8, DeliveryCost>::new();
    for trial in trials.iter().filter(|trial| trial.case.should_trigger) {
        let Some(delivery) = trial.delivery else { continue };
        let new = DeliveryCost { delivery, cases: 0, passed: 0, tokens: 0, rounds: 0 };
        let cost = costs.entry(delivery as u8).or_insert(new);
        cost.cases += 1;
        cost.passed += usize::from(trial.outcome == Outcome::Passed);
        cost.tokens = cost.tokens.saturating_add(trial.tokens);
        cost.rounds += trial.rounds;
    }
    costs.into_values().collect()
}
