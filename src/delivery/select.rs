//! Making a selection: every name in a policy is resolved against the catalog, or is an error that
//! says where it was written.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::pattern::Pattern;
use super::settings::{Choice, is_auto};
use super::{Member, MemberId, Overflow, Renderer, Selection, Settings, Wish};
use crate::catalog::{Catalog, Entry, Range, Reference};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::suggest;
use crate::sync::Memo;

/// Which of a policy's names may be missing from the catalog without being typos.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leeway {
    /// Those that the catalog knows as withdrawn.
    Withdrawn,
    /// Those in `exclude` too, since the catalog is a lock's or lacks a source.
    Excluded,
    /// Any, since a conversation that has begun goes on with what is left.
    Any,
}

impl Selection {
    pub(crate) fn new(catalog: &Catalog, settings: Arc<Settings>, leeway: Leeway) -> Result<Self> {
        let parse = |key: &str, texts: &[String]| -> Result<Vec<Pattern>> {
            let texts = texts.iter().filter(|text| key != "eager" || !is_auto(text));
            let patterns = texts.map(|text| Pattern::parse(text));
            patterns.collect::<Result<_>>().map_err(|error| settings.blame(key, error))
        };
        let selection = Self {
            renderer: Renderer::new(&settings)?,
            meter: settings.meter(),
            settings: settings.clone(),
            eager: Vec::new(),
            always_listed: Vec::new(),
            search_only: 0,
            warnings: Vec::new(),
            memo: Memo::default(),
            members: Vec::new(),
            by_name: HashMap::new(),
            granted: None,
            excluded: parse("exclude", &settings.exclude)?,
        };
        let mut selector =
            Selector { catalog, leeway, selection, by_entry: HashMap::new(), gone: HashSet::new() };

        let wishes = [
            ("eager", settings.eager.names(), Wish::Eager),
            ("always_listed", &settings.always_listed[..], Wish::Listed),
            ("search_only", settings.search_only.names(), Wish::SearchOnly),
        ];
        let pins = parse("pin", &settings.pin)?;

        selector.each(
            "exclude",
            &parse("exclude", &settings.exclude)?,
            Selector::check_excluded,
        )?;
        selector.find_gone(&pins);
        for (key, texts, _) in wishes {
            selector.find_gone(&parse(key, texts)?);
        }
        match &settings.names {
            None => selector.take_all(),
            Some(names) => {
                let granted = parse("names", names)?;
                if granted.iter().any(Pattern::is_glob) {
                    selector.find_gone(&granted);
                }
                selector.each("names", &granted, Selector::take)?;
                selector.selection.granted = Some(granted);
            }
        }
        selector.each("pin", &pins, Selector::pin)?;

        // A skill that is named for one delivery is left out of a glob or `all` for another.
        for by_glob in [false, true] {
            for (key, texts, wish) in wishes {
                let mut patterns = parse(key, texts)?;
                patterns.retain(|pattern| pattern.is_glob() == by_glob);
                selector.each(key, &patterns, |selector, pattern| selector.wish(pattern, wish))?;
            }
        }
        match (&settings.eager, &settings.search_only) {
            (Choice::All, Choice::All) => {
                let error = ErrorCode::ConfigurationInvalid.error("every skill is eager too");
                return Err(settings.blame("search_only", error));
            }
            (Choice::All, _) => selector.wish_for_the_rest(Wish::Eager),
            (_, Choice::All) => selector.wish_for_the_rest(Wish::SearchOnly),
            _ => {}
        }
        Ok(selector.selection)
    }
}

struct Selector<'a> {
    catalog: &'a Catalog,
    leeway: Leeway,
    selection: Selection,
    /// By [`Entry::id`].
    by_entry: HashMap<&'a str, MemberId>,
    /// The skills that are held to a release which has been withdrawn.
    gone: HashSet<&'a str>,
}

impl<'a> Selector<'a> {
    /// Applies each pattern of the setting `key`, and goes on without those that may be missing.
    fn each(
        &mut self,
        key: &str,
        patterns: &[Pattern],
        apply: impl Fn(&mut Self, &Pattern) -> Result<()>,
    ) -> Result<()> {
        for pattern in patterns {
            match apply(self, pattern) {
                Ok(()) => {}
                Err(error) if self.may_miss(&pattern.id, pattern, &error) => {
                    self.go_on_without(&pattern.id, &error)
                }
                Err(error) => return Err(self.selection.settings.blame(key, error)),
            }
        }
        Ok(())
    }

    /// Whether the agent can do without `id`, the skill that `pattern` names or one that it matches.
    fn may_miss(&self, id: &str, pattern: &Pattern, error: &Error) -> bool {
        let is_missing =
            matches!(error.code(), ErrorCode::SkillNotFound | ErrorCode::VersionUnavailable);
        let goes_on = self.selection.settings.on_overflow == Overflow::Lazy;
        is_missing && (self.leeway == Leeway::Any || goes_on && self.is_withdrawn(id, pattern))
    }

    fn is_withdrawn(&self, id: &str, pattern: &Pattern) -> bool {
        self.catalog.is_withdrawn(&Reference { id, range: pattern.range.clone() })
    }

    fn go_on_without(&mut self, id: &str, error: &Error) {
        self.warn("skill_withdrawn", format!("going on without `{id}`: {error}"));
    }

    fn warn(&mut self, code: &str, message: String) {
        let warning = Diagnostic::warning(code, message);
        if !self.selection.warnings.contains(&warning) {
            self.selection.warnings.push(warning);
        }
    }

    /// A typo here would leave the skill on offer.
    fn check_excluded(&mut self, pattern: &Pattern) -> Result<()> {
        if pattern.range.is_some() {
            let message = format!("`{}` is excluded whole or not at all; see `pin`", pattern.id);
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        let has_failed = self.catalog.failure_of(&pattern.id).is_some();
        if self.leeway != Leeway::Withdrawn || has_failed || self.is_withdrawn(&pattern.id, pattern)
        {
            return Ok(());
        }
        match pattern.is_glob() {
            true => drop(self.matching(pattern)),
            false => drop(self.catalog.find(&pattern.id)?),
        }
        Ok(())
    }

    /// A skill whose pinned release is withdrawn mustn't stay on offer in another.
    fn find_gone(&mut self, patterns: &[Pattern]) {
        for pattern in patterns.iter().filter(|pattern| pattern.range.is_some()) {
            for entry in self.catalog.all().iter().filter(|entry| pattern.matches(entry)) {
                if let Err(error) = entry.select(pattern.range.as_ref())
                    && self.may_miss(entry.id(), pattern, &error)
                {
                    self.go_on_without(entry.id(), &error);
                    self.gone.insert(entry.id());
                }
            }
        }
    }

    fn is_out(&self, entry: &Entry) -> bool {
        self.selection.shuts_out(entry) || self.gone.contains(entry.id())
    }

    /// What a glob matches. A shadowed skill is among them only if the glob names a source.
    fn matching(&mut self, glob: &Pattern) -> Vec<&'a Arc<Entry>> {
        let is_in_reach = |entry: &Entry| entry.qualified.is_none() || glob.id.contains('/');
        let entries = self.catalog.all().iter();
        let found: Vec<_> = entries.filter(|it| is_in_reach(it) && glob.matches(it)).collect();
        if found.is_empty() {
            self.warn("glob_unmatched", format!("`{}` matches no skill", glob.id));
        }
        found
    }

    fn take_all(&mut self) {
        for entry in self.catalog.winners() {
            if !self.is_out(entry) {
                self.add(
                    entry,
                    if entry.qualified.is_some() { qualified(entry) } else { entry.id().into() },
                );
            }
        }
    }

    /// A member goes by its bare name unless an earlier one has taken that.
    fn take(&mut self, pattern: &Pattern) -> Result<()> {
        let entries = match pattern.is_glob() {
            true => self.matching(pattern),
            false => vec![self.catalog.find(&pattern.id)?],
        };
        for entry in entries {
            if self.is_out(entry) {
                continue;
            }
            entry.select(pattern.range.as_ref())?;
            let id = match self.by_entry.get(entry.id()) {
                Some(id) => *id,
                None if self.selection.exactly(entry.name.as_str()).is_some() => {
                    self.add(entry, qualified(entry))
                }
                None => self.add(entry, entry.name.as_str().into()),
            };
            self.narrow(id, pattern.range.as_ref())?;
        }
        Ok(())
    }

    fn add(&mut self, entry: &'a Arc<Entry>, name: Arc<str>) -> MemberId {
        let id = MemberId(self.selection.members.len());
        self.by_entry.insert(entry.id(), id);
        self.selection.by_name.insert(name.clone(), id);
        let member = Member { name, entry: entry.clone(), range: None, wish: Wish::Lazy };
        self.selection.members.push(member);
        id
    }

    /// Holds a member to `range`, which mustn't contradict an earlier one.
    fn narrow(&mut self, id: MemberId, range: Option<&Range>) -> Result<()> {
        let (member, Some(range)) = (&mut self.selection.members[id.0], range) else {
            return Ok(());
        };
        let narrowed = member.entry.select(Some(range));
        if let Some(earlier) = &member.range
            && member.entry.select(Some(earlier))? != narrowed.clone()?
        {
            let name = &member.name;
            let message =
                format!("`{name}@{range}` selects another release than `{name}@{earlier}`");
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        narrowed?;
        member.range = Some(range.clone());
        Ok(())
    }

    fn pin(&mut self, pattern: &Pattern) -> Result<()> {
        if pattern.range.is_none() {
            let message =
                format!("`{0}` needs a version or a range, as in `{0}@1.2.0`", pattern.id);
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        self.resolve(pattern).map(drop)
    }

    fn wish(&mut self, pattern: &Pattern, wish: Wish) -> Result<()> {
        for id in self.resolve(pattern)? {
            let Member { name, entry, wish: earlier, .. } = &self.selection[id];
            let other = match earlier {
                _ if pattern.is_glob() || *earlier == wish => None,
                Wish::Eager => Some("eager"),
                Wish::Listed => Some("always_listed"),
                Wish::Lazy | Wish::SearchOnly => None,
            };
            if let Some(other) = other {
                let message = format!("`{name}` is in `{other}` too");
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
            if entry.hidden && wish == Wish::Eager && !pattern.is_glob() {
                let message = format!("`{name}` is not eager: its author hid it from the model");
                self.warn("skill_hidden", message);
            }
            self.grant(id, wish);
        }
        Ok(())
    }

    fn wish_for_the_rest(&mut self, wish: Wish) {
        for id in (0..self.selection.members.len()).map(MemberId) {
            if wish != Wish::Eager || !self.selection.may_be_namesake(id) {
                self.grant(id, wish);
            }
        }
    }

    /// The first wish for a member stands, and none has a bearing on a hidden one.
    fn grant(&mut self, id: MemberId, wish: Wish) {
        let selection = &mut self.selection;
        let member = &mut selection.members[id.0];
        if member.entry.hidden || member.wish != Wish::Lazy {
            return;
        }
        member.wish = wish;
        match wish {
            Wish::Eager => selection.eager.push(id),
            Wish::Listed => selection.always_listed.push(id),
            Wish::SearchOnly => selection.search_only += 1,
            Wish::Lazy => {}
        }
    }

    /// The members that `pattern` means, held to its range if it has one.
    fn resolve(&mut self, pattern: &Pattern) -> Result<Vec<MemberId>> {
        let found: Vec<_> = match pattern.is_glob() {
            true => {
                let entries = self.matching(pattern).into_iter();
                entries.filter_map(|entry| self.by_entry.get(entry.id()).copied()).collect()
            }
            false => self.locate(&pattern.id)?.into_iter().collect(),
        };
        found.iter().try_for_each(|id| self.narrow(*id, pattern.range.as_ref()))?;
        Ok(found)
    }

    /// The member of that name, unless the policy shuts it out. Without `names`, a qualified name
    /// adds a shadowed skill.
    fn locate(&mut self, name: &str) -> Result<Option<MemberId>> {
        if let Some(id) = self.selection.exactly(name) {
            return Ok(Some(id));
        }
        let selection = &self.selection;
        let outside = || {
            let hint = suggest::hint(name, selection.members.iter().map(|it| &*it.name));
            ErrorCode::ConfigurationInvalid.error(format!("`{name}` is not in `names`{hint}"))
        };
        let is_granted =
            |granted: &Vec<Pattern>| granted.iter().any(|it| it.is_glob() || it.id == name);
        let entry = match self.catalog.find(name) {
            Ok(entry) => entry,
            Err(error) if selection.granted.as_ref().is_none_or(is_granted) => return Err(error),
            Err(_) => return Err(outside()),
        };
        if let Some(id) = self.by_entry.get(entry.id()) {
            return Ok(Some(*id));
        }
        if self.is_out(entry) {
            return Ok(None);
        }
        match &selection.granted {
            None if entry.qualified.is_some() => Ok(Some(self.add(entry, qualified(entry)))),
            // It was allowed, and is missing because its release is withdrawn.
            _ if selection.allows(entry) => Ok(None),
            _ => Err(outside()),
        }
    }
}

/// A name for the prompt, where a folder's name is as untrusted as any other text.
fn qualified(entry: &Entry) -> Arc<str> {
    let id =
        entry.qualified.clone().unwrap_or_else(|| format!("{}/{}", entry.source(), entry.name));
    crate::skill::visible(&id)
        .replace(|c: char| !c.is_alphanumeric() && !"/-_.".contains(c), "-")
        .into()
}
