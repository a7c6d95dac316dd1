//! How skills reach the model: the operator's policy, the plan that fits it to a budget, and the
//! text that results. Nothing here does I/O.

mod auto;
mod layout;
mod listing;
mod plan;
mod planner;
mod policy;
mod prompts;
mod render;
mod selection;
mod task;
mod tools;

pub(crate) use auto::{CONTENDERS, Candidate};
pub(crate) use layout::{Layout, Reason};
pub(crate) use listing::{Length, Listing};
pub use plan::{Decision, Delivery, Plan};
pub(crate) use planner::{Body, plan};
pub(crate) use policy::{Choice, Settings};
pub use policy::{Overflow, Policy};
pub(crate) use prompts::Prompt;
pub(crate) use render::Renderer;
pub(crate) use selection::{Member, Selection};
pub(crate) use task::extend;
pub(crate) use tools::{LoadArguments, ReadArguments, SearchArguments, Tool};
