//! A policy applied to a catalog: the skills that one agent has, and the names it knows them by.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

use super::pattern::Pattern;
use super::{Renderer, Settings};
use crate::catalog::{Catalog, Entry, Range};
use crate::error::Diagnostic;
use crate::skill::SkillName;
use crate::sync::Memo;
use crate::tokens::Meter;

/// Made once per catalog revision and policy.
#[derive(Debug)]
pub(crate) struct Selection {
    pub settings: Arc<Settings>,
    pub renderer: Renderer,
    pub meter: Meter,
    /// In order of priority.
    pub eager: Vec<MemberId>,
    pub(super) always_listed: Vec<MemberId>,
    /// How many members are [`Wish::SearchOnly`].
    pub(super) search_only: usize,
    pub warnings: Vec<Diagnostic>,
    /// Layouts, by the eager skills' bytes, and what ranking needs.
    pub memo: Memo,
    /// In the order of `names`, or else by name.
    pub(super) members: Vec<Member>,
    pub(super) by_name: HashMap<Arc<str>, MemberId>,
    /// The policy's `names`, if it has any, and its `exclude`.
    pub(super) granted: Option<Vec<Pattern>>,
    pub(super) excluded: Vec<Pattern>,
}

/// One of a selection's members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemberId(pub(super) usize);

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// What the model calls it.
    pub name: Arc<str>,
    pub entry: Arc<Entry>,
    pub range: Option<Range>,
    pub wish: Wish,
}

/// How the operator wants a skill delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wish {
    Eager,
    /// Lazily, and always with its whole description.
    Listed,
    Lazy,
    SearchOnly,
}

impl Selection {
    pub(crate) fn members(&self) -> impl ExactSizeIterator<Item = (MemberId, &Member)> {
        self.members.iter().enumerate().map(|(at, member)| (MemberId(at), member))
    }

    /// The members that the model may know of.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (MemberId, &Member)> {
        self.members().filter(|(_, member)| !member.entry.hidden)
    }

    pub(crate) fn exactly(&self, name: &str) -> Option<MemberId> {
        self.by_name.get(name).copied()
    }

    /// The member that is this skill.
    pub(crate) fn holding(&self, entry: &Entry) -> Option<MemberId> {
        let is_it = |id: &MemberId| self[*id].entry.id() == entry.id();
        let by_name = self.exactly(entry.name.as_str()).filter(is_it);
        by_name.or_else(|| self.members().map(|(id, _)| id).find(is_it))
    }

    /// Finds a member by any name that `catalog` knows it by, forgiving a model's `PDF Tools` for
    /// `pdf-tools`. A name that says where a skill is never gives its namesake.
    pub(crate) fn position(&self, catalog: &Catalog, name: &str) -> Option<MemberId> {
        if let Some(id) = self.exactly(name) {
            return Some(id);
        }
        let name = &name[..name.floor_char_boundary(1024)];
        let is_bare = !name.contains(['/', ':']);
        match catalog.lookup(name).or_else(|| catalog.unqualified(name)) {
            Some(entry) if is_bare => self.exactly(entry.name.as_str()),
            Some(entry) => self.holding(entry),
            None if is_bare => self.exactly(SkillName::normalise(name)?.as_str()),
            None => None,
        }
    }

    /// Whether a member may be the namesake of a skill in a source that is down. It is then eager
    /// only if the operator has named it.
    pub(super) fn may_be_namesake(&self, id: MemberId) -> bool {
        self[id].entry.qualified.is_some() && self.granted.is_none()
    }

    /// Whether a skill that is added to a source later may join it.
    pub(crate) fn is_open_ended(&self) -> bool {
        self.granted.as_ref().is_none_or(|granted| granted.iter().any(Pattern::is_glob))
    }

    /// Whether the policy allows `entry`, be it in the catalog or not.
    pub(crate) fn allows(&self, entry: &Entry) -> bool {
        let matches = |patterns: &Vec<Pattern>| patterns.iter().any(|it| it.matches(entry));
        self.granted.as_ref().is_none_or(matches) && !self.shuts_out(entry)
    }

    pub(super) fn shuts_out(&self, entry: &Entry) -> bool {
        self.excluded.iter().any(|pattern| pattern.matches(entry))
            || self.settings.filter.as_ref().is_some_and(|filter| !(filter.keeps)(entry))
    }
}

impl Index<MemberId> for Selection {
    type Output = Member;

    fn index(&self, id: MemberId) -> &Member {
        &self.members[id.0]
    }
}
