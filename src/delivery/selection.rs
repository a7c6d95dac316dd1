//! A policy applied to a catalog: the skills that one agent has, and the names it knows them by.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::policy::is_auto;
use super::{Choice, Length, Renderer, Settings};
use crate::catalog::{Catalog, Entry, Range, Reference};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::search::Document;
use crate::skill::SkillName;
use crate::suggest;
use crate::sync::Memo;
use crate::tokens::Meter;

/// What the listing alone may take when there is no budget.
const DEFAULT_LISTING: usize = 8000;

/// Made once per catalog revision and policy.
#[derive(Debug)]
pub(crate) struct Selection {
    pub settings: Arc<Settings>,
    pub renderer: Renderer,
    pub meter: Meter,
    /// In the order of `names`, or else by name.
    pub members: Vec<Member>,
    /// Indexes into `members`, in order of priority.
    pub eager: Vec<usize>,
    pub(super) search_only: HashSet<usize>,
    pub warnings: Vec<Diagnostic>,
    /// Layouts, by the eager skills' bytes, and the key of the search index.
    pub memo: Memo,
    by_id: HashMap<String, usize>,
    /// By member and [`Length`], counted when first asked for.
    costs: OnceLock<Vec<[OnceLock<u32>; 2]>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// What the model calls it.
    pub id: String,
    pub entry: Arc<Entry>,
    pub range: Option<Range>,
}

impl Member {
    pub(crate) fn document(&self) -> Document<'_> {
        let Entry { name, description, body, .. } = &*self.entry;
        Document { name: name.as_str(), description, body: body.as_deref().unwrap_or_default() }
    }
}

impl Selection {
    pub(crate) fn new(catalog: &Catalog, settings: Arc<Settings>) -> Result<Self> {
        let whole = |entry: &Arc<Entry>| Member {
            id: entry.id().into(),
            entry: entry.clone(),
            range: None,
        };
        let members = match &settings.names {
            None => catalog.winners().map(whole).collect(),
            Some(names) => named(catalog, names).map_err(|error| settings.blame("names", error))?,
        };
        let mut selection = Self::of(members, settings.clone())?;
        for name in settings.eager.names().filter(|name| !is_auto(name)) {
            selection.make_eager(catalog, name).map_err(|error| settings.blame("eager", error))?;
        }
        for name in settings.search_only.names() {
            let made = selection.make_search_only(catalog, name);
            made.map_err(|error| settings.blame("search_only", error))?;
        }
        // A skill that is named for one delivery is left out of `all` for the other.
        let all_but = |named: &HashSet<usize>| -> Vec<usize> {
            selection.visible().map(|(at, _)| at).filter(|at| !named.contains(at)).collect()
        };
        match (&settings.eager, &settings.search_only) {
            (Choice::All, Choice::All) => {
                let error = ErrorCode::ConfigurationInvalid.error("every skill is eager too");
                return Err(settings.blame("search_only", error));
            }
            (Choice::All, _) => selection.eager = all_but(&selection.search_only),
            (_, Choice::All) => {
                let eager = selection.eager.iter().copied().collect();
                selection.search_only = all_but(&eager).into_iter().collect();
            }
            _ => {}
        }
        Ok(selection)
    }

    /// A selection of exactly these members, none of them eager.
    pub(crate) fn of(members: Vec<Member>, settings: Arc<Settings>) -> Result<Self> {
        Ok(Self {
            renderer: Renderer::new(&settings)?,
            meter: settings.meter(),
            settings,
            by_id: members.iter().enumerate().map(|(at, member)| (member.id.clone(), at)).collect(),
            members,
            eager: Vec::new(),
            search_only: HashSet::new(),
            costs: OnceLock::new(),
            warnings: Vec::new(),
            memo: Memo::default(),
        })
    }

    /// The members that the model may know of.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.members.iter().enumerate().filter(|(_, member)| !member.entry.hidden)
    }

    /// With a budget, the most that we may count of everything; without, of the listing.
    pub(crate) fn limit(&self) -> usize {
        self.meter.limit(self.settings.budget.unwrap_or(DEFAULT_LISTING))
    }

    pub(super) fn entry(&self, member: usize, length: Length) -> String {
        self.renderer.entry(&self.members[member], length.bytes())
    }

    pub(super) fn is_shortened(&self, member: usize, length: Length) -> bool {
        self.members[member].entry.description.len() > length.bytes()
    }

    pub(super) fn entry_cost(&self, member: usize, length: Length) -> usize {
        let costs = self.costs.get_or_init(|| vec![Default::default(); self.members.len()]);
        let length = if self.is_shortened(member, length) { length } else { Length::Full };
        let count = || self.meter.count(&self.entry(member, length)) as u32;
        *costs[member][length as usize].get_or_init(count) as usize
    }

    /// Finds a member by its id, forgiving a model's `PDF Tools` for `pdf-tools`.
    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        let loosely =
            || self.by_id.get(SkillName::normalise(id.get(..256).unwrap_or(id))?.as_str());
        self.by_id.get(id).or_else(loosely).copied()
    }

    fn make_eager(&mut self, catalog: &Catalog, name: &str) -> Result<()> {
        let at = self.resolve(catalog, name)?;
        let Member { id, entry, .. } = &self.members[at];
        if entry.hidden {
            let message = format!("`{id}` is not eager: it has `disable-model-invocation`");
            self.warnings.push(Diagnostic::warning("skill_hidden", message));
        } else if !self.eager.contains(&at) {
            self.eager.push(at);
        }
        Ok(())
    }

    fn make_search_only(&mut self, catalog: &Catalog, name: &str) -> Result<()> {
        let at = self.resolve(catalog, name)?;
        if self.eager.contains(&at) {
            let message = format!("`{name}` is in `eager` too");
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        if !self.members[at].entry.hidden {
            self.search_only.insert(at);
        }
        Ok(())
    }

    /// The member that `name` means, held to its range if it has one.
    fn resolve(&mut self, catalog: &Catalog, name: &str) -> Result<usize> {
        let Reference { id, range } = Reference::parse(name)?;
        let at = self.position(id).map_or_else(|| self.locate(catalog, id), Ok)?;
        let member = &mut self.members[at];
        if let Some(range) = range {
            let narrowed = member.entry.select(Some(&range))?;
            if member.range.is_some() && member.entry.select(member.range.as_ref())? != narrowed {
                let message = format!("`{name}` selects another release than `names` does");
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
            member.range = Some(range);
        }
        Ok(at)
    }

    /// Finds the member that a qualified name means. Without `names`, that may add a shadowed one.
    fn locate(&mut self, catalog: &Catalog, id: &str) -> Result<usize> {
        let found = catalog.find(id);
        let is_it = |member: &Member| found.as_ref().is_ok_and(|e| Arc::ptr_eq(e, &member.entry));
        if let Some(at) = self.members.iter().position(is_it) {
            return Ok(at);
        }
        if self.settings.names.is_some() {
            let hint = suggest::hint(id, self.members.iter().map(|member| member.id.as_str()));
            let message = format!("`{id}` is not in `names`{hint}");
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        let entry = found?.clone();
        let member = Member { id: qualified(&entry), entry, range: None };
        self.by_id.insert(member.id.clone(), self.members.len());
        self.members.push(member);
        Ok(self.members.len() - 1)
    }
}

/// A member goes by its bare name unless an earlier one has taken that.
fn named(catalog: &Catalog, names: &[String]) -> Result<Vec<Member>> {
    let (mut members, mut taken, mut seen) = (Vec::new(), HashSet::new(), HashMap::new());
    for name in names {
        let Reference { id, range } = Reference::parse(name)?;
        let entry = catalog.find(id)?;
        let release = entry.select(range.as_ref())?;
        match seen.insert(entry.id(), release) {
            Some(earlier) if earlier == release => continue,
            Some(_) => {
                let message = format!("`{id}` is named twice, with different versions");
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
            None => {}
        }
        let id = if taken.insert(&entry.name) { entry.name.to_string() } else { qualified(entry) };
        members.push(Member { id, entry: entry.clone(), range });
    }
    Ok(members)
}

/// An id for the prompt, where a folder's name is as untrusted as any other text.
fn qualified(entry: &Entry) -> String {
    let id =
        entry.qualified.clone().unwrap_or_else(|| format!("{}/{}", entry.source(), entry.name));
    id.replace(|c: char| !c.is_alphanumeric() && !"/-_.".contains(c), "-")
}
