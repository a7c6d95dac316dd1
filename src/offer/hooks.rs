//! How a host watches deliveries, and refuses them.

use std::fmt;
use std::sync::Arc;

use crate::session::Skill;

type Gate = dyn Fn(&Skill, Trigger) -> Result<(), String> + Send + Sync;
type Observer = dyn Fn(&Event<'_>) + Send + Sync;

/// Callbacks for one toolkit. They run on the async threads, so they must not block.
///
/// ```
/// let hooks = skillbelt::Hooks::new()
///     .allow(|skill, _| match skill.allowed_tools() {
///         [] => Ok(()),
///         _ => Err("it needs tools that this agent doesn't have".into()),
///     })
///     .observe(|event| println!("{}: {} tokens", event.skill.name(), event.tokens));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Hooks {
    pub(super) gate: Option<Arc<Gate>>,
    pub(super) observer: Option<Arc<Observer>>,
}

impl Hooks {
    /// Allows everything and observes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn allows(&self, skill: &Skill, trigger: Trigger) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate(skill, trigger).is_ok())
    }

    /// Asks `gate` before any of a skill's instructions or files reach the model. The model is
    /// told the reason for a refusal.
    pub fn allow(
        self,
        gate: impl Fn(&Skill, Trigger) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { gate: Some(Arc::new(gate)), ..self }
    }

    /// Tells `observer` of every delivery.
    pub fn observe(self, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").finish_non_exhaustive()
    }
}

/// A skill's instructions, or a page of one of its files, on their way to the model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The skill, with its name and digest.
    pub skill: &'a Skill,
    /// What caused the delivery.
    pub trigger: Trigger,
    /// The file, for [`Trigger::Read`].
    pub path: Option<&'a str>,
    /// The size of the text.
    pub tokens: usize,
}

/// What causes a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trigger {
    /// The operator's eager list put it in the prompt.
    Eager,
    /// `eager: auto` guessed that a message needs it.
    Auto,
    /// The model loaded it.
    Load,
    /// The model read one of its files.
    Read,
    /// The host invoked it.
    Invoke,
    /// It was restored after compaction.
    Restore,
    /// The host moved the conversation to a new version of it.
    Update,
}
