//! One skill's revisions, oldest first: which are on offer, which is current, and what a push, a
//! removal and a rollback do to them.

use std::collections::HashSet;

use super::index::{Millis, Row};
use super::{Revision, Status};
use crate::catalog::version;
use crate::error::{ErrorCode, Result};
use crate::skill::{Digest, SkillName};

/// The revisions that a catalog names, newest first.
pub(super) fn offered(rows: &[Row]) -> impl Iterator<Item = &Row> + Clone {
    rows.iter().rev().filter(|row| row.is_offered())
}

/// What the name alone selects: the newest on offer, but a prerelease only if there is no other.
pub(super) fn current(rows: &[Row]) -> Option<&Row> {
    offered(rows).find(|row| !row.is_prerelease()).or_else(|| offered(rows).next())
}

/// The current revision of a skill that hasn't been removed.
pub(super) fn live<'a>(name: &SkillName, rows: &'a [Row]) -> Result<&'a Row> {
    current(rows).ok_or_else(|| {
        let message = format!("`{name}` has been removed; a rollback brings it back");
        ErrorCode::SkillNotFound.error(message)
    })
}

/// What was current when the skill was removed, if it was.
pub(super) fn last_current(rows: &[Row]) -> Option<&Row> {
    let removal = removal(rows)?;
    let went = rows.iter().filter(|row| row.withdrawn == Some(removal));
    went.max_by_key(|row| !row.is_prerelease())
}

/// The latest revision with that digest.
pub(super) fn revision<'a>(name: &SkillName, rows: &'a [Row], digest: Digest) -> Result<&'a Row> {
    rows.iter().rfind(|row| row.digest == digest).ok_or_else(|| {
        let message = format!("the history of `{name}` has no revision {digest}");
        ErrorCode::VersionUnavailable.error(message)
    })
}

/// Every revision with its status, newest first.
pub(super) fn describe<'a>(
    name: &'a SkillName,
    rows: &'a [Row],
) -> impl Iterator<Item = Revision> + 'a {
    let current = current(rows).map(|row| row.digest);
    rows.iter().rev().map(move |row| {
        let status = match row.withdrawn {
            Some(_) => Status::Withdrawn,
            None if current == Some(row.digest) => Status::Current,
            None => Status::Available,
        };
        Revision::new(name, row, status)
    })
}

/// Puts `row` on offer, and returns whether that changed anything. It takes the place of the one
/// with its version and, once it is current, of one without, which nothing could select any more.
pub(super) fn offer(rows: &mut Vec<Row>, row: Row) -> bool {
    let is_prerelease = row.is_prerelease();
    let is_same = |old: &Row| {
        (old.digest, &old.description, old.hidden) == (row.digest, &row.description, row.hidden)
    };
    if current(rows).is_some_and(is_same) || (is_prerelease && offered(rows).any(is_same)) {
        return false;
    }
    withdraw(rows, |old| match &old.version {
        Some(version) => row.has_version(version),
        None => !is_prerelease,
    });
    rows.push(Row { published: Millis::now(), withdrawn: None, ..row });
    true
}

/// Withdraws the revisions on offer that `is_meant` picks, and returns them newest first.
pub(super) fn withdraw(rows: &mut [Row], is_meant: impl Fn(&Row) -> bool) -> Vec<Row> {
    // Writes are told apart by this time, whatever their writers' clocks say.
    let latest = rows.iter().filter_map(|row| row.withdrawn).max().unwrap_or_default();
    let now = Millis::now().max(latest.next());
    let meant = rows.iter_mut().rev().filter(|row| row.is_offered() && is_meant(row));
    meant.map(|row| row.withdraw(now)).collect()
}

/// Undoes the removal of the whole skill, if it was removed.
pub(super) fn restore(rows: &mut [Row]) {
    let Some(removal) = removal(rows) else { return };
    for row in rows.iter_mut().filter(|row| row.withdrawn == Some(removal)) {
        row.withdrawn = None;
    }
}

/// Withdraws what came after `target` and the higher versions of its major one, so that no range
/// selects past it. A lower version that an earlier rollback brought back stays,
/// and a prerelease undoes only other prereleases.
pub(super) fn withdraw_after(rows: &mut [Row], target: &Row) -> Vec<Row> {
    let first = rows.iter().position(|row| row.digest == target.digest).unwrap_or(rows.len());
    let (earlier, later) = rows.split_at(first);
    let digests = |rows: &[Row]| rows.iter().map(|row| row.digest).collect::<HashSet<_>>();
    let (earlier, later) = (digests(earlier), digests(later));
    let number = |row: &Row| row.version.as_deref().and_then(version::parse);
    let is_undone = |row: &Row| {
        let is_later = later.contains(&row.digest);
        match number(row).zip(number(target)) {
            _ if row.digest == target.digest => false,
            _ if target.is_prerelease() && !row.is_prerelease() => false,
            Some((own, target)) if own < target => is_later && !earlier.contains(&row.digest),
            Some((own, target)) => {
                is_later || own.major() == target.major() && !row.is_prerelease()
            }
            None => is_later && (!earlier.contains(&row.digest) || number(row) >= number(target)),
        }
    };
    withdraw(rows, is_undone)
}

/// When the skill was removed, if nothing of it is on offer.
fn removal(rows: &[Row]) -> Option<Millis> {
    match offered(rows).next() {
        Some(_) => None,
        None => rows.iter().filter_map(|row| row.withdrawn).max(),
    }
}
