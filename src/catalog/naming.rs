//! The other ways in which people, models and skills name a skill: as its author typed it, by its
//! plugin or its category, and by its folder in a path.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Catalog, Entry};
use crate::skill::{SkillName, Whose, essence};

/// No name is longer, with all that can stand before it.
const MAX_LEN: usize = 1024;

/// Made when a name is first not found as it stands.
#[derive(Debug, Default)]
pub(super) struct Aliases {
    /// By the [`essence`] of each name that they have besides their own.
    entries: HashMap<String, Vec<Arc<Entry>>>,
    sources: HashSet<Arc<str>>,
}

impl Catalog {
    /// The skill whose author gave it this name, which isn't a valid one.
    pub(super) fn by_declared_name(&self, typed: &str) -> Option<&Arc<Entry>> {
        if SkillName::is_valid(typed) || typed.len() > MAX_LEN {
            return None;
        }
        let winners = || self.also_called(typed).filter(|entry| entry.qualified.is_none());
        let exactly = winners().find(|entry| entry.declared.as_deref() == Some(typed));
        // Any spelling of `Code Review` is the name of `code-review`, if there is one.
        let is_alike = |declared: &str| !declared.is_ascii() && essence(declared) == essence(typed);
        exactly
            .or_else(|| only(winners().filter(|it| it.declared.as_deref().is_some_and(is_alike))))
    }

    /// The skill that `plugin:name` or `category/name` means, or a name without the digits that keep
    /// it distinct. While the one that was meant may be missing, none is.
    pub(super) fn by_alias(&self, typed: &str) -> Option<&Arc<Entry>> {
        let (qualifiers, last) = split(typed);
        if typed.len() > MAX_LEN
            || self.may_be_missing(&SkillName::normalise(last)?)
            || !self.gaps.unknown.is_empty()
        {
            return None;
        }
        let source = qualifiers.first().filter(|first| self.has_source(first));
        let fits = |entry: &&Arc<Entry>| match qualifiers.is_empty() {
            true => entry.short_name().is_some_and(|it| it == last) || entry.was_stored_as(last),
            false => entry.answers_to(typed) && source.is_none_or(|it| *it == entry.source()),
        };
        let stored = SkillName::transliterate(last)?;
        let named = Some(self.named(last)).filter(|it| !it.is_empty());
        let named = named.unwrap_or_else(|| self.named(stored.as_str()));
        let others =
            || self.also_called(last).filter(|it| named.first().is_none_or(|n| n.name != it.name));
        let found = || named.iter().chain(others()).filter(fits);
        only(found()).or_else(|| only(found().filter(|entry| entry.qualified.is_none())))
    }

    /// The name in a model's `plugin:name` or `category/name`, if nothing here says that what stands
    /// before it means another skill. A library or an origin knows of no plugins or categories.
    pub(crate) fn unqualified(&self, typed: &str) -> Option<&Arc<Entry>> {
        let (qualifiers, last) = split(typed);
        let entry = self.lookup(last)?;
        if qualifiers.is_empty() {
            return Some(entry);
        }
        let is_placed = match typed.contains(':') {
            true => entry.plugin.is_some(),
            false => entry.folders().nth(1).is_some(),
        };
        let is_alone = self.named(entry.name.as_str()).len() == 1;
        let names_source = qualifiers.first().is_some_and(|first| self.has_source(first));
        (is_alone && !is_placed && !names_source).then_some(entry)
    }

    /// The skill that `from` means by the last folder of a path that goes this `way`. Of those so
    /// called, it is the one in the folders before it, and else the nearest.
    pub(crate) fn whose(&self, way: &[&str], from: &Entry) -> Option<Whose<Arc<Entry>>> {
        let (&folder, before) = way.split_last()?;
        // Any skill may be installed under `.claude/skills`.
        let telling = || before.iter().filter(|it| !it.starts_with('.') && !it.ends_with("skills"));
        let fit = |entry: &Entry| telling().filter(|group| entry.is_in(group)).count();
        let nearness = |entry: &&Arc<Entry>| {
            let shared = entry.folders().zip(from.folders()).take_while(|(a, b)| a == b).count();
            (fit(entry), entry.source() == from.source(), shared)
        };
        let by_folder =
            self.also_called(folder).filter(|it| it.folders().next_back() == Some(folder));
        let by_name =
            self.named(folder).iter().filter(|it| it.name.as_str().eq_ignore_ascii_case(folder));
        let candidates: Vec<_> = by_folder.chain(by_name).collect();
        // Of equals, this takes the last.
        let nearest = candidates.iter().copied().rev().max_by_key(nearness);

        let is_own = from.name == folder || from.folders().next_back() == Some(folder);
        if is_own && nearest.is_none_or(|it| fit(it) <= fit(from) || it.body == from.body) {
            return Some(Whose::Own);
        }
        let nearest = nearest?;
        let is_rival = |other: &&Arc<Entry>| {
            nearness(other) == nearness(&nearest)
                && other.source() == nearest.source()
                && other.body != nearest.body
        };
        match nearest {
            _ if nearest.id() == from.id() => Some(Whose::Own),
            _ if self.may_be_missing(&nearest.name) || candidates.iter().any(is_rival) => None,
            _ => Some(Whose::Other(nearest.clone())),
        }
    }

    /// Whether a skill of this name failed to load, and may have left only a namesake.
    fn may_be_missing(&self, name: &SkillName) -> bool {
        self.gaps.failed.contains_key(name) || self.gaps.silent.contains_key(name)
    }

    fn has_source(&self, name: &str) -> bool {
        self.aliases().sources.contains(name)
    }

    fn also_called(&self, name: &str) -> impl DoubleEndedIterator<Item = &Arc<Entry>> + use<'_> {
        self.aliases().entries.get(&essence(name)).into_iter().flatten()
    }

    fn aliases(&self) -> &Aliases {
        self.aliases.get_or_init(|| {
            let mut aliases = Aliases::default();
            for entry in &self.entries {
                aliases.sources.insert(entry.source.clone());
                let (folder, short) = (entry.folders().next_back(), entry.short_name());
                let names =
                    [folder, entry.declared.as_deref(), short.as_ref().map(SkillName::as_str)];
                let names = names.into_iter().flatten().filter(|name| entry.name != *name);
                for name in HashSet::<_>::from_iter(names.map(essence)) {
                    aliases.entries.entry(name).or_default().push(entry.clone());
                }
            }
            aliases
        })
    }
}

impl Entry {
    /// Whether `typed` may mean it, whichever other skills there are.
    pub(crate) fn answers_to(&self, typed: &str) -> bool {
        let (qualifiers, last) = split(typed);
        let groups = qualifiers.strip_prefix(&[self.source()]).unwrap_or(&qualifiers);
        // A plugin's skill that was renamed has given up the bare name.
        let is_declared = self.declared.as_deref() == Some(last) && !SkillName::is_valid(last);
        let is_placed =
            self.declared.as_deref() == Some(last) || self.folders().next_back() == Some(last);
        let is_called = SkillName::normalise(last).is_some_and(|name| name == self.name)
            || is_declared
            || self.was_stored_as(last)
            || (is_placed && !groups.is_empty());
        is_called && groups.iter().all(|group| self.is_in(group))
    }

    /// Whether a library or an origin, which may not say what its author typed, has it under the bare
    /// Latin spelling of `name`. Only its SKILL.md can tell for sure.
    fn was_stored_as(&self, name: &str) -> bool {
        let is_unknown = self.declared.is_none() && self.file.is_none();
        is_unknown && SkillName::transliterate(name).is_some_and(|stored| stored == self.name)
    }

    /// The Latin spelling of a name in another script, without the digits that make it distinct.
    fn short_name(&self) -> Option<SkillName> {
        SkillName::transliterate(self.declared.as_deref().filter(|name| !name.is_ascii())?)
    }

    /// The path of its folder, in a source that has folders.
    fn folders(&self) -> impl DoubleEndedIterator<Item = &str> {
        let place = if self.file.is_some() { self.release.place() } else { "" };
        place.split('/').filter(|folder| !folder.is_empty())
    }

    /// Its plugin, and the folders that hold it.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &str> {
        self.plugin.iter().map(SkillName::as_str).chain(self.folders().rev().skip(1))
    }

    fn is_in(&self, group: &str) -> bool {
        self.groups().any(|own| own == group)
            || (self.plugin.is_some() && self.plugin == SkillName::normalise(group))
    }
}

/// What stands before a name, and the name.
fn split(typed: &str) -> (Vec<&str>, &str) {
    let mut parts: Vec<_> = typed.split(['/', ':']).filter(|part| !part.is_empty()).collect();
    let last = parts.pop().unwrap_or_default();
    (parts, last)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
