//! Claude's limits on the images of one request. Breaking them fails every later request too,
//! since the image stays in the conversation, so one that would is only described.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::json::{is_pdf, items, text};
use crate::tool::Media;

/// With more images than this, each of them must be small.
const FEW: usize = 20;
const SMALL_PIXELS: usize = 2000;
const MOST: usize = 100;

/// The images of a request, and those that are being added to it.
pub(super) struct Images<'a> {
    messages: &'a Value,
    /// The provider keeps earlier turns, which may have any number.
    is_partial: bool,
    added: Vec<&'a Media>,
}

impl<'a> Images<'a> {
    pub(super) fn of(request: &'a Value, is_partial: bool) -> Self {
        Self { messages: &request["messages"], is_partial, added: Vec::new() }
    }

    /// Counts `media` in, if the request stays within the limits with it.
    pub(super) fn admit(&mut self, media: &'a Media) -> bool {
        if is_pdf(media) {
            return true;
        }
        let mut held = Vec::new();
        collect(self.messages, &mut held);
        let count = held.len() + self.added.len() + 1;
        let all_are_small = || {
            self.added.iter().chain([&media]).all(|media| is_small(&media.bytes))
                && held.iter().all(|it| BASE64_STANDARD.decode(it).is_ok_and(|it| is_small(&it)))
        };
        let fits = count <= FEW && !self.is_partial || count <= MOST && all_are_small();
        if fits {
            self.added.push(media);
        }
        fits
    }
}

/// Each image's base64, as Anthropic or Converse holds it. One given by reference has none.
fn collect<'a>(blocks: &'a Value, images: &mut Vec<&'a str>) {
    for block in items(blocks) {
        if block["type"] == "image" {
            images.push(text(&block["source"]["data"]));
        } else if let Some(image) = block.get("image") {
            images.push(text(&image["source"]["bytes"]));
        } else {
            collect(&block.get("toolResult").unwrap_or(block)["content"], images);
        }
    }
}

fn is_small(image: &[u8]) -> bool {
    imagesize::blob_size(image).is_ok_and(|size| size.width.max(size.height) <= SMALL_PIXELS)
}
