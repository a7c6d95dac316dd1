//! Recognising our own text in a transcript, for a conversation of which there is no other record.
//!
//! It goes by the tags in the templates, which no skill's text can hold. Where a replacement
//! template has none, nothing is recognised, and so the text may be sent again.

use std::ops::Range;

use memchr::memmem::Finder;

use super::{Block, Kind, Prompt};

/// The tags around all that we append to a conversation. No template replaces them, so that a host
/// can always tell our text from the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Envelope {
    /// What one user message gets.
    Note,
    /// What the host asked to be restored or updated.
    Update,
}

impl Envelope {
    pub(super) const ALL: [Self; 2] = [Self::Note, Self::Update];

    pub(super) fn tag(self) -> &'static str {
        self.tags().0.trim_matches(['<', '>', '\n'])
    }

    fn tags(self) -> (&'static str, &'static str) {
        match self {
            Self::Note => ("<skill_note>\n", "\n</skill_note>"),
            Self::Update => ("<skill_update>\n", "\n</skill_update>"),
        }
    }

    /// No text needs no envelope.
    pub(super) fn wrap(self, text: &str) -> String {
        let (open, close) = self.tags();
        if text.is_empty() { String::new() } else { [open, text, close].concat() }
    }

    /// What comes before the envelope that `text` ends with.
    pub(crate) fn strip(self, text: &str) -> Option<&str> {
        let (open, close) = self.tags();
        let (before, _) = text.trim_end().strip_suffix(close)?.rsplit_once(open)?;
        Some(before.strip_suffix("\n\n").unwrap_or(before))
    }
}

/// A user message's text without the [note](crate::Toolkit::note) or update that was appended to
/// it. A block that holds nothing else gives an empty string.
pub fn user_text(text: &str) -> &str {
    Envelope::ALL.into_iter().find_map(|envelope| envelope.strip(text)).unwrap_or(text)
}

#[derive(Debug)]
pub(crate) struct Reader {
    frames: Vec<Frame>,
    /// What stands before the name in an entry.
    entry_start: String,
    /// A phrase from each section of a stable block.
    phrases: Vec<Finder<'static>>,
}

/// The fixed text on either side of some blocks.
#[derive(Debug)]
struct Frame {
    kind: Kind,
    open: Finder<'static>,
    close: String,
}

impl Reader {
    pub(super) fn new<'a>(template: impl Fn(Prompt) -> &'a str) -> Self {
        let mut frames: Vec<Frame> = Vec::new();
        for (kind, prompt, first, last) in [
            (Kind::Withdrawal, Prompt::Withdrawn, "{names}", "{names}"),
            (Kind::Body, Prompt::Skill, "{name}", "{body}"),
            (Kind::Name, Prompt::Names, "{names}", "{names}"),
            (Kind::Name, Prompt::MoreNames, "{names}", "{names}"),
            (Kind::Hint, Prompt::Likely, "{name}", "{name}"),
            (Kind::Entry, Prompt::Listing, "{entries}", "{entries}"),
            (Kind::Entry, Prompt::Suggested, "{entries}", "{entries}"),
            (Kind::Entry, Prompt::Added, "{entries}", "{entries}"),
            (Kind::Entry, Prompt::Matches, "{entries}", "{entries}"),
        ] {
            if let Some(frame) = Frame::new(kind, template(prompt), first, last)
                && frames.iter().all(|other| other.open.needle() != frame.open.needle())
            {
                frames.push(frame);
            }
        }
        // A few words from a host's own template could stand in any prompt, and don't count.
        let phrase = |prompt| template(prompt).split(['\n', '{', '}']).find(|it| it.len() >= 40);
        let sections = [Prompt::Eager, Prompt::Listing, Prompt::Names, Prompt::Unlisted];
        let phrases = sections.into_iter().filter_map(phrase);
        Self {
            frames,
            entry_start: template(Prompt::Entry).split('{').next().unwrap_or_default().to_owned(),
            phrases: phrases.map(|phrase| Finder::new(phrase).into_owned()).collect(),
        }
    }

    /// The blocks of ours in `text`.
    pub(crate) fn blocks(&self, text: &str) -> Vec<Block> {
        self.blocks_of(text, |_| true)
    }

    /// Only the bodies, and the withdrawals that void them, for a fraction of the searching.
    pub(crate) fn bodies(&self, text: &str) -> Vec<Block> {
        self.blocks_of(text, |kind| matches!(kind, Kind::Body | Kind::Withdrawal))
    }

    fn blocks_of(&self, text: &str, is_wanted: impl Fn(Kind) -> bool) -> Vec<Block> {
        let mut blocks = Vec::new();
        for frame in self.frames.iter().filter(|frame| is_wanted(frame.kind)) {
            for (whole, inside) in frame.find_all(text) {
                let block = |name, text| Block::new(frame.kind, name, text);
                match frame.kind {
                    Kind::Body | Kind::Hint => blocks.push(block(name_at(inside), whole)),
                    Kind::Name | Kind::Withdrawal => {
                        blocks.extend(inside.split_whitespace().map(|name| block(name, name)));
                    }
                    Kind::Entry => blocks.extend(inside.split_inclusive('\n').filter_map(|line| {
                        Some(block(name_at(line.strip_prefix(&self.entry_start)?), line))
                    })),
                }
            }
        }
        blocks.retain(|block| !block.name.is_empty());
        blocks
    }

    /// Whether `text` is a skill's instructions in their frame, as the host invokes them.
    pub(crate) fn is_body(&self, text: &str) -> bool {
        self.frames.iter().any(|frame| {
            frame.kind == Kind::Body && text.as_bytes().starts_with(frame.open.needle())
        })
    }

    /// Where a prompt block of ours, for whichever skills, stands in a text of a system prompt.
    pub(crate) fn prompt_in(&self, text: &str) -> Option<Range<usize>> {
        if Envelope::Note.strip(text) == Some("") {
            return Some(0..text.len());
        }
        let found = || self.phrases.iter().filter_map(|phrase| phrase.find(text.as_bytes()));
        let (first, last) = (found().min()?, found().max()?);
        let start = text[..first].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[last..].find('\n').map_or(text.len(), |at| last + at);
        let frames = self.frames.iter().filter(|frame| frame.kind != Kind::Hint);
        let closers = frames.map(|frame| frame.close.as_str()).chain([Envelope::Note.tags().1]);
        let ends = closers.filter_map(|close| Some(text.rfind(close)? + close.len()));
        Some(start..ends.fold(line_end, usize::max))
    }
}

impl Frame {
    /// The line that leads up to the placeholder `first`, and the one that follows `last`.
    fn new(kind: Kind, template: &str, first: &str, last: &str) -> Option<Self> {
        let (before, after) = (template.split_once(first)?.0, template.rsplit_once(last)?.1);
        let (open, close) = match kind {
            Kind::Body => (before, after),
            _ => {
                let start = before.trim_end().rfind('\n').map_or(0, |at| at + 1);
                let line = after.trim_start().lines().next()?;
                (&before[start..], &after[..after.len() - after.trim_start().len() + line.len()])
            }
        };
        if open.trim().is_empty() || close.trim().is_empty() {
            return None;
        }
        Some(Self { kind, open: Finder::new(open).into_owned(), close: close.to_owned() })
    }

    /// Each framed text, with its frame and without.
    fn find_all<'a>(&self, mut text: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        std::iter::from_fn(move || {
            let from = &text[self.open.find(text.as_bytes())?..];
            let (inside, rest) = from[self.open.needle().len()..].split_once(&self.close)?;
            text = rest;
            Some((&from[..from.len() - rest.len()], inside))
        })
    }
}

/// The name that `text` begins with.
fn name_at(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"/-_.".contains(c));
    &text[..end.unwrap_or(text.len())]
}
