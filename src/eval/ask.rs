//! Cases put to a model through the middleware, each in a conversation of its own.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::offline::Observed;
use super::{Case, Report, Suite};
use crate::error::{ErrorCode, Result};
use crate::exchange::Cause;
use crate::model::Model;
use crate::provider::Usage;

/// How to put cases to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asking {
    /// How often each case is run, since models vary. Each run counts. The default is 1.
    pub repeats: usize,
    /// How many conversations go on at once: 4.
    pub concurrency: usize,
    /// The most requests for one message, after which what was loaded is judged: 4.
    pub max_rounds: usize,
}

impl Default for Asking {
    fn default() -> Self {
        Self { repeats: 1, concurrency: 4, max_rounds: 4 }
    }
}

impl Suite {
    /// The fewest and the most requests that [`ask`](Self::ask) makes, if none fails.
    pub fn requests(&self, asking: Asking) -> (usize, usize) {
        let messages: usize = self.cases.iter().map(|case| case.turns.len()).sum();
        let fewest = messages.saturating_mul(asking.repeats);
        (fewest, fewest.saturating_mul(asking.max_rounds.max(1)))
    }

    /// Puts each case to `model`. A skill triggers if the model loads it or reads a file of it, or if
    /// the policy itself sends its instructions. `progress` is told how many of how many are done.
    pub async fn ask(
        &self,
        model: &Model,
        asking: Asking,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Report> {
        let rehearsals = self.rehearse_all().await?;
        let total = self.cases.len().saturating_mul(asking.repeats);
        let runs = stream::iter(0..total).map(|run| async move {
            let at = run / asking.repeats;
            (at, self.converse(&self.cases[at], model, asking.max_rounds).await)
        });
        let (mut runs, mut trials) = (runs.buffer_unordered(asking.concurrency.max(1)), Vec::new());
        progress(0, total);
        while let Some((at, observed)) = runs.next().await {
            let observed = observed.map_err(|error| error.to_string());
            trials.push((at, self.judge(&self.cases[at], rehearsals[at].delivery, observed)));
            progress(trials.len(), total);
        }
        trials.sort_by_key(|(at, _)| *at);
        let trials = trials.into_iter().map(|(_, trial)| trial).collect();
        let warnings = rehearsals.into_iter().filter_map(|it| it.warning).collect();
        Ok(self.report(Some(model.name()), trials, warnings))
    }

    async fn converse(&self, case: &Case, model: &Model, max_rounds: usize) -> Result<Observed> {
        let agent = model.middleware(self.toolkit.fork()).max_rounds(max_rounds);
        let (mut observed, mut so_far, mut rounds) = (Observed::default(), None, Vec::new());
        let mut is_mute = false;
        for text in &case.turns {
            let request = match so_far.take() {
                None => model.request(text),
                Some(mut request) => {
                    model.api().add_user_text(&mut request, text).map(|()| request)?
                }
            };
            observed.earlier = agent.toolkit().in_hand();
            so_far = Some(match agent.run(request, |body| model.send(body)).await {
                Ok(reply) => {
                    rounds.extend_from_slice(reply.rounds());
                    is_mute = reply.is_cut_off() && reply.text().is_empty();
                    // There is no tool here but ours, so the model made these up, and is told so.
                    let toolkit = agent.toolkit();
                    let results = join_all(reply.calls().iter().map(|it| toolkit.call(it))).await;
                    reply.into_request(results)?
                }
                Err(error) => match error.cause() {
                    Cause::Skills(cause) if cause.code() == ErrorCode::RoundsExceeded => {
                        rounds.extend_from_slice(error.rounds());
                        error.into_parts().1
                    }
                    _ => return Err(error.into_error()),
                },
            });
        }
        observed.triggered = agent.toolkit().in_hand();
        observed.triggered.retain(|name| !observed.earlier.contains(name));
        if is_mute && observed.triggered.is_empty() {
            let why = "the model was stopped before it answered or loaded anything";
            return Err(ErrorCode::ResponseInvalid.error(why));
        }
        let usage: Usage = rounds.iter().map(|round| round.usage).sum();
        observed.tokens = usage.input().saturating_add(usage.output) as usize;
        Ok(Observed { rounds: rounds.len(), ..observed })
    }
}
