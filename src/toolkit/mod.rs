//! A session and its plan: the prompt block, the tools, and the answers to their calls.

mod builder;
mod calls;
mod deliver;
mod hooks;
mod planning;
mod read;
mod restore;
mod search;
#[cfg(feature = "mcp")]
mod served;
mod snapshot;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use builder::ToolkitBuilder;
pub use hooks::{Event, Hooks, Trigger};
pub use restore::Restored;
#[cfg(feature = "mcp")]
pub(crate) use served::{Served, Versions};
pub use snapshot::Snapshot;

use crate::catalog::{Entry, Release};
use crate::delivery::{Layout, Plan, Policy, Selection};
use crate::error::{Diagnostic, Result};
use crate::offer::Offer;
use crate::session::{Changes, Client, Session, SessionBuilder, Skill};
use crate::source::Folder;
use crate::sync::blocking;
use crate::tool::ToolSpec;

/// What one conversation's model gets of a session's skills.
///
/// The prompt block and the tools are fixed when it is made, and are the same bytes in every
/// process for the same skills and policy. Clones share one conversation.
///
/// ```
/// use serde_json::json;
/// use skillbelt::{ToolCall, Toolkit};
///
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// let toolkit = Toolkit::from_folder("examples/skills").await?;
/// assert!(toolkit.system_prompt().contains("refund-policy: "));
///
/// let call = ToolCall::new("1", "load_skill_reference", json!({ "name": "refund-policy" }));
/// assert!(toolkit.call(&call).await.text.contains("30 days"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Toolkit {
    agent: Arc<Offer>,
    layout: Arc<Layout>,
    /// Whether the layout has been decided for a task, and so is final.
    has_task: bool,
}

impl Toolkit {
    /// Offers every skill under `folder` lazily. For more than one task, keep a [`Client`] or
    /// [`Skills`](crate::Skills) instead, so that the tasks share the work.
    pub async fn from_folder(folder: impl Into<PathBuf>) -> Result<Self> {
        let client = Client::builder().source("default", Folder::new(folder)).build()?;
        Self::new(client.session("default").await?, &Policy::new()).await
    }

    /// Plans `session`'s skills under `policy`, activating the eager ones.
    pub async fn new(session: Session, policy: &Policy) -> Result<Self> {
        Self::assemble(session, policy, Hooks::new()).await
    }

    /// Starts a toolkit on a session that is yet to open, for hooks, locks and resuming.
    pub fn builder(session: SessionBuilder) -> ToolkitBuilder {
        ToolkitBuilder::new(Ok(session))
    }

    async fn assemble(session: Session, policy: &Policy, hooks: Hooks) -> Result<Self> {
        let settings = policy.settings();
        let select = async {
            let (session, settings) = (session.clone(), settings.clone());
            blocking(move || Selection::new(session.catalog(), settings)).await
        };
        let selection = session.catalog().memo.get(settings.key(), select).await;
        let selection = selection.map_err(|error| session.explain(error))?;
        let agent = Arc::new(Offer { session, selection, hooks, loaded: Mutex::default() });

        let layout = agent.lay_out().await?;
        Ok(Self { agent, layout, has_task: false })
    }

    /// The text to add to the system prompt. It is empty if the model has no skills.
    pub fn system_prompt(&self) -> &str {
        &self.layout.prompt
    }

    /// The same text in two parts: the one that all of this agent's conversations share, which is
    /// the one to mark for prompt caching, and the one that depends on the task.
    pub fn prompt_blocks(&self) -> (&str, &str) {
        self.layout.blocks()
    }

    pub(crate) fn marks(&self) -> &[String] {
        &self.agent.selection.renderer.marks
    }

    /// The tools to offer. One that would have nothing to give is left out.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.layout.tools
    }

    /// Whether a call of `tool` is for [`call`](Self::call) to answer, and not for the host.
    pub fn handles(&self, tool: &str) -> bool {
        self.tools().iter().any(|spec| spec.name == tool)
    }

    /// Where the plan differs from the policy: skills demoted, or left out of the listing.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.layout.warnings
    }

    /// Each skill's delivery, cost and reason. This counts tokens, which making a toolkit avoids
    /// where it can.
    pub async fn plan(&self) -> Result<Plan> {
        let Self { agent, layout, .. } = self.clone();
        blocking(move || Ok(Plan::count(&agent.selection, &layout))).await
    }

    /// This agent's skills, hidden ones included, each with the release that it gets.
    pub fn skills(&self) -> impl Iterator<Item = (&Entry, &Release)> {
        self.agent.selection.members.iter().filter_map(|member| {
            Some((&*member.entry, member.entry.select(member.range.as_ref()).ok()?))
        })
    }

    /// Activates one of this agent's skills for the host to read, without delivering it.
    pub async fn activate(&self, name: &str) -> Result<Skill> {
        self.agent.activate(self.agent.member(name)?).await
    }

    /// The session underneath.
    pub fn session(&self) -> &Session {
        &self.agent.session
    }

    /// [`Session::changes`] for this agent's skills alone, each within its version range.
    pub async fn changes(&self) -> Result<Changes> {
        let Selection { members, settings, .. } = &*self.agent.selection;
        let wanted = members.iter().map(|member| (&member.entry, member.range.clone())).collect();
        self.session().changes_of(wanted, settings.names.is_none()).await
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skills = self.agent.selection.members.len();
        f.debug_struct("Toolkit").field("skills", &skills).finish_non_exhaustive()
    }
}
