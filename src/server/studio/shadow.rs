//! In the default source, a skill of the folder wins over the library's skill of that name.

use super::workspace::Workspace;
use crate::{Session, SkillName};

pub(super) struct Shadows<'a> {
    source: &'a str,
    session: Option<Session>,
}

impl<'a> Shadows<'a> {
    /// A source that can't be listed shadows nothing, so that this never fails a write that was made.
    pub(super) async fn of(workspace: &Workspace, source: &'a str) -> Self {
        let open = async {
            let skills = workspace.current().await.ok()?.skills;
            skills.sources().find(|named| named.name == source && named.kind == "default")?;
            skills.client().session(source).await.ok()
        };
        Self { source, session: open.await }
    }

    pub(super) fn covers(&self, name: &SkillName) -> bool {
        let catalog = self.session.as_ref().map(Session::catalog);
        catalog.is_some_and(|catalog| catalog.local_file(name.as_str()).is_some())
    }

    /// Where the library's skill of that name is found.
    pub(super) fn address(&self, name: &SkillName) -> String {
        let mut shadowed = self.session.iter().flat_map(|session| session.catalog().shadowed());
        match shadowed.find(|entry| entry.name == *name && entry.release.digest.is_some()) {
            Some(entry) => entry.id().to_owned(),
            None => format!("{}/{name}", self.source),
        }
    }
}
