//! The one budget fitter. Whatever has a cap goes through here: the stable block, a note, a search's
//! answer and what is restored.
//!
//! Counts don't add up exactly across joins, so sums only choose, and the rendered whole has the
//! last word. Nothing is counted while a text fits by its bytes.

use super::Block;
use crate::tokens::Meter;

#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    pub meter: &'a Meter,
    /// By our own count.
    pub limit: usize,
}

/// What [`Budget::fit`] made of its blocks, each list in their order.
#[derive(Default)]
pub(super) struct Fitted {
    pub kept: Vec<Block>,
    /// Each with a limit under which it and all before it would have been kept.
    pub left: Vec<(Block, usize)>,
}

impl Budget<'_> {
    pub(super) fn count(self, texts: &[String]) -> usize {
        texts.iter().map(|text| self.meter.count(text)).sum()
    }

    pub(super) fn fits_by_bytes(self, texts: &[String]) -> bool {
        texts.iter().map(String::len).sum::<usize>() <= self.limit
    }

    pub(super) fn fits(self, texts: &[String]) -> bool {
        self.fits_by_bytes(texts) || self.count(texts) <= self.limit
    }

    /// Keeps each of `blocks`, in order, that fits beside those already kept. None is ever cut.
    ///
    /// `frame` renders the whole from the blocks that are kept and their joined text, which is
    /// `None` if there are none. If even that doesn't fit, nothing is kept.
    pub(super) fn fit<const N: usize>(
        self,
        blocks: Vec<Block>,
        frame: impl Fn(&[Block], Option<&str>) -> [String; N],
    ) -> Fitted {
        let whole = |kept: &[Block]| frame(kept, Block::join(kept).as_deref());
        if blocks.is_empty() || self.fits_by_bytes(&whole(&blocks)) {
            return Fitted { kept: blocks, left: Vec::new() };
        }
        let costs: Vec<_> = blocks.iter().map(|block| self.meter.count(&block.text) + 1).collect();
        // The frame may shrink with the last block, so all can fit where the first alone doesn't.
        // Each join may have been counted two tokens too high.
        let total: usize = costs.iter().sum();
        if total.saturating_sub(2 * costs.len()) <= self.limit && self.fits(&whole(&blocks)) {
            return Fitted { kept: blocks, left: Vec::new() };
        }

        let empty_frame = |kept: &[Block]| self.count(&frame(kept, Some("")));
        let (mut kept, mut spent) = (Vec::new(), 0);
        for (block, cost) in blocks.iter().zip(&costs) {
            kept.push(block.clone());
            if spent + cost <= self.limit && spent + cost + empty_frame(&kept) <= self.limit {
                spent += cost;
            } else {
                kept.pop();
            }
        }
        while !kept.is_empty() && !self.fits(&whole(&kept)) {
            kept.pop();
        }

        let for_all = total + empty_frame(&blocks);
        let (mut left, mut spent, mut needs) = (Vec::new(), 0, self.limit + 1);
        let mut next_kept = kept.iter().peekable();
        for (at, (block, cost)) in blocks.iter().zip(costs).enumerate() {
            spent += cost;
            needs = needs.max(spent + empty_frame(&blocks[..=at]));
            if next_kept.next_if(|kept| kept.name == block.name).is_none() {
                left.push((block.clone(), needs.min(for_all).max(self.limit + 1)));
            }
        }
        Fitted { kept, left }
    }
}
