//! JSON numbers, read and spelled again.

use std::fmt::NumBuffer;

use super::digit_run::{Run, leading_digits};
use super::wide::{push_str, word, words};

pub const POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Any decimal of this many digits comes back from a double unchanged.
pub(super) const DOUBLE_DIGITS: usize = 15;

/// A number, in the cheapest form that spells it again byte for byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number<'a> {
    Integer(i64),
    Decimal(Decimal),
    /// Any other number, as JSON spells it.
    Numeral(&'a str),
}

/// A short fraction: it survives a double, and fits 64 bits at any scale up to [`Decimal::MAX_SCALE`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal {
    pub mantissa: i64,
    pub scale: u32,
}

impl Decimal {
    pub const MAX_SCALE: u32 = 9;
    const MAX_WHOLE: usize = 9;

    #[inline(always)]
    fn new(mantissa: i64, scale: usize) -> Option<Self> {
        let short = (1..=Self::MAX_SCALE as usize).contains(&scale)
            && mantissa.unsigned_abs() < POWERS[DOUBLE_DIGITS.min(Self::MAX_WHOLE + scale)];
        short.then_some(Self { mantissa, scale: scale as u32 })
    }

    /// The same value, with no zero at the end of its fraction.
    pub fn trimmed(mut self) -> Self {
        while self.scale > 0 && self.mantissa % 10 == 0 {
            self = Self { mantissa: self.mantissa / 10, scale: self.scale - 1 };
        }
        self
    }

    /// Rounded correctly, since both operands are exact.
    pub fn to_f64(self) -> f64 {
        self.mantissa as f64 / POWERS[self.scale as usize] as f64
    }
}

impl<'a> Number<'a> {
    /// [`Number::scan_short`] reads no word that starts so far on.
    pub const SHORT_BYTES: usize = 32;

    /// Reads the JSON number at `start`, and returns where it ends.
    #[inline(always)]
    pub fn scan(text: &'a str, start: usize) -> Option<(Self, usize)> {
        let rest = text.as_bytes().get(start..)?;
        match Self::scan_short(words(rest)) {
            Some((number, length)) => Some((number, start + length)),
            None => numeral_length(rest)
                .map(|length| (Self::Numeral(&text[start..start + length]), start + length)),
        }
    }

    /// Reads an integer or a decimal, and gives its length. `word_at` gives the eight bytes at an
    /// offset.
    #[inline(always)]
    pub fn scan_short(word_at: impl Fn(usize) -> u64 + Copy) -> Option<(Self, usize)> {
        let negative = word_at(0) as u8 == b'-';
        let signed = |magnitude: u64| {
            let magnitude = magnitude as i64;
            (magnitude >= i64::from(negative)).then_some(if negative {
                -magnitude
            } else {
                magnitude
            })
        };
        let whole = Run::scan(word_at, negative.into(), 0)?;
        if whole.value < LEAST[whole.digits % LEAST.len()] {
            return None;
        }
        let point = usize::from(negative) + whole.digits;
        if whole.next != b'.' {
            let integer = signed(whole.value).filter(|_| whole.next | 0x20 != b'e')?;
            return Some((Self::Integer(integer), point));
        }
        if whole.digits > Decimal::MAX_WHOLE {
            return None;
        }
        let fraction = Run::scan(word_at, point + 1, whole.value)?;
        let mantissa = signed(fraction.value).filter(|_| fraction.next | 0x20 != b'e')?;
        let decimal = Decimal::new(mantissa, fraction.digits)?;
        Some((Self::Decimal(decimal), point + 1 + fraction.digits))
    }

    #[inline(always)]
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::scan(text, 0).and_then(|(number, end)| (end == text.len()).then_some(number))
    }

    /// As [`Number::parse`], but `None` for a numeral.
    #[inline(always)]
    pub fn parse_short(text: &str) -> Option<Self> {
        let (number, length) = Self::scan_short(words(text.as_bytes()))?;
        (length == text.len()).then_some(number)
    }

    /// `mantissa / 10^scale`. A long one is spelled into `scratch`.
    #[inline(always)]
    pub fn scaled(mantissa: i128, scale: i32, scratch: &'a mut String) -> Self {
        Self::short(mantissa, scale).unwrap_or_else(|| {
            Self::from_unscaled(mantissa.format_into(&mut NumBuffer::new()), scale, scratch)
        })
    }

    /// As [`Number::scaled`], if it needs no spelling.
    #[inline(always)]
    pub fn short(mantissa: i128, scale: i32) -> Option<Self> {
        match i64::try_from(mantissa).ok()? {
            integer if scale == 0 => Some(Self::Integer(integer)),
            short => Decimal::new(short, scale as usize).map(Self::Decimal),
        }
    }

    /// As [`Number::scaled`], for a mantissa of any size.
    pub fn from_unscaled(mantissa: &str, scale: i32, scratch: &'a mut String) -> Self {
        scratch.clear();
        write_scaled(scratch, mantissa, scale);
        Self::Numeral(scratch)
    }

    #[inline]
    pub fn write(self, out: &mut String) {
        let mut buffer = NumBuffer::new();
        match self {
            Self::Integer(integer) => push_str(out, integer.format_into(&mut buffer)),
            Self::Decimal(d) => {
                write_scaled(out, d.mantissa.format_into(&mut buffer), d.scale as i32)
            }
            Self::Numeral(text) => out.push_str(text),
        }
    }
}

/// The least whole number that JSON spells with so many digits.
const LEAST: [u64; 32] = {
    let (mut least, mut digits) = ([u64::MAX; 32], 2);
    least[1] = 0;
    while digits < POWERS.len() {
        least[digits] = POWERS[digits - 1];
        digits += 1;
    }
    least
};

/// The length of the JSON number that `bytes` begin with.
fn numeral_length(bytes: &[u8]) -> Option<usize> {
    let past_digits = |start: usize| {
        let mut end = start;
        while let count @ 1.. = leading_digits(word(bytes, end)) {
            end += count as usize;
        }
        (end > start).then_some(end)
    };
    let first = usize::from(bytes.first() == Some(&b'-'));
    let mut end = past_digits(first).filter(|end| bytes[first] != b'0' || *end == first + 1)?;
    if bytes.get(end) == Some(&b'.') {
        end = past_digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = past_digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// Writes the integer `mantissa` with its point moved `scale` places to the left.
pub(super) fn write_scaled(out: &mut String, mantissa: &str, scale: i32) {
    let magnitude = mantissa.trim_start_matches('-');
    out.push_str(&mantissa[..mantissa.len() - magnitude.len()]);
    let places = scale.unsigned_abs() as usize;
    if scale <= 0 {
        out.push_str(magnitude);
        out.extend(std::iter::repeat_n('0', if magnitude == "0" { 0 } else { places }));
    } else {
        let (whole, fraction) = magnitude.split_at(magnitude.len().saturating_sub(places));
        out.push_str(if whole.is_empty() { "0" } else { whole });
        out.push('.');
        out.extend(std::iter::repeat_n('0', places - fraction.len()));
        out.push_str(fraction);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_of_each_part_takes_the_cheapest_form() {
        for (sign, whole, scale) in
            (0..2 * 27 * 27).map(|n| (["", "-"][n % 2], 1 + n / 2 % 27, n / 54))
        {
            let digits = "9876543210".repeat(6);
            let point = if scale > 0 { "." } else { "" };
            let text = format!("{sign}{}{point}{}", &digits[..whole], &digits[1..=scale]);
            let expected = match text.replace('.', "").parse() {
                Ok(integer) if scale == 0 => Number::Integer(integer),
                Ok(mantissa) if whole <= 9 && scale <= 9 && whole + scale <= DOUBLE_DIGITS => {
                    Number::Decimal(Decimal { mantissa, scale: scale as u32 })
                }
                _ => Number::Numeral(&text),
            };
            assert_eq!(Number::parse(&text), Some(expected));
            assert_eq!(Number::scan(&format!("[{text},7]"), 1), Some((expected, 1 + text.len())));
        }
    }

    #[test]
    fn numbers_spell_themselves_again() {
        let numerals = "0 -0 -0.0 7 -12345678 123456789 9223372036854775807 9223372036854775808 \
                        18446744073709551617 0.10 -0.000000001 0.0000000001 1234567890.5 1E+2";
        for numeral in numerals.split_whitespace() {
            let mut spelled = String::new();
            Number::parse(numeral).unwrap().write(&mut spelled);
            assert_eq!(spelled, numeral);
        }
        for other in
            ["", "-", "-01", "00.5", "1.e1", "01", "1.", ".5", "+1", "1e", "1e+", "1x", "1:"]
        {
            assert_eq!(Number::parse(other), None, "{other}");
        }
    }
}
