//! `read_resource`: text in pages that together are the whole file, and a description of the rest.

use super::failure::Failure;
use super::{Admitted, Answer, Offer, Trigger, quote};
use crate::delivery::{Prompt, ReadArguments};
use crate::skill::{Bundle, Digest, File, ResourcePath};
use crate::suggest;
use crate::sync::blocking;
use crate::tool::{Media, ToolCall, ToolResult};

/// A page's length in bytes.
struct Page(usize);

impl Offer {
    pub(crate) async fn read(
        &self,
        Admitted { named, .. }: &Admitted,
        call: &ToolCall,
        ReadArguments { path, offset, .. }: ReadArguments,
    ) -> Answer<ToolResult> {
        let (id, bundle) = (&named.name, named.skill.bundle());

        // A path that looks like one of our tags was shown to the model escaped.
        let find = |path: &str| bundle.get(&ResourcePath::parse(path).ok()?);
        let result = match find(&path).or_else(|| find(&path.replace("&lt;", "<"))) {
            // A PDF can be all ASCII, and is still no text to read.
            Some((path, file)) => match file.text().filter(|text| !text.starts_with("%PDF-")) {
                Some(text) => self.page(call, bundle, path.as_str(), text, offset).await?,
                None => self.describe(call, path, file),
            },
            None => {
                let listing =
                    listing(bundle, &path).ok_or_else(|| self.no_such_file(id, bundle, &path))?;
                self.page(call, bundle, &path, &self.selection.renderer.escape(&listing), offset)
                    .await?
            }
        };
        self.announce(&named.skill, Trigger::Read, Some(&path), &result.text).await;
        Ok(result)
    }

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
        let rest = text.get(offset..).filter(|rest| !rest.is_empty()).ok_or_else(|| {
            self.fail(Prompt::BadOffset, &[("offset", &offset.to_string()), ("path", &quote(path))])
        })?;
        let length = self.page_length(bundle, (path, offset), rest).await;
        let mut result = call.result(&rest[..length]);
        if length < rest.len() {
            let next = result.next_offset.insert(offset + length).to_string();
            result.text.extend(["\n", &self.say(Prompt::NextPage, &[("next_offset", &next)])]);
        }
        Ok(result)
    }

    /// The length of the page that `rest` begins with, found once for all sessions.
    async fn page_length(
        &self,
        bundle: &Bundle,
        (path, offset): (&str, usize),
        rest: &str,
    ) -> usize {
        let meter = &self.selection.meter;
        let limit = meter.limit(self.selection.settings.page_tokens()).max(1);
        if rest.len() <= limit {
            return rest.len();
        }
        let measure = async {
            let window = rest[..rest.ceil_char_boundary(limit.saturating_mul(8))].to_owned();
            let meter = meter.clone();
            blocking(move || Ok(Page(meter.page(&window, limit)))).await
        };
        let (limit_key, offset_key) = (limit.to_le_bytes(), offset.to_le_bytes());
        let key = Digest::of_parts([
            meter.counter.name().as_bytes(),
            &limit_key,
            path.as_bytes(),
            &offset_key,
        ]);
        bundle.memo.get(key, measure).await.map_or(rest.ceil_char_boundary(limit), |page| page.0)
    }

    fn describe(&self, call: &ToolCall, path: &ResourcePath, file: &File) -> ToolResult {
        let (media, size) = (Media::detect(file.bytes.clone()), file.bytes.len().to_string());
        let media_type = media.as_ref().map_or(path.media_type(), |media| media.media_type);
        let path = self.selection.renderer.escape(path.as_str());
        let values = [("path", &*path), ("media_type", media_type), ("size", &size)];
        ToolResult { media, ..call.result(self.say(Prompt::BinaryFile, &values)) }
    }

    fn no_such_file(&self, id: &str, bundle: &Bundle, path: &str) -> Failure {
        match suggest::nearest(path, bundle.resources().map(|resource| resource.path), 20) {
            paths if paths.is_empty() => self.fail(Prompt::NoFiles, &[("name", id)]),
            paths => {
                let paths = paths.join("\n");
                let paths = self.selection.renderer.escape(&paths);
                let values = [("name", id), ("path", &quote(path)), ("paths", &paths)];
                self.fail(Prompt::UnknownFile, &values)
            }
        }
    }
}

/// The files under `folder`, one a line, if there are any.
fn listing(bundle: &Bundle, folder: &str) -> Option<String> {
    let prefix = match folder.trim_matches(['.', '/']) {
        "" if !folder.contains("..") => String::new(),
        _ => format!("{}/", ResourcePath::parse(folder).ok()?),
    };
    let inside = bundle.resources().filter(|resource| resource.path.starts_with(&prefix));
    Some(inside.flat_map(|resource| [resource.path, "\n"]).collect())
        .filter(|text: &String| !text.is_empty())
}
