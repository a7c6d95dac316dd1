//! `read_resource`: text in pages that together are the whole file, and a description of the rest.

use std::sync::{Arc, Mutex};

use super::failure::Failure;
use super::{Admitted, Answer, Offer, Trigger, quote};
use crate::catalog::Entry;
use crate::delivery::{Prompt, ReadArguments};
use crate::error::Result;
use crate::skill::{Bundle, Digest, File, ResourcePath, Target, resolve_exactly};
use crate::suggest;
use crate::sync::{blocking, lock};
use crate::tool::{Media, ToolCall, ToolResult};

/// How many paths an error lists.
const MAX_PATHS: usize = 20;

/// Where each of a text's pages ends, as far as anyone has read.
#[derive(Default)]
struct Pages(Mutex<Vec<usize>>);

impl Offer {
    /// What `path` means in a skill.
    pub(crate) async fn resolve(
        &self,
        admitted: &Admitted,
        path: &str,
    ) -> Answer<Target<Arc<Entry>>> {
        let skill = &admitted.named.skill;
        if let Some(target) = resolve_exactly(&skill.bundle().files, path) {
            return Ok(target);
        }
        let (session, skill, path) = (self.session.clone(), skill.clone(), path.to_owned());
        let target = blocking(move || Ok(session.resolve(&skill, &path))).await;
        target.map_err(|error| self.undelivered(&admitted.named.name, &error))
    }

    pub(crate) async fn read(
        &self,
        Admitted { named, .. }: &Admitted,
        call: &ToolCall,
        target: Target<Arc<Entry>>,
        &ReadArguments { path: ref written, offset, .. }: &ReadArguments,
    ) -> Answer<ToolResult> {
        let (name, bundle) = (&*named.name, named.skill.bundle());
        let (path, result) = match target {
            Target::File(path) => {
                let file = &bundle.files[&path];
                // A PDF can be all ASCII, and is still no text to read.
                let result = match file.shown().filter(|text| !text.starts_with("%PDF-")) {
                    Some(text) => self.page(call, bundle, path.as_str(), text, offset).await?,
                    None => self.describe(call, &path, file),
                };
                (path.to_string(), result)
            }
            Target::Folder(folder) if bundle.resources().next().is_some() => {
                let inside = bundle.resources().filter(|file| file.path.starts_with(&folder));
                let listing: String = inside.flat_map(|file| [file.path, "\n"]).collect();
                let listing = self.selection.renderer.escape(&listing);
                (written.clone(), self.page(call, bundle, &folder, &listing, offset).await?)
            }
            Target::Ambiguous(paths) => {
                let paths = paths.iter().take(MAX_PATHS).map(String::as_str).collect();
                return Err(self.among(Prompt::AmbiguousPath, name, written, paths));
            }
            // A skill that the model may not load is one that it knows nothing of.
            Target::Outside | Target::Elsewhere(..) => {
                let own = bundle.files.keys().map(ResourcePath::as_str);
                let paths = suggest::nearest(written, own, MAX_PATHS);
                return Err(self.among(Prompt::OutsideSkill, name, written, paths));
            }
            Target::Missing | Target::Folder(_) => {
                let paths =
                    suggest::nearest(written, bundle.resources().map(|it| it.path), MAX_PATHS);
                let prompt = if paths.is_empty() { Prompt::NoFiles } else { Prompt::UnknownFile };
                return Err(self.among(prompt, name, written, paths));
            }
        };
        self.announce(&named.skill, Trigger::Read, Some(&path), &result.text).await;
        Ok(result)
    }

    /// The page that `offset` is in, so that one which we never gave, such as a line's number, cuts
    /// no line or word in two.
    async fn page(
        &self,
        call: &ToolCall,
        bundle: &Bundle,
        path: &str,
        text: &str,
        offset: usize,
    ) -> Answer<ToolResult> {
        if text.is_empty() {
            return Ok(call.result(self.say(Prompt::EmptyFile, &[])));
        }
        let bad_offset = || {
            self.fail(Prompt::BadOffset, &[("offset", &offset.to_string()), ("path", &quote(path))])
        };
        // Even a file of one character has a first line.
        if offset >= text.len().max(2) {
            return Err(bad_offset());
        }
        let page = self.page_around(bundle, path, text, offset.min(text.len() - 1)).await;
        let (start, end) = page.map_err(|error| self.undelivered(path, &error))?;
        let mut result = call.result(&text[start..end]);
        if end < text.len() {
            let next = result.next_offset.insert(end).to_string();
            result.text.extend(["\n", &self.say(Prompt::NextPage, &[("next_offset", &next)])]);
        }
        Ok(result)
    }

    /// Where the page with `offset` in it starts and ends. Each is measured once for all sessions.
    async fn page_around(
        &self,
        bundle: &Bundle,
        path: &str,
        text: &str,
        offset: usize,
    ) -> Result<(usize, usize)> {
        let meter = &self.selection.meter;
        let limit = meter.limit(self.selection.settings.page_tokens()).max(1);
        if text.len() <= limit {
            return Ok((0, text.len()));
        }
        let key = [meter.counter.name().as_bytes(), &limit.to_le_bytes(), path.as_bytes()];
        let pages = bundle.memo.get(Digest::of_parts(key), async { Ok(Pages::default()) }).await?;
        loop {
            let (known, start) = {
                let ends = lock(&pages.0);
                let before = ends.partition_point(|end| *end <= offset);
                let start = ends[..before].last().copied().unwrap_or(0);
                if let Some(end) = ends.get(before) {
                    return Ok((start, *end));
                }
                (ends.len(), start)
            };
            let (rest, meter) = (&text[start..], meter.clone());
            let window = rest[..rest.ceil_char_boundary(limit.saturating_mul(8))].to_owned();
            let length = blocking(move || Ok(meter.page(&window, limit))).await?;
            let mut ends = lock(&pages.0);
            if ends.len() == known {
                ends.push(start + length);
            }
        }
    }

    fn describe(&self, call: &ToolCall, path: &ResourcePath, file: &File) -> ToolResult {
        let (media, size) = (Media::detect(file.bytes.clone()), file.bytes.len().to_string());
        let media_type = media.as_ref().map_or(path.media_type(), |media| media.media_type);
        let path = self.selection.renderer.escape(path.as_str());
        let values = [("path", &*path), ("media_type", media_type), ("size", &size)];
        ToolResult { media, ..call.result(self.say(Prompt::BinaryFile, &values)) }
    }

    /// A failure to open `path`, with the `paths` to choose from instead.
    fn among(&self, prompt: Prompt, name: &str, path: &str, paths: Vec<&str>) -> Failure {
        let paths = paths.join("\n");
        let paths = self.selection.renderer.escape(&paths);
        self.fail(prompt, &[("name", name), ("path", &quote(path)), ("paths", &paths)])
    }
}
