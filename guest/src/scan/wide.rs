//! Looks at and moves many bytes at a time. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// The first place from `at` on that holds a quote, a backslash or a control character; else the
/// end.
#[inline(always)]
pub fn find_string_stop(bytes: &[u8], mut at: usize) -> usize {
    #[cfg(target_feature = "simd128")]
    while let Some(block) = bytes.get(at..at + 16) {
        use core::arch::wasm32::*;
        // SAFETY: `block` has 16 bytes, and the load needs no alignment.
        let block = unsafe { v128_load(block.as_ptr().cast()) };
        let marks =
            v128_or(u8x16_eq(block, u8x16_splat(b'"')), u8x16_eq(block, u8x16_splat(b'\\')));
        let controls = u8x16_eq(v128_and(block, u8x16_splat(0xe0)), u8x16_splat(0));
        let stops = u8x16_bitmask(v128_or(marks, controls));
        if stops != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        at += 16;
    }
    while bytes.get(at).is_some_and(|&b| b != b'"' && b != b'\\' && b >= 0x20) {
        at += 1;
    }
    at
}

/// The string whose opening quote is at `at`, if it has no escape.
#[inline(always)]
pub fn plain_string(text: &str, at: usize) -> Option<&str> {
    let is_quote = |at| text.as_bytes().get(at) == Some(&b'"');
    let stop = is_quote(at).then(|| find_string_stop(text.as_bytes(), at + 1))?;
    // SAFETY: `stop` is after `at`, and both hold a quote, which is a character of its own.
    is_quote(stop).then(|| unsafe { text.get_unchecked(at + 1..stop) })
}

/// What 16 bytes of JSON hold, with a bit for each byte.
pub struct Marks {
    pub quotes: u16,
    pub brackets: u16,
    /// Backslashes and line breaks.
    pub others: u16,
}

#[inline(always)]
pub fn marks(bytes: &[u8], at: usize) -> Marks {
    let block = match bytes[at..].first_chunk() {
        Some(block) => *block,
        None => padded(&bytes[at..]),
    };
    #[cfg(target_feature = "simd128")]
    let either = |ignored: u8, one: u8, other: u8| {
        use core::arch::wasm32::*;
        // SAFETY: `block` has 16 bytes, and the load needs no alignment.
        let block = v128_or(unsafe { v128_load(block.as_ptr().cast()) }, u8x16_splat(ignored));
        let equal = |wanted| u8x16_eq(block, u8x16_splat(wanted));
        u8x16_bitmask(v128_or(equal(one), equal(other)))
    };
    #[cfg(not(target_feature = "simd128"))]
    let either = |ignored: u8, one: u8, other: u8| {
        let is_wanted = |byte: &u8| [one, other].contains(&(byte | ignored));
        block.iter().rev().fold(0, |bits, byte| bits << 1 | u16::from(is_wanted(byte)))
    };
    Marks {
        quotes: either(0, b'"', b'"'),
        // A square bracket differs from its brace in one bit.
        brackets: either(0x20, b'{', b'}'),
        others: either(0, b'\\', b'\n'),
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}

/// `String::from_utf8`, checked 16 bytes at a time.
pub fn into_string(bytes: Vec<u8>) -> Result<String, Vec<u8>> {
    if simdutf8::basic::from_utf8(&bytes).is_err() {
        return Err(bytes);
    }
    // SAFETY: checked just above.
    Ok(unsafe { String::from_utf8_unchecked(bytes) })
}

/// `str::from_utf8`, for text that is mostly short and ASCII.
#[inline(always)]
pub fn as_str(bytes: &[u8]) -> Option<&str> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { str::from_utf8_unchecked(bytes) });
    }
    simdutf8::basic::from_utf8(bytes).ok()
}

/// The eight bytes at `at`, with zeros past the end.
#[inline(always)]
pub fn word(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    if let Some(word) = rest.first_chunk() {
        u64::from_le_bytes(*word)
    } else if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        let [first, last] = [*first, *last].map(|end| u64::from(u32::from_le_bytes(end)));
        first | last << (8 * (rest.len() - 4))
    } else {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

pub const HEAD_BYTES: usize = 32;

/// The first `length` bytes of `rest`, up to [`HEAD_BYTES`], with zeros after them.
#[inline(always)]
pub fn head(rest: &[u8], length: usize) -> [u64; 4] {
    const MASKS: [[u8; HEAD_BYTES]; 2] = [[0xff; HEAD_BYTES], [0; HEAD_BYTES]];
    let mask = &MASKS.as_flattened()[HEAD_BYTES - length.min(HEAD_BYTES)..][..HEAD_BYTES];
    let Some(bytes) = rest.first_chunk::<HEAD_BYTES>() else { return last_head(rest, length) };
    let masked = |at| word(bytes, at) & word(mask, at);
    [masked(0), masked(8), masked(16), masked(24)]
}

#[cold]
#[inline(never)]
fn last_head(rest: &[u8], length: usize) -> [u64; 4] {
    [0, 8, 16, 24].map(|at| word(&rest[..length], at))
}

/// Appends the length of `bytes`, then `bytes`.
#[inline(always)]
pub fn push_prefixed(out: &mut Vec<u8>, bytes: &[u8]) {
    push(out, (bytes.len() as u32).to_le_bytes(), bytes);
}

/// `Vec::extend_from_slice`, which is not inlined.
#[inline(always)]
pub fn push_array<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N]) {
    push(out, bytes, &[]);
}

/// `String::push_str`, for text that is mostly short.
#[inline(always)]
pub fn push_str(out: &mut String, text: &str) {
    // SAFETY: only a whole `str` is appended.
    push(unsafe { out.as_mut_vec() }, [], text.as_bytes());
}

/// Copies short values without `memory.copy`, which is a call into the host.
#[inline(always)]
fn push<const N: usize>(out: &mut Vec<u8>, prefix: [u8; N], bytes: &[u8]) {
    let length = bytes.len();
    out.reserve(N + length);
    let (head, body) = out.spare_capacity_mut()[..N + length].split_at_mut(N);
    head.write_copy_of_slice(&prefix);
    match length {
        0 => {}
        1..4 => {
            for at in [0, length / 2, length - 1] {
                body[at].write(bytes[at]);
            }
        }
        4..8 => copy_ends::<4>(body, bytes),
        8..16 => copy_ends::<8>(body, bytes),
        16..32 => copy_ends::<16>(body, bytes),
        32..=64 => copy_ends::<32>(body, bytes),
        _ => {
            body.write_copy_of_slice(bytes);
        }
    }
    // SAFETY: the prefix and every byte of the body were written above.
    unsafe { out.set_len(out.len() + N + length) };
}

/// `a == b`, without the call of `memcmp`, which goes byte by byte.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    let mut inner = (8..a.len().saturating_sub(8)).step_by(8);
    a.len() == b.len() && ends(a) == ends(b) && inner.all(|at| word(a, at) == word(b, at))
}

/// Up to eight bytes from each end.
#[inline(always)]
pub fn ends(bytes: &[u8]) -> [u64; 2] {
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [*first, *last].map(u64::from_le_bytes)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        [*first, *last].map(|end| u32::from_le_bytes(end).into())
    } else if let (Some(first), Some(last)) = (bytes.first(), bytes.last()) {
        [u64::from(*first) << 8 | u64::from(bytes[bytes.len() / 2]), u64::from(*last)]
    } else {
        [0, 0]
    }
}

/// Copies from `N` to `2 * N` bytes as two blocks that may overlap.
#[inline(always)]
fn copy_ends<const N: usize>(to: &mut [MaybeUninit<u8>], from: &[u8]) {
    let tail = from.len() - N;
    to[..N].write_copy_of_slice(&from[..N]);
    to[tail..tail + N].write_copy_of_slice(&from[tail..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_seen_wherever_it_is() {
        for length in 0..40 {
            assert!(same(&vec![1; length], &vec![1; length]));
            for at in 0..length {
                let mut other = vec![1; length];
                other[at] = 2;
                assert!(!same(&vec![1; length], &other), "{at} of {length}");
            }
        }
    }

    #[test]
    fn a_word_is_padded_with_zeros() {
        let bytes: Vec<u8> = (1..=12).collect();
        let padded = [&bytes[..], &[0; 10]].concat();
        for at in 0..14 {
            assert_eq!(word(&bytes, at).to_le_bytes(), padded[at..at + 8]);
        }
    }

    #[test]
    fn every_length_is_copied_whole() {
        let source: Vec<u8> = (1..=200).collect();
        for length in 0..source.len() {
            let mut out = vec![9];
            push_prefixed(&mut out, &source[..length]);
            assert_eq!(out, [&[9, length as u8, 0, 0, 0], &source[..length]].concat());
        }
    }
}
