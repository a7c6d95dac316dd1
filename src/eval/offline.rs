//! Cases run on our matching alone, as if a model always took the first match.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Case, Outcome, Report, Suite, Trial};
use crate::delivery::{Delivery, Kind, MemberId};
use crate::error::{Diagnostic, Result};
use crate::offer::Message;
use crate::session::CONCURRENCY;
use crate::sync::blocking;
use crate::toolkit::Toolkit;

/// What came of a conversation, with or without a model.
#[derive(Default)]
pub(super) struct Observed {
    /// The skills that the model had before the last message, eager ones included.
    pub earlier: Vec<Arc<str>>,
    /// Those that the last message brought in.
    pub triggered: Vec<Arc<str>>,
    pub tokens: usize,
    pub rounds: usize,
}

/// A case run on matching alone.
pub(super) struct Rehearsal {
    /// Its tokens leave out the stable block and the tools.
    pub observed: Observed,
    /// What the model has of the case's skill once the last message has its note.
    pub delivery: Option<Delivery>,
    pub warning: Option<Diagnostic>,
}

impl Suite {
    /// Runs each case through the agent's policy, with no model. A skill triggers if it is the first
    /// match that a note would suggest, or if the policy itself sends its instructions.
    ///
    /// This measures our matching, and not whether a model would load the skill.
    pub async fn run(&self) -> Result<Report> {
        let opening = self.toolkit.plan().await?.tokens;
        let (mut trials, mut warnings) = (Vec::new(), Vec::new());
        for (case, mut rehearsal) in self.cases.iter().zip(self.rehearse_all().await?) {
            rehearsal.observed.tokens += opening;
            trials.push(self.judge(case, rehearsal.delivery, Ok(rehearsal.observed)));
            warnings.extend(rehearsal.warning);
        }
        Ok(self.report(None, trials, warnings))
    }

    pub(super) async fn rehearse_all(&self) -> Result<Vec<Rehearsal>> {
        let rehearse = |at: usize| self.rehearse(&self.cases[at]);
        stream::iter(0..self.cases.len()).map(rehearse).buffered(CONCURRENCY).try_collect().await
    }

    async fn rehearse(&self, case: &Case) -> Result<Rehearsal> {
        let toolkit = self.toolkit.fork();
        let (offer, selection) = (&toolkit.offer, &toolkit.offer.selection);
        let (mut observed, mut delivery, mut warning) = (Observed::default(), None, None);
        let (mut previous, mut loaded) = (None, Vec::<Arc<str>>::new());
        for text in &case.turns {
            observed.earlier = toolkit.in_hand();
            let note = toolkit.note(text).await?;
            if !note.is_empty() {
                let meter = selection.meter.clone();
                observed.tokens += blocking(move || Ok(meter.count(&note))).await?;
            }
            let held = toolkit.conversation().held(&toolkit.opening);
            // Once the model has loaded it, it would pass for an eager one.
            if !case.skill.as_deref().is_some_and(|it| loaded.iter().any(|name| **name == *it)) {
                delivery = self.member(case).map(|id| Delivery::of(&selection[id], &held));
            }

            let matches =
                offer.matches(Message { text, previous: previous.replace(text.as_str()) });
            let matches = matches.await?;
            warning = warning.or_else(|| matches.warning.clone());
            let is_eager =
                |id: MemberId| toolkit.layout().held.has(Kind::Body, &selection[id].name);
            let first = matches.best.iter().find(|it| it.is_possible() && !is_eager(it.member));
            observed.rounds += 1;
            if let Some(id) = first.map(|it| it.member)
                && !held.has(Kind::Body, &selection[id].name)
                && let Ok(named) = offer.activate(id).await
                && let Ok(tokens) = toolkit.load_tokens(&named.name).await
            {
                // A skill that the model hasn't heard of takes a search first.
                observed.rounds += if held.mentions(&named.name) { 1 } else { 2 };
                observed.tokens += tokens;
                loaded.push(named.name.clone());
                toolkit.conversation().load(named);
            }
            observed.triggered = toolkit.in_hand();
            observed.triggered.retain(|name| !observed.earlier.contains(name));
        }
        Ok(Rehearsal { observed, delivery, warning })
    }

    /// `observed` is an error if the model's provider failed.
    pub(super) fn judge(
        &self,
        case: &Case,
        delivery: Option<Delivery>,
        observed: Result<Observed, String>,
    ) -> Trial {
        let is_error = observed.is_err();
        let (observed, fault) = match observed {
            Ok(observed) => {
                let fault = self.fault(case, delivery, &observed);
                (observed, fault)
            }
            Err(error) => (Observed::default(), Some(error)),
        };
        Trial {
            case: case.clone(),
            outcome: match fault {
                None => Outcome::Passed,
                Some(_) if is_error => Outcome::Error,
                Some(_) => Outcome::Failed,
            },
            reason: fault,
            triggered: observed.triggered.iter().map(ToString::to_string).collect(),
            delivery,
            tokens: observed.tokens,
            rounds: observed.rounds,
        }
    }

    fn fault(&self, case: &Case, delivery: Option<Delivery>, seen: &Observed) -> Option<String> {
        let others = seen.triggered.join(", ");
        let Some(skill) = case.skill.as_deref() else {
            return (!others.is_empty()).then(|| format!("{others} triggered; no skill should"));
        };
        if let Err(unknown) = self.toolkit.offer.member(skill) {
            return Some(unknown.to_string());
        }
        let is_among = |names: &[Arc<str>]| names.iter().any(|name| **name == *skill);
        let is_eager = self.toolkit.layout().held.has(Kind::Body, skill);
        Some(match case.should_trigger {
            true if is_among(&seen.triggered) || is_among(&seen.earlier) => return None,
            true if delivery == Some(Delivery::Hidden) => {
                format!("{skill} is hidden from the model")
            }
            true if others.is_empty() => format!("nothing triggered; {skill} should"),
            true => format!("{others} triggered instead of {skill}"),
            false if is_eager => format!("{skill} is eager, so every message has it"),
            false if is_among(&seen.triggered) => format!("{skill} triggered, and shouldn't"),
            false => return None,
        })
    }
}

impl Toolkit {
    /// The skills whose instructions or files the model has.
    pub(super) fn in_hand(&self) -> Vec<Arc<str>> {
        self.conversation().versions(&self.opening).map(|named| named.name.clone()).collect()
    }
}
