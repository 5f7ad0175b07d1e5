//! The values that would add nothing to a column's profile, each kind told by one comparison.

use std::array::from_fn;

use super::Column;
use crate::columns::Trait;
use crate::scan::number::{Decimal, POWERS};

/// Each bound is exclusive, so zero lets nothing pass.
#[derive(Default)]
pub struct Passed {
    /// Of plain text, in bytes.
    text: usize,
    integer: u64,
    /// Of the mantissa, by scale.
    decimals: [u64; 16],
}

impl Passed {
    pub fn of(column: &Column) -> Self {
        let level = |of: Trait| column.levels[of as usize];
        let whole = level(Trait::WholeDigits) as usize;
        let bound = |scale: usize| POWERS[whole.saturating_add(scale).min(POWERS.len() - 1)];
        let mut passed = Self::default();
        if column.direct.text && column.is_text && level(Trait::Text) > 0 {
            passed.text = level(Trait::Length) as usize + 1;
        }
        if level(Trait::Integer) > 0 {
            let is_beyond = level(Trait::BeyondDouble) > 0;
            passed.integer =
                bound(0).min(if is_beyond { u64::MAX } else { 1 << f64::MANTISSA_DIGITS });
        }
        if level(Trait::Fraction) > 0 {
            let most = level(Trait::Scale) as usize;
            passed.decimals = from_fn(|scale| if scale <= most { bound(scale) } else { 0 });
        }
        passed
    }

    #[inline(always)]
    pub fn has_text(&self, text: &str) -> bool {
        text.len() < self.text
    }

    #[inline(always)]
    pub fn has_integer(&self, value: i64) -> bool {
        value.unsigned_abs() < self.integer
    }

    #[inline(always)]
    pub fn has_decimal(&self, Decimal { mantissa, scale }: Decimal) -> bool {
        mantissa.unsigned_abs() < self.decimals[scale as usize % self.decimals.len()]
    }
}
