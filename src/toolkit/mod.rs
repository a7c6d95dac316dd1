//! The host's handle on an offer and one conversation with it: the prompt block, the tools, the
//! answers to their calls, and each turn's note.

mod builder;
mod calls;
mod lock;
mod notes;
mod resume;
mod update;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub use self::lock::Relocked;
pub use builder::ToolkitBuilder;
pub(crate) use notes::Draft;

use crate::catalog::{Entry, Release};
use crate::conversation::{Basis, Conversation, Opening};
use crate::delivery::{Held, Kind, Layout, Leeway, Plan, Policy, Reader};
use crate::error::{Diagnostic, Result};
use crate::offer::{Hooks, Offer, Trigger};
use crate::search::Results;
use crate::session::{Client, Session, SessionBuilder, Skill};
use crate::source::Folder;
use crate::sync::lock;
use crate::tool::ToolSpec;

/// What an agent offers one conversation.
///
/// The prompt block and the tools are fixed when it is made, and are the same bytes in every
/// process for the same skills and policy. All that comes later is appended. Clones share one
/// conversation.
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
    pub(crate) offer: Arc<Offer>,
    pub(crate) opening: Arc<Opening>,
    conversation: Arc<Mutex<Conversation>>,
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
        Self::begin(session, policy.clone(), Hooks::new()).await
    }

    /// Starts a toolkit on a session that is yet to open, for hooks, locks and resuming.
    pub fn builder(session: SessionBuilder) -> ToolkitBuilder {
        ToolkitBuilder::new(Ok(session))
    }

    #[tracing::instrument(name = "plan", target = "skillbelt::plan", skip_all)]
    async fn begin(session: Session, policy: Policy, hooks: Hooks) -> Result<Self> {
        let is_partial = session.is_locked() || session.failures().next().is_some();
        let leeway = if is_partial { Leeway::Excluded } else { Leeway::Withdrawn };
        let offer = Offer::new(session, policy, hooks, leeway).await?;
        let opening = Self::open(&offer, None).await?;
        Ok(Self { offer, opening, conversation: Arc::default() })
    }

    /// Plans an opening, and announces the bodies that an earlier plan's prompt didn't have.
    async fn open(offer: &Arc<Offer>, earlier: Option<&Held>) -> Result<Arc<Opening>> {
        let (layout, inlined) = offer.lay_out().await?;
        for named in &inlined {
            if let Some(body) = layout.held.get(Kind::Body, &named.name)
                && !earlier.is_some_and(|held| held.has(Kind::Body, &named.name))
            {
                offer.announce(&named.skill, Trigger::Eager, None, &body.text).await;
            }
        }
        Ok(Arc::new(Opening { layout, inlined, basis: Basis::Policy }))
    }

    /// The same conversation under a policy with another margin. A prompt that was sent earlier
    /// stays as it is.
    pub(crate) async fn replanned(&self, policy: Policy) -> Result<Self> {
        let mut toolkit = Self { offer: self.offer.under(policy).await?, ..self.clone() };
        if let Basis::Policy | Basis::Task(_) = &self.opening.basis {
            toolkit.opening = Self::open(&toolkit.offer, Some(&self.layout().held)).await?;
        }
        if let Basis::Task(task) = &self.opening.basis {
            toolkit.opening = toolkit.for_task(task).await?.opening;
        }
        Ok(toolkit)
    }

    /// A new toolkit, with other names for those of its tools whose names the host has `taken`.
    pub(crate) async fn beside(self, taken: &[&str]) -> Result<Self> {
        let is_taken = |spec: &ToolSpec| taken.contains(&spec.name.as_str());
        if !self.tools().iter().any(is_taken) {
            return Ok(self);
        }
        let mut policy = self.offer.policy.clone();
        for (tool, spec) in self.layout().offered.iter().zip(self.tools()) {
            if is_taken(spec) {
                policy = policy.with_tool_name(*tool, &format!("skillbelt_{}", spec.name));
            }
        }
        let offer = Box::pin(self.offer.under(policy)).await?;
        let opening = Box::pin(Self::open(&offer, Some(&self.layout().held))).await?;
        Ok(Self { offer, opening, ..self })
    }

    /// A new conversation on the same session, under `policy`.
    pub(crate) async fn afresh(&self, policy: Policy) -> Result<Self> {
        let offer = self.offer.under(policy).await?;
        let opening = Self::open(&offer, Some(&self.layout().held)).await?;
        Ok(Self { offer, opening, conversation: Arc::default() })
    }

    /// A copy that goes its own way from here.
    pub(crate) fn fork(&self) -> Self {
        Self { conversation: Arc::new(Mutex::new(self.conversation().clone())), ..self.clone() }
    }

    pub(crate) fn conversation(&self) -> MutexGuard<'_, Conversation> {
        lock(&self.conversation)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.opening.layout
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.offer.selection.renderer.reader
    }

    /// The text to add to the system prompt. It is empty if the model has no skills.
    pub fn system_prompt(&self) -> &str {
        &self.layout().prompt
    }

    /// The same text in two parts: the one that all of this agent's conversations share, which is
    /// the one to mark for prompt caching, and the one that [`for_task`](Self::for_task) adds.
    pub fn prompt_blocks(&self) -> (&str, &str) {
        self.layout().blocks()
    }

    /// The tools to offer. One that would have nothing to give is left out.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.layout().tools
    }

    /// Whether a call of `tool` is for [`call`](Self::call) to answer, and not for the host.
    pub fn handles(&self, tool: &str) -> bool {
        self.tools().iter().any(|spec| spec.name == tool)
    }

    /// Where the plan differs from the policy: skills demoted, or left out of the listing.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.layout().warnings
    }

    /// Each skill's delivery, cost and reason. This counts tokens, which making a toolkit avoids
    /// where it can.
    pub async fn plan(&self) -> Result<Plan> {
        self.plan_turns(&[""; 0]).await
    }

    /// This agent's skills, hidden ones included, each with the release that it gets.
    pub fn skills(&self) -> impl Iterator<Item = (&Entry, &Release)> {
        self.offer.selection.members().filter_map(|(_, member)| {
            Some((&*member.entry, member.entry.select(member.range.as_ref()).ok()?))
        })
    }

    /// Activates one of this agent's skills for the host to read, without delivering it.
    pub async fn activate(&self, name: &str) -> Result<Skill> {
        Ok(self.named_by_host(name).await?.skill)
    }

    /// What it costs to load one of this agent's skills: its instructions and its list of files, in
    /// their frame. The skill is fetched, but not delivered.
    pub async fn load_tokens(&self, name: &str) -> Result<usize> {
        Ok(self.offer.load_tokens(&self.named_by_host(name).await?).await)
    }

    /// The `limit` best matches for `query` among the skills that this agent's model may load,
    /// listed or not. No skill is downloaded.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
    /// let toolkit = skillbelt::Toolkit::from_folder("examples/skills").await?;
    /// let found = toolkit.search("the customer wants a refund", 3).await?;
    /// assert_eq!(found.hits[0].name, "refund-policy");
    /// # Ok(()) }
    /// ```
    pub async fn search(&self, query: &str, limit: usize) -> Result<Results> {
        self.offer.search(query, limit).await
    }

    /// The session underneath.
    pub fn session(&self) -> &Session {
        &self.offer.session
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skills = self.offer.selection.members().len();
        f.debug_struct("Toolkit").field("skills", &skills).finish_non_exhaustive()
    }
}
