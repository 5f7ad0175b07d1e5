//! Reads the values that need no state, so that a caller's loop can keep its place in a register.

use super::Token;
use crate::scan::number::Number;
use crate::scan::wide::{plain_string, window, word};

/// Offers `take` the number, word or string without escapes that starts at `at`, and gives its end
/// if it is taken. Each kind has a call of its own, for which `take` is compiled anew.
#[inline(always)]
pub fn scalar<'t>(text: &'t str, at: usize, take: impl FnOnce(Token<'t>) -> bool) -> Option<usize> {
    let bytes = text.as_bytes();
    match *bytes.get(at)? {
        b'"' => {
            let plain = plain_string(text, at)?;
            take(Token::Text(plain)).then_some(at + plain.len() + 2)
        }
        ..=b'9' => {
            let next = window::<{ Number::SHORT_BYTES + 8 }>(bytes, at)?;
            match Number::scan_short(
                #[inline(always)]
                |at| word(next, at % Number::SHORT_BYTES),
            )? {
                (Number::Integer(integer), length) => {
                    take(Token::Number(Number::Integer(integer))).then_some(at + length)
                }
                (Number::Decimal(decimal), length) => {
                    take(Token::Number(Number::Decimal(decimal))).then_some(at + length)
                }
                (Number::Numeral(_), _) => None,
            }
        }
        _ => match literal(bytes, at)? {
            (Some(value), end) => take(Token::Bool(value)).then_some(end),
            (None, end) => take(Token::Null).then_some(end),
        },
    }
}

/// `true`, `false` or `null`, and its end.
#[inline(always)]
pub(super) fn literal(bytes: &[u8], at: usize) -> Option<(Option<bool>, usize)> {
    let next = word(bytes, at);
    // No branch tells the booleans apart, since they cannot be predicted.
    let is_false = next as u8 == b'f';
    let ending = if is_false { *b"alse" } else { *b"true" };
    if (next >> (8 * u32::from(is_false))) as u32 == u32::from_le_bytes(ending) {
        Some((Some(!is_false), at + 4 + usize::from(is_false)))
    } else {
        (next as u32 == u32::from_le_bytes(*b"null")).then_some((None, at + 4))
    }
}

/// The name that follows `opener` at `at`, and the start of its value, if they are spelled as
/// programs write them: with no escape, and a space at most after a comma or colon.
#[inline(always)]
pub(super) fn plain_key(text: &str, at: usize, opener: u8) -> Option<(&str, usize)> {
    let bytes = text.as_bytes();
    let past = |at: usize, mark: u8| match *bytes.get(at..)?.first_chunk()? {
        [first, b' '] if first == mark => Some(at + 2),
        [first, _] => (first == mark).then_some(at + 1),
    };
    let start = past(at, opener)?;
    let key = plain_string(text, start)?;
    Some((key, past(start + key.len() + 2, b':')?))
}
