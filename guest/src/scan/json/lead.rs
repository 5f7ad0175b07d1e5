//! Skips the keys that a record shares with the one before it.

use std::ops::Range;

use super::Scanner;
use crate::scan::wide::{HEAD_BYTES, has_bits, head, window};

/// The text between one value and the next, such as `,"name":`. Records of one source tend to repeat
/// it, and comparing it is much quicker than reading it.
#[derive(Clone, Copy)]
pub struct Lead {
    bytes: [u64; 4],
    mask: [u64; 4],
    len: usize,
}

impl Lead {
    /// Matches nothing.
    pub const NONE: Self = Self { bytes: [1; 4], mask: [0; 4], len: 0 };

    #[inline(always)]
    pub fn new(text: &str, span: Range<usize>) -> Self {
        let (rest, len) = (&text.as_bytes()[span.start..], span.len());
        if len > HEAD_BYTES {
            return Self::NONE;
        }
        Self { bytes: head(rest, len), mask: head(&[0xff; HEAD_BYTES], len), len }
    }

    /// Where it ends, if it stands at `at`.
    #[inline(always)]
    pub fn end(&self, text: &str, at: usize) -> Option<usize> {
        let next = window::<HEAD_BYTES>(text.as_bytes(), at)?;
        let (blocks, bytes, mask) =
            (next.as_chunks().0, self.bytes.as_chunks().0, self.mask.as_chunks().0);
        let agrees = |half: usize| has_bits(&blocks[half], &bytes[half], &mask[half]);
        let same = agrees(0) && (self.len <= 16 || agrees(1));
        same.then_some(at + self.len)
    }
}

impl Scanner<'_> {
    /// Steps over `lead`, if it is what comes next.
    #[inline(always)]
    pub fn eat_lead(&mut self, lead: &Lead) -> bool {
        lead.end(self.text, self.at).map(|end| self.at = end).is_some()
    }
}
