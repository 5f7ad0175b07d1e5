//! Reads digits eight at a time.

use super::number::POWERS;

const EACH: u64 = 0x0101_0101_0101_0101;

/// Digits in a row, and the byte after them.
pub struct Run {
    pub value: u64,
    pub digits: usize,
    pub next: u8,
}

impl Run {
    /// Reads up to 19 digits on top of `value`, which may wrap.
    #[inline(always)]
    pub fn scan(word_at: impl Fn(usize) -> u64, at: usize, value: u64) -> Option<Self> {
        let mut run = Self { value, digits: 0, next: 0 };
        // The first round stands apart, since most numbers need no second.
        if run.take(word_at(at)) {
            while run.take(word_at(at + run.digits)) && run.digits < POWERS.len() {}
            return (run.digits < POWERS.len()).then_some(run);
        }
        Some(run)
    }

    /// Takes the digits that `block` begins with, and says whether it holds nothing else.
    #[inline(always)]
    fn take(&mut self, block: u64) -> bool {
        let count = leading_digits(block);
        // In two halves, since one shift cannot clear a word.
        let mut sum = (block ^ (EACH * 0x30)) << (32 - 4 * count) << (32 - 4 * count);
        sum = (sum.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        sum = (sum.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        sum = sum.wrapping_mul(10_000 << 32 | 1) >> 32;
        self.value = self.value.wrapping_mul(POWERS[count as usize]).wrapping_add(sum);
        self.digits += count as usize;
        self.next = block.wrapping_shr(8 * count) as u8;
        count == 8
    }
}

#[inline(always)]
pub fn leading_digits(block: u64) -> u32 {
    let block = block ^ (EACH * 0x30);
    // A carry comes only from a byte that is no digit, and so spoils none that counts.
    ((block.wrapping_add(EACH * 0x76) | block) & (EACH * 0x80)).trailing_zeros() / 8
}
