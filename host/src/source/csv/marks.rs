//! Finds the bytes that mean something in CSV, 64 at a time. A search for each field would spend
//! most of its time starting.

use wide::u8x16;

const BLOCK: usize = 64;

pub(super) struct Marks<'a> {
    text: &'a [u8],
    delimiter: u8,
    /// Which block of `text` the masks describe.
    block: usize,
    /// A bit for each delimiter and line break.
    ends: u64,
    /// A bit for each quote and line break.
    quotes: u64,
}

impl<'a> Marks<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, delimiter, block: usize::MAX, ends: 0, quotes: 0 }
    }

    /// The first delimiter or line break from `at` on.
    #[inline]
    pub fn next_end(&mut self, at: usize) -> Option<usize> {
        self.next(at, |marks| marks.ends)
    }

    /// The first quote or line break from `at` on.
    #[inline]
    pub fn next_in_quotes(&mut self, at: usize) -> Option<usize> {
        self.next(at, |marks| marks.quotes)
    }

    #[inline]
    fn next(&mut self, mut at: usize, mask: impl Fn(&Self) -> u64) -> Option<usize> {
        loop {
            if at / BLOCK != self.block {
                self.load(at / BLOCK)?;
            }
            match mask(self) >> (at % BLOCK) {
                0 => at = (self.block + 1) * BLOCK,
                ahead => return Some(at + ahead.trailing_zeros() as usize),
            }
        }
    }

    fn load(&mut self, block: usize) -> Option<()> {
        let rest = self.text.get(block * BLOCK..)?;
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
            // No delimiter is outside ASCII.
            let mut padded = [0xff; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let (mut ends, mut quotes) = (0, 0);
        for (&lane, shift) in bytes.as_chunks::<16>().0.iter().zip([0, 16, 32, 48]) {
            let is = |byte: u8| u8x16::from(lane).simd_eq(u8x16::splat(byte));
            let breaks = is(b'\n') | is(b'\r');
            ends |= u64::from((breaks | is(self.delimiter)).to_bitmask()) << shift;
            quotes |= u64::from((breaks | is(b'"')).to_bitmask()) << shift;
        }
        (self.block, self.ends, self.quotes) = (block, ends, quotes);
        Some(())
    }
}
