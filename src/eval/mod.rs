//! Testing that skills trigger on the prompts that they are for, and on no others.
//!
//! ```
//! use skillbelt::{Toolkit, eval::Suite};
//!
//! # #[tokio::main] async fn main() -> skillbelt::Result<()> {
//! let toolkit = Toolkit::from_folder("examples/skills").await?;
//! let report = Suite::of(&toolkit).await?.run().await?;
//! assert!(report.cases > 0 && report.passed == report.cases, "{:?}", report.failures());
//! # Ok(()) }
//! ```

#[cfg(all(feature = "testing", feature = "http"))]
mod ask;
mod files;
mod junit;
mod offline;
mod report;

use std::path::Path;

#[cfg(all(feature = "testing", feature = "http"))]
pub use ask::Asking;
use futures_util::{StreamExt, stream};
pub use report::{Confusion, DeliveryCost, Outcome, Report, SkillScore, Trial};
use serde::Serialize;

use crate::delivery::MemberId;
use crate::error::{Diagnostic, Result, Severity};
use crate::session::CONCURRENCY;
use crate::sync::blocking;
use crate::toolkit::Toolkit;

/// Cases, and the agent to try them on.
///
/// Search goes by a skill's own cases too. Here it doesn't, or each would be its own answer.
#[derive(Debug)]
pub struct Suite {
    toolkit: Toolkit,
    cases: Vec<Case>,
    files: usize,
    problems: Vec<Diagnostic>,
}

/// A conversation, and what its last message should trigger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Case {
    /// The file that it is in.
    pub file: String,
    /// Its place there, from 1.
    pub number: usize,
    /// The user's messages. There is at least one.
    pub turns: Vec<String>,
    /// The skill that it is about. With none, no skill at all should trigger.
    pub skill: Option<String>,
    /// Whether that skill should trigger, or must not.
    pub should_trigger: bool,
}

impl Suite {
    /// The cases that the agent's skills keep in their own folders. Each skill is fetched.
    pub async fn of(toolkit: &Toolkit) -> Result<Self> {
        let mut suite = Self::empty(toolkit).await?;
        let (offer, members) = (&toolkit.offer, toolkit.offer.selection.members());
        let members: Vec<_> = members.map(|(id, _)| id).collect();
        let fetch = |at: usize| offer.activate(members[at]);
        let mut skills = stream::iter(0..members.len()).map(fetch).buffered(CONCURRENCY);
        while let Some(skill) = skills.next().await {
            match skill {
                Ok(named) => suite.add_own(&named),
                Err(error) => suite.problems.push(error.into()),
            }
        }
        // An agent that names a skill which failed has failed too.
        if offer.selection.is_open_ended() {
            let mut failed: Vec<_> = offer.session.catalog().failed().collect();
            failed.retain(|failed| failed.why.severity == Severity::Error);
            failed.sort_by_key(|failed| &failed.name);
            suite.problems.extend(failed.into_iter().map(|failed| failed.why.clone()));
        }
        Ok(suite)
    }

    /// The cases in these files and folders, and no others.
    pub async fn read(toolkit: &Toolkit, paths: &[impl AsRef<Path> + Sync]) -> Result<Self> {
        let mut suite = Self::empty(toolkit).await?;
        let paths: Vec<_> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
        blocking(move || suite.add_paths(&paths).map(|()| suite)).await
    }

    async fn empty(toolkit: &Toolkit) -> Result<Self> {
        let toolkit = toolkit.afresh(toolkit.offer.policy.clone().without_cases()).await?;
        Ok(Self { toolkit, cases: Vec::new(), files: 0, problems: Vec::new() })
    }

    /// The cases, in the order of their files.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// What was left out. An error is a file whose cases can't be run.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    fn member(&self, case: &Case) -> Option<MemberId> {
        self.toolkit.offer.selection.exactly(case.skill.as_deref()?)
    }
}
