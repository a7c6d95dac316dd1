//! Making a toolkit: afresh, on locked releases, or as it was in another process.

use futures_util::future::BoxFuture;

use super::{Hooks, Snapshot, Toolkit};
use crate::delivery::Policy;
use crate::error::Result;
use crate::session::SessionBuilder;

/// Opens a session and makes a [`Toolkit`] of it when awaited.
#[derive(Clone, Debug)]
#[must_use = "a toolkit is made only when this is awaited"]
pub struct ToolkitBuilder {
    session: Result<SessionBuilder>,
    policy: Policy,
    hooks: Hooks,
    start: Start,
}

#[derive(Clone, Debug)]
enum Start {
    Afresh,
    Locked(Snapshot),
    Resumed(Snapshot),
}

impl ToolkitBuilder {
    pub(crate) fn new(session: Result<SessionBuilder>) -> Self {
        Self { session, policy: Policy::new(), hooks: Hooks::new(), start: Start::Afresh }
    }

    /// Replaces the policy.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Lets the host watch and refuse deliveries, the eager ones included.
    pub fn hooks(self, hooks: Hooks) -> Self {
        Self { hooks, ..self }
    }

    /// Asks the sources for one tenant's skills.
    pub fn scope(self, scope: &str) -> Self {
        Self { session: self.session.map(|session| session.scope(scope)), ..self }
    }

    /// Starts a new conversation on exactly the releases in `lock`, or fails.
    pub fn locked(self, lock: &Snapshot) -> Self {
        Self { start: Start::Locked(lock.clone()), ..self }
    }

    /// Carries on the conversation that `snapshot` was taken of, with the same releases, prompt
    /// and tools, or fails. The policy no longer decides which skills there are, or their delivery.
    pub fn resume(self, snapshot: &Snapshot) -> Self {
        Self { start: Start::Resumed(snapshot.clone()), ..self }
    }
}

impl IntoFuture for ToolkitBuilder {
    type Output = Result<Toolkit>;
    type IntoFuture = BoxFuture<'static, Result<Toolkit>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { session, policy, hooks, start } = self;
        Box::pin(async move {
            match start {
                Start::Afresh => Toolkit::assemble(session?.await?, &policy, hooks).await,
                Start::Locked(lock) => {
                    let toolkit =
                        Toolkit::assemble(lock.open(session?, true).await?, &policy, hooks);
                    toolkit.await.map_err(|error| error.at("under the lock"))
                }
                Start::Resumed(snapshot) => {
                    snapshot.thaw(snapshot.open(session?, false).await?, &policy, hooks).await
                }
            }
        })
    }
}
