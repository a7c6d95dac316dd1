//! The Skills extension, `io.modelcontextprotocol/skills`. Every file that is read has the digest
//! that its skill's entry gave.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use rmcp::model::{
    DIRECTORY_MIME_TYPE, ListSkillsResult, Resource, ResourceContents, Skill, SkillResource,
    SkillResources,
};

use super::Warn;
use super::http::Carrier;
use super::manifest::{File, Manifest};
use super::served::Served;
use super::uri::Root;
use crate::error::{Error, ErrorCode, Result};
use crate::session::CONCURRENCY;
use crate::skill::MANIFEST;

const PAGE: usize = 200;
/// Pages grow past that size instead, since the official Python client gives up after 100.
const MAX_PAGES: usize = 50;

/// A page of skills. The cursor is the last id of the page before, so a skill that is added or
/// withdrawn meanwhile makes the listing skip no other.
pub(super) async fn list(
    served: &Served,
    cursor: Option<&str>,
    warn: &Warn,
) -> Result<ListSkillsResult> {
    let mut ids: Vec<_> = served.ids().collect();
    ids.sort_unstable();
    let rest = &ids[ids.partition_point(|id| Some(*id) <= cursor)..];
    let (page, later) = rest.split_at(PAGE.max(ids.len().div_ceil(MAX_PAGES)).min(rest.len()));

    let entries = stream::iter(0..page.len()).map(|at| async move {
        let (skill, tag) = served.latest(page[at]).await?;
        let root = Root { tag, id: page[at].to_owned(), name: skill.name().to_string() };
        entry(&root, &*Manifest::of(&skill).await?)
    });
    let mut skills = Vec::new();
    for entry in entries.buffered(CONCURRENCY).collect::<Vec<_>>().await {
        match entry {
            Ok(entry) => skills.push(entry),
            Err(error) if error.code() == ErrorCode::LoadRefused => {}
            // A client would take the skill for withdrawn.
            Err(error) if error.code() == ErrorCode::Io || error.is_outage() => return Err(error),
            Err(error) => warn(&error.at("left out of skills/list").into()),
        }
    }
    let next_cursor = page.last().filter(|_| !later.is_empty()).map(|id| (*id).to_owned());
    Ok(ListSkillsResult { next_cursor, ..ListSkillsResult::with_all_items(skills) })
}

pub(super) async fn get(served: &Served, uri: &str) -> Result<Skill> {
    let (root, _, manifest) = open(served, uri).await?;
    Some(entry(&root, &manifest)?).filter(|entry| entry.uri == uri).ok_or_else(|| unknown(uri))
}

pub(super) async fn read(
    served: &Served,
    uri: &str,
    carrier: Carrier<'_>,
) -> Result<ResourceContents> {
    let (_, path, manifest) = open(served, uri).await?;
    let file = manifest.files.get(&path).ok_or_else(|| unknown(uri))?;
    carrier.make_room(file.bytes.len()).await;
    let contents = match text(file) {
        Some(text) => ResourceContents::text(text, uri),
        None => ResourceContents::blob(BASE64_STANDARD.encode(&file.bytes), uri),
    };
    Ok(contents.with_mime_type(media_type(file)))
}

pub(super) async fn children(served: &Served, uri: &str) -> Result<Vec<Resource>> {
    let (root, folder, manifest) = open(served, uri).await?;
    let prefix = if folder.is_empty() { folder } else { folder + "/" };
    let inside = manifest.files.iter().filter_map(|(path, file)| {
        let rest = path.strip_prefix(&prefix)?;
        Some(rest.split_once('/').map_or((rest, Some(file)), |(folder, _)| (folder, None)))
    });
    let child = |(name, file): (&str, Option<&File>)| {
        let child = Resource::new(root.join(&format!("{prefix}{name}")), name);
        match file {
            Some(file) => child.with_mime_type(media_type(file)).with_size(file.bytes.len() as u64),
            None => child.with_mime_type(DIRECTORY_MIME_TYPE),
        }
    };
    let children: Vec<_> = inside.collect::<BTreeMap<_, _>>().into_iter().map(child).collect();
    if children.is_empty() { Err(unknown(uri)) } else { Ok(children) }
}

async fn open(served: &Served, uri: &str) -> Result<(Root, String, Arc<Manifest>)> {
    let (root, path) = Root::parse(uri).ok_or_else(|| unknown(uri))?;
    let skill = served.version(&root.id, root.tag.as_deref()).await?;
    if *skill.name() != root.name.as_str() {
        return Err(unknown(uri));
    }
    Ok((root, path, Manifest::of(&skill).await?))
}

fn entry(root: &Root, manifest: &Manifest) -> Result<Skill> {
    let frontmatter = serde_json::from_value(manifest.frontmatter.clone().into());
    let frontmatter = frontmatter.map_err(|error| ErrorCode::SkillInvalid.error(error))?;
    let files = manifest.files.iter().map(|(path, file)| {
        SkillResource::new(root.join(path), file.digest, file.bytes.len() as u64)
    });
    Ok(Skill::new(root.join(MANIFEST), frontmatter, SkillResources::Files(files.collect())))
}

/// The file as text, if encoding that as UTF-8 gives its bytes back.
fn text(file: &File) -> Option<&str> {
    str::from_utf8(&file.bytes).ok().filter(|text| !text.contains('\0'))
}

/// A script or a table is text, though its extension is none that we know.
fn media_type(file: &File) -> &'static str {
    match file.media_type {
        "application/octet-stream" if text(file).is_some() => "text/plain",
        known => known,
    }
}

fn unknown(uri: &str) -> Error {
    ErrorCode::ResourceNotFound.error(format_args!("nothing of that kind is served at {uri:.200}"))
}
