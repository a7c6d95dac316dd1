//! Bringing loaded skills back after the host has shortened the transcript.

use super::calls::Holds;
use super::{Toolkit, Trigger};
use crate::delivery::{Delivery, Prompt};
use crate::error::Result;
use crate::sync::{blocking, lock};

/// The skills that a shortened transcript had lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// What to add to the conversation. It is empty if nothing was lost.
    pub text: String,
    /// The skills that `text` holds whole, the most recently loaded first.
    pub restored: Vec<String>,
    /// The ones that didn't fit or can no longer be delivered. `text` names them if there is room.
    pub omitted: Vec<String>,
}

impl Toolkit {
    /// Gathers the loaded skills that the transcript no longer holds, the latest first, into a
    /// text of at most `budget` tokens.
    pub(crate) async fn restore(&self, holds: Holds<'_>, budget: usize) -> Result<Restored> {
        let agent = &self.agent;
        let loaded = lock(&agent.loaded).clone();
        let mut lost = Vec::new();
        for member in loaded.into_iter().rev() {
            if self.layout.reasons[member].delivery() != Delivery::Eager {
                let admitted = agent.admit(member, Trigger::Restore).await.ok();
                let framed = admitted.map(|admitted| (agent.frame(&admitted), admitted.skill));
                if !framed.as_ref().is_some_and(|(text, _)| holds(text)) {
                    lost.push((agent.selection.members[member].id.clone(), framed));
                }
            }
        }

        let selection = agent.selection.clone();
        let choose = move || {
            let (renderer, meter) = (&selection.renderer, &selection.meter);
            let render = |kept: &[bool]| {
                let (mut texts, mut result) = (Vec::new(), Restored::default());
                for ((name, framed), kept) in lost.iter().zip(kept) {
                    match framed.as_ref().filter(|_| *kept) {
                        Some((text, _)) => {
                            texts.push(text.as_str());
                            result.restored.push(name.clone());
                        }
                        None => result.omitted.push(name.clone()),
                    }
                }
                let sections = [
                    (Prompt::Restored, "skills", texts.join("\n")),
                    (Prompt::NotRestored, "names", result.omitted.join(", ")),
                ];
                let present = sections.iter().filter(|(.., value)| !value.is_empty());
                let filled =
                    present.map(|(prompt, key, value)| renderer.fill(*prompt, &[(key, value)]));
                Restored { text: filled.collect::<Vec<_>>().join("\n\n"), ..result }
            };
            let limit = meter.limit(budget);
            let fits = |text: &str| text.len() <= limit || meter.count(text) <= limit;

            let mut kept = vec![true; lost.len()];
            if !fits(&render(&kept).text) {
                kept.fill(false);
                for at in 0..kept.len() {
                    kept[at] = true;
                    kept[at] = fits(&render(&kept).text);
                }
            }
            let mut result = render(&kept);
            if !fits(&result.text) {
                result.text.clear();
            }
            let delivered = lost
                .into_iter()
                .zip(kept)
                .filter_map(|((_, framed), kept)| framed.filter(|_| kept));
            Ok((result, delivered.collect::<Vec<_>>()))
        };
        let (result, delivered) = blocking(choose).await?;
        for (text, skill) in delivered {
            agent.announce(&skill, Trigger::Restore, None, &text).await;
        }
        Ok(result)
    }
}
