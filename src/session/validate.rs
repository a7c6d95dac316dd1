//! Checking every skill that a session offers.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};

use super::{CONCURRENCY, Session};
use crate::error::Diagnostic;
use crate::sync::blocking;

impl Session {
    /// Fetches every skill, shadowed ones included, and gives all that is wrong with the sources
    /// and the skills, in order of file and line. It pins nothing.
    pub async fn validate(&self) -> Vec<Diagnostic> {
        let entries = self.catalog().all();
        let reports = stream::iter(0..entries.len()).map(|at| async move {
            let entry = &entries[at];
            let skill = self.fetch(entry, &entry.release).await?;
            blocking(move || Ok(skill.validate())).await
        });
        let reports: Vec<_> = reports.buffered(CONCURRENCY).collect().await;

        let mut findings: Vec<_> = self.warnings().cloned().collect();
        for (entry, report) in entries.iter().zip(reports) {
            // A folder's listing has reported on the SKILL.md already, knowing its folder's name.
            let is_news = |finding: &Diagnostic| {
                entry.file.is_none() || finding.file != entry.file || finding.code == "link_broken"
            };
            match report {
                Ok(found) => findings.extend(found.into_iter().filter(is_news)),
                Err(error) => {
                    findings.push(Diagnostic { file: entry.file.clone(), ..error.into() })
                }
            }
        }
        // A skill inside a skill has its files checked as part of both.
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert(finding.to_string()));
        findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        findings
    }
}
