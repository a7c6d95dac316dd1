//! Making a toolkit: afresh, on locked releases, or as it was in another process.

use futures_util::future::BoxFuture;

use super::Toolkit;
use crate::conversation::Snapshot;
use crate::delivery::Policy;
use crate::error::Result;
use crate::offer::Hooks;
use crate::session::SessionBuilder;

/// Opens a session and makes a [`Toolkit`] of it when awaited.
#[derive(Clone, Debug)]
#[must_use = "a toolkit is made only when this is awaited"]
pub struct ToolkitBuilder {
    session: Result<SessionBuilder>,
    policy: Policy,
    hooks: Hooks,
    lock: Option<Snapshot>,
    resumed: Option<Snapshot>,
}

impl ToolkitBuilder {
    pub(crate) fn new(session: Result<SessionBuilder>) -> Self {
        Self { session, policy: Policy::new(), hooks: Hooks::new(), lock: None, resumed: None }
    }

    /// Replaces the policy.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn or_page_tokens(self, tokens: usize) -> Self {
        Self { policy: self.policy.or_page_tokens(tokens), ..self }
    }

    /// Lets the host watch and refuse deliveries, the eager ones included.
    pub fn hooks(self, hooks: Hooks) -> Self {
        Self { hooks, ..self }
    }

    /// Asks the sources for one tenant's skills.
    pub fn scope(self, scope: &str) -> Self {
        Self { session: self.session.map(|session| session.scope(scope)), ..self }
    }

    /// Offers exactly the releases in `lock`, a lock file or the result of [`Toolkit::lock`], or
    /// fails.
    pub fn locked(self, lock: &Snapshot) -> Self {
        Self { lock: Some(lock.clone()), ..self }
    }

    /// Carries on the conversation that `snapshot` was taken of, with the same prompt, tools and
    /// versions of the skills that it was given, or fails. All else is as today's policy has it.
    pub fn resume(self, snapshot: &Snapshot) -> Self {
        Self { resumed: Some(snapshot.clone()), ..self }
    }
}

impl IntoFuture for ToolkitBuilder {
    type Output = Result<Toolkit>;
    type IntoFuture = BoxFuture<'static, Result<Toolkit>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { session, policy, hooks, lock, resumed } = self;
        Box::pin(async move {
            let session = match (&lock, &resumed) {
                (Some(lock), _) => session?.reopen(lock.pins()?, lock.lock_key, true).await?,
                // Format 1 pinned every skill, and the conversation keeps those that can be had.
                (None, Some(resumed)) if let Some(pins) = &resumed.stored.lock => {
                    session?.reopen(pins.clone(), resumed.lock_key, false).await?
                }
                _ => session?.await?,
            };
            match (resumed, lock) {
                (Some(snapshot), _) => {
                    Box::pin(Toolkit::resume(session, policy, hooks, &snapshot)).await
                }
                (None, Some(_)) => {
                    let toolkit = Toolkit::begin(session, policy, hooks).await;
                    toolkit.map_err(|error| error.at("under the lock"))
                }
                (None, None) => Toolkit::begin(session, policy, hooks).await,
            }
        })
    }
}
