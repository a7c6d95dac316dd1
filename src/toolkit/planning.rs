//! Fetching what a plan needs, and no more: the eager skills and `eager: auto`'s few candidates.
//! A plan is made once for all toolkits that get the same bytes; only a task's block is not.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::deliver::Admitted;
use super::{Offer, Toolkit, Trigger};
use crate::delivery::{self, Body, CONTENDERS, Candidate, Layout};
use crate::error::Result;
use crate::offer::Ranking;
use crate::session::CONCURRENCY;
use crate::skill::Digest;
use crate::sync::blocking;

/// No entry takes fewer tokens, which bounds how many matches a listing can use.
const LEAST_ENTRY_TOKENS: usize = 4;

impl Toolkit {
    /// The toolkit for a conversation that begins with `task`. [`Middleware`](crate::Middleware)
    /// calls this by itself.
    ///
    /// Where the listing doesn't fit, the best matches for the task are listed, and with
    /// `eager: auto` the likeliest bodies are added. Both go after the stable block. This is
    /// decided once: a toolkit that has a task is returned as it is.
    pub async fn for_task(&self, task: &str) -> Result<Self> {
        let Self { agent, layout: base, has_task } = self;
        let is_auto = agent.selection.settings.is_auto();
        if *has_task || !(base.is_open() || is_auto) {
            return Ok(Self { has_task: true, ..self.clone() });
        }
        let (selection, layout, text) = (agent.selection.clone(), base.clone(), task.to_owned());
        let choose = move |rankings: &[Ranking]| {
            let (mut matches, mut candidates) = (Vec::new(), Vec::new());
            for ranking in rankings {
                let most = selection.limit() / LEAST_ENTRY_TOKENS;
                let best = ranking.best(most, |member| layout.wants_listing(member));
                matches.extend(best.into_iter().map(|found| found.member));
                if is_auto {
                    let best = ranking.best(CONTENDERS, |_| true);
                    let best: Vec<_> = best.iter().map(|it| (it.member, it.score)).collect();
                    candidates = Candidate::likely(&selection, &layout, &text, &best);
                }
            }
            (matches, candidates)
        };
        let ((matches, candidates), warning) = agent.rank(vec![task.to_owned()], choose).await?;

        let admitted = agent.admit_all(candidates.iter().map(|c| c.member).collect()).await;
        let (planning, from, offers) = (agent.clone(), base.clone(), admitted.clone());
        let layout = blocking(move || {
            let offers = candidates.into_iter().zip(planning.bodies(offers)).collect();
            let mut layout = delivery::extend(&planning.selection, &from, &matches, offers);
            layout.warnings.extend(warning);
            Ok(Arc::new(layout))
        })
        .await?;
        agent.announce_all(&layout, &admitted).await;
        Ok(Self { agent: agent.clone(), layout, has_task: true })
    }
}

impl Offer {
    /// The layout before there is a task.
    pub(super) async fn lay_out(self: &Arc<Self>) -> Result<Arc<Layout>> {
        let memo = &self.selection.memo;
        let admitted = self.admit_all(self.selection.eager.clone()).await;
        let key = digest(&admitted);
        let plan = async {
            let (agent, admitted) = (self.clone(), admitted.clone());
            let layout = blocking(move || delivery::plan(&agent.selection, agent.bodies(admitted)));
            let layout = layout.await?;
            layout.warnings.iter().for_each(|w| tracing::warn!(code = w.code, "{w}"));
            Ok(layout)
        };
        let base = memo.get(key, plan).await?;
        self.announce_all(&base, &admitted).await;
        if !self.selection.settings.is_auto() || base.is_open() {
            return Ok(base);
        }

        let (selection, from) = (self.selection.clone(), base.clone());
        let small =
            memo.get(key, blocking(move || Ok(Candidate::small(&selection, &from)))).await?;
        if small.is_empty() {
            return Ok(base);
        }
        let admitted = self.admit_all(small.iter().map(|small| small.member).collect()).await;
        let key = Digest::of(format!("{key} {}", digest(&admitted)));
        let (agent, offers) = (self.clone(), admitted.clone());
        let extend = blocking(move || {
            let offers = small.iter().copied().zip(agent.bodies(offers)).collect();
            Ok(delivery::extend(&agent.selection, &base, &[], offers))
        });
        let layout = memo.get(key, extend).await?;
        self.announce_all(&layout, &admitted).await;
        Ok(layout)
    }

    async fn admit_all(&self, members: Vec<usize>) -> Vec<Result<Admitted>> {
        let admissions = stream::iter(members).map(|member| self.admit(member, Trigger::Eager));
        admissions.buffered(CONCURRENCY).collect().await
    }

    fn bodies(&self, admitted: Vec<Result<Admitted>>) -> Vec<Result<Body>> {
        let body = |admitted: Admitted| Body {
            text: self.frame(&admitted).into(),
            has_files: admitted.skill.resources().next().is_some(),
        };
        admitted.into_iter().map(|outcome| outcome.map(body)).collect()
    }

    /// Announces those of `admitted` that are in the prompt.
    async fn announce_all(&self, layout: &Layout, admitted: &[Result<Admitted>]) {
        let inlined: HashMap<_, _> = layout.inlined.iter().map(|(at, text)| (at, text)).collect();
        for admitted in admitted.iter().flatten() {
            if let Some(text) = inlined.get(&admitted.member) {
                self.announce(&admitted.skill, Trigger::Eager, None, text).await;
            }
        }
    }
}

/// All that a plan depends on beyond its selection.
fn digest(admitted: &[Result<Admitted>]) -> Digest {
    Digest::of_parts(admitted.iter().map(|outcome| match outcome {
        Ok(admitted) => admitted.skill.digest().into(),
        Err(error) => <[u8; 32]>::from(Digest::of(error.to_string())),
    }))
}
