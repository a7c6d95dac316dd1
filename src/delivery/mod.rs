//! How skills reach the model: the operator's policy, the stable block and the notes that fit it to
//! a budget, and the text that results. Nothing here does I/O.

mod budget;
mod held;
mod layout;
mod listing;
mod note;
mod pattern;
mod plan;
mod planner;
mod policy;
mod prompts;
mod reader;
mod render;
mod select;
mod selection;
mod settings;
mod tools;
mod update;

use budget::Budget;
pub(crate) use held::{Block, Held, Kind};
pub(crate) use layout::{Layout, Reason};
use listing::Length;
pub(crate) use listing::search_answer;
pub(crate) use note::{MOST_ENTRIES, Note, Suggestion, Wanted};
pub use plan::{Decision, Delivery, Plan, PlannedNote};
pub(crate) use planner::{Body, plan};
pub use policy::{Overflow, Policy};
pub(crate) use prompts::Prompt;
pub use reader::user_text;
pub(crate) use reader::{Envelope, Reader};
use render::Renderer;
pub(crate) use select::Leeway;
pub(crate) use selection::{Member, MemberId, Selection, Wish};
use settings::Settings;
pub(crate) use tools::{LoadArguments, ReadArguments, SearchArguments, Tool};
pub use update::Restored;
pub(crate) use update::Update;
