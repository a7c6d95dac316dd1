//! Fetching what a plan or a note needs, and no more. A plan is made once for all conversations
//! that get the same bytes.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{Admitted, Named, Offer, Trigger};
use crate::delivery::{self, Body, Kind, Layout, Note, Wanted};
use crate::error::Result;
use crate::session::CONCURRENCY;
use crate::skill::Digest;
use crate::sync::blocking;

impl Offer {
    /// The stable block and the tools, and the skills that the block holds whole.
    pub(crate) async fn lay_out(self: &Arc<Self>) -> Result<(Arc<Layout>, Vec<Named>)> {
        let eager = &self.selection.eager;
        let admit = |at: usize| self.admit_member(eager[at], Trigger::Eager);
        let admitted: Vec<_> =
            stream::iter(0..eager.len()).map(admit).buffered(CONCURRENCY).collect().await;
        let plan = async {
            let (offer, admitted) = (self.clone(), admitted.clone());
            let plan =
                move || delivery::plan(&offer.selection, &offer.policy, offer.bodies(&admitted));
            let layout = blocking(plan).await?;
            layout.warnings.iter().for_each(|w| tracing::warn!(code = w.code, "{w}"));
            Ok(layout)
        };
        let layout = self.selection.memo.get(digest(&admitted), plan).await?;
        let inlined = whole(admitted, |name| layout.held.has(Kind::Body, name));
        Ok((layout, inlined))
    }

    /// A note of at most `limit` tokens, and the skills that it holds whole. `versions` has, for
    /// each wanted body, the one that the conversation is on.
    pub(crate) async fn write_note(
        self: &Arc<Self>,
        wanted: Wanted,
        versions: Vec<Option<Named>>,
        limit: usize,
    ) -> Result<(Note, Vec<Named>)> {
        let (offer, mut admitted) = (self.clone(), Vec::new());
        for (id, version) in wanted.bodies.iter().zip(versions) {
            admitted.push(match version {
                Some(named) => self.admit(named, Trigger::Auto).await,
                None => self.admit_member(*id, Trigger::Auto).await,
            });
        }
        blocking(move || {
            let note = wanted.write(&offer.selection, offer.bodies(&admitted), limit);
            let inlined = whole(admitted, |name| note.body(name).is_some());
            Ok((note, inlined))
        })
        .await
    }

    fn bodies(&self, admitted: &[Result<Admitted>]) -> Vec<Result<Body>> {
        let body =
            |outcome: &Result<Admitted>| Ok(self.body(outcome.as_ref().map_err(Clone::clone)?));
        admitted.iter().map(body).collect()
    }
}

fn whole(admitted: Vec<Result<Admitted>>, is_in: impl Fn(&str) -> bool) -> Vec<Named> {
    let named = admitted.into_iter().flatten().map(|admitted| admitted.named);
    named.filter(|named| is_in(&named.name)).collect()
}

/// All that a plan depends on beyond its selection.
fn digest(admitted: &[Result<Admitted>]) -> Digest {
    Digest::of_parts(admitted.iter().map(|outcome| match outcome {
        Ok(admitted) => admitted.named.skill.digest().into(),
        Err(error) => <[u8; 32]>::from(Digest::of(error.to_string())),
    }))
}
