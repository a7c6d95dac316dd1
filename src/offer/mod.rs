//! What an agent offers.

mod ranking;

use std::sync::{Arc, Mutex};

pub(crate) use ranking::{Match, Ranking};

use crate::delivery::Selection;
use crate::session::Session;
use crate::toolkit::Hooks;

/// All of a toolkit that doesn't depend on its layout.
pub(crate) struct Offer {
    pub session: Session,
    pub selection: Arc<Selection>,
    pub hooks: Hooks,
    /// The members that were loaded into the conversation, the latest last.
    pub loaded: Mutex<Vec<usize>>,
}
