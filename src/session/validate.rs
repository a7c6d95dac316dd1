//! Checking every skill that a session offers.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{CONCURRENCY, Session, Skill};
use crate::catalog::Entry;
use crate::error::{Diagnostic, Result};
use crate::search::alike;
use crate::skill::{Target, Whose, links, resolve, resolve_within};
use crate::sync::blocking;

impl Session {
    /// Fetches every skill, shadowed ones included, and gives all that is wrong with the sources
    /// and the skills, in order of file and line. It pins nothing.
    pub async fn validate(&self) -> Vec<Diagnostic> {
        let entries = self.catalog().all();
        let reports = stream::iter(0..entries.len()).map(|at| self.review(&entries[at]));
        let reports: Vec<_> = reports.buffered(CONCURRENCY).collect().await;

        let mut findings: Vec<_> = self.warnings().cloned().collect();
        for (entry, report) in entries.iter().zip(reports) {
            match report {
                Ok(found) => findings.extend(found),
                Err(error) => {
                    findings.push(Diagnostic { file: entry.file.clone(), ..error.into() })
                }
            }
        }
        let session = self.clone();
        let look_alikes = blocking(move || Ok(session.look_alikes())).await;
        findings.extend(look_alikes.unwrap_or_else(|error| vec![error.into()]));
        // A skill inside a skill has its files checked as part of both.
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert(finding.to_string()));
        findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        findings
    }

    /// The skills that a model is shown side by side, and has too little to choose between.
    fn look_alikes(&self) -> Vec<Diagnostic> {
        let entries: Vec<_> = self.catalog().entries().filter(|entry| !entry.hidden).collect();
        let descriptions: Vec<_> =
            entries.iter().map(|entry| (entry.name.as_str(), entry.description.as_str())).collect();
        let finding = |(at, other): (usize, usize)| {
            let (id, other) = (entries[at].id(), entries[other].id());
            let message = format!(
                "the descriptions of `{id}` and `{other}` are nearly the same; say in each when it \
                 is the one to use"
            );
            let warning = Diagnostic::warning("description_alike", message);
            Diagnostic { file: entries[at].file.clone(), ..warning }
        };
        alike(&descriptions).into_iter().map(finding).collect()
    }

    async fn review(&self, entry: &Arc<Entry>) -> Result<Vec<Diagnostic>> {
        let skill = self.fetch(entry, &entry.release).await?;
        let (session, own) = (self.clone(), skill.clone());
        let (mut findings, links) = blocking(move || {
            let links = links::doubtful(&own.bundle().files).into_iter();
            let links: Vec<_> = links.map(|link| (session.follow(&own, &link), link)).collect();
            Ok((own.file_findings().collect::<Vec<_>>(), links))
        })
        .await?;
        // A folder's listing has reported on the SKILL.md already, knowing its folder's name.
        if entry.file.is_none() {
            findings.extend(skill.manifest_findings());
        }
        for (target, link) in links {
            let target = match target {
                Target::Elsewhere(other, path) => match self.fetch(&other, &other.release).await {
                    Ok(other) if !other.is_hidden() => resolve_within(&other.bundle().files, &path),
                    _ => Target::Outside,
                },
                target => target,
            };
            findings.extend(link.fault(&target));
        }
        Ok(findings.into_iter().map(|finding| skill.locate(finding)).collect())
    }

    /// Prose may say whose a path is, as in "`billing-rules`'s `references/rates.md`".
    fn follow(&self, skill: &Skill, link: &links::Link) -> Target<Arc<Entry>> {
        let other = |word| match self.catalog().whose(&[word], skill.entry())? {
            Whose::Other(other) => Some(Target::Elsewhere(other, link.path.clone())),
            Whose::Own => None,
        };
        match self.resolve(skill, &link.path) {
            Target::Missing => {
                link.names.iter().find_map(|it| other(it)).unwrap_or(Target::Missing)
            }
            target => target,
        }
    }

    /// What `path` means in `skill`, among the skills of this session. It may read all of its text.
    pub(crate) fn resolve(&self, skill: &Skill, path: &str) -> Target<Arc<Entry>> {
        resolve(&skill.bundle().files, path, |way| self.catalog().whose(way, skill.entry()))
    }
}
