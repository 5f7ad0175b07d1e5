//! Looks at and moves many bytes at a time. All of the crate's `unsafe` is here.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// The `N` bytes at `at`, for one comparison, where slicing takes two.
#[inline(always)]
pub fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // SAFETY: `at + N` is at most the length.
    (at < bytes.len().saturating_sub(N - 1)).then(|| unsafe { &*bytes.as_ptr().add(at).cast() })
}

/// The first place from `at` on that holds a quote, a backslash or a control character; else the
/// end. Also says whether it is a quote.
#[inline(always)]
pub fn find_string_stop(bytes: &[u8], mut at: usize) -> (usize, bool) {
    #[cfg(target_feature = "simd128")]
    {
        use core::arch::wasm32::*;
        let stops_in = |block: &[u8]| {
            // SAFETY: `block` has at least 16 bytes, and the load needs no alignment.
            let block = unsafe { v128_load(block.as_ptr().cast()) };
            // Flipping two bits puts the quote beside the control characters, below all others.
            let low = i8x16_lt(v128_xor(block, u8x16_splat(0x82)), u8x16_splat(0xa1));
            u32::from(u8x16_bitmask(v128_or(low, u8x16_eq(block, u8x16_splat(b'\\')))))
        };
        while let Some(block) = window::<32>(bytes, at) {
            let stops = stops_in(block) | stops_in(&block[16..]) << 16;
            if stops != 0 {
                let stop = stops.trailing_zeros() as usize;
                return (at + stop, block[stop] == b'"');
            }
            at += 32;
        }
        if let Some(block) = window::<16>(bytes, at) {
            at += (stops_in(block) | 1 << 16).trailing_zeros() as usize;
        }
    }
    while bytes.get(at).is_some_and(|&b| b != b'"' && b != b'\\' && b >= 0x20) {
        at += 1;
    }
    (at, bytes.get(at) == Some(&b'"'))
}

/// The string whose opening quote is at `at`, if it has no escape.
#[inline(always)]
pub fn plain_string(text: &str, at: usize) -> Option<&str> {
    let bytes = text.as_bytes();
    let (stop, is_closed) =
        (bytes.get(at) == Some(&b'"')).then(|| find_string_stop(bytes, at + 1))?;
    // SAFETY: `stop` is after `at`, and both hold a quote, which is a character of its own.
    is_closed.then(|| unsafe { text.get_unchecked(at + 1..stop) })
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

/// May pass blocks in which [`marks`] would find only quotes. Says whether those were odd in number.
#[inline(always)]
#[cfg_attr(not(target_feature = "simd128"), expect(unused_variables))]
pub fn pass_unbracketed(bytes: &[u8], at: usize) -> (usize, bool) {
    #[cfg(target_feature = "simd128")]
    {
        use core::arch::wasm32::*;
        let (mut at, mut quotes) = (at, u8x16_splat(0));
        while let Some(block) = window::<16>(bytes, at) {
            // SAFETY: `block` has 16 bytes, and the load needs no alignment.
            let block = unsafe { v128_load(block.as_ptr().cast()) };
            // The brackets and the backslash are three neighbours, twice. This makes them the lowest.
            let shifted = u8x16_add(v128_or(block, u8x16_splat(0x20)), u8x16_splat(0x80 - b'{'));
            let breaks = u8x16_eq(block, u8x16_splat(b'\n'));
            if v128_any_true(v128_or(i8x16_lt(shifted, u8x16_splat(0x83)), breaks)) {
                break;
            }
            (at, quotes) = (at + 16, v128_xor(quotes, u8x16_eq(block, u8x16_splat(b'"'))));
        }
        (at, u8x16_bitmask(quotes).count_ones() % 2 == 1)
    }
    #[cfg(not(target_feature = "simd128"))]
    (at, false)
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
    if let Some(word) = window(bytes, at) {
        return u64::from_le_bytes(*word);
    }
    let rest = bytes.get(at..).unwrap_or_default();
    if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        let [first, last] = [*first, *last].map(|end| u64::from(u32::from_le_bytes(end)));
        first | last << (8 * (rest.len() - 4))
    } else {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// [`word`], for several places in what may be less than one.
#[inline(always)]
pub fn words(bytes: &[u8]) -> impl Fn(usize) -> u64 + Copy {
    let last_at = bytes.len().saturating_sub(8);
    let last = word(bytes, last_at);
    #[inline(always)]
    move |at| match window(bytes, at) {
        Some(word) => u64::from_le_bytes(*word),
        None => last.unbounded_shr(8 * (at - last_at) as u32),
    }
}

/// `&text[start..end]`, with half of its branches.
#[inline(always)]
pub fn slice(text: &str, start: usize, end: usize) -> &str {
    let bytes = text.as_bytes();
    if start <= end && end < bytes.len() && (bytes[start] | bytes[end]).is_ascii() {
        // SAFETY: both places are in the text, in order, and hold ASCII.
        return unsafe { text.get_unchecked(start..end) };
    }
    &text[start..end]
}

/// Whether `block` has the `bits` wherever `mask` is set.
#[inline(always)]
pub fn has_bits(block: &[u8; 16], bits: &[u64; 2], mask: &[u64; 2]) -> bool {
    #[cfg(target_feature = "simd128")]
    {
        use core::arch::wasm32::*;
        // SAFETY: each has 16 bytes, and the loads need no alignment.
        let [block, bits, mask] =
            [block.as_ptr().cast(), bits.as_ptr().cast(), mask.as_ptr().cast()]
                .map(|bytes| unsafe { v128_load(bytes) });
        !v128_any_true(v128_xor(v128_and(block, mask), bits))
    }
    #[cfg(not(target_feature = "simd128"))]
    (0..2).all(|at| word(block, 8 * at) & mask[at] == bits[at])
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

#[inline(always)]
fn push<const N: usize>(out: &mut Vec<u8>, prefix: [u8; N], bytes: &[u8]) {
    out.reserve(N + bytes.len());
    try_push(out, prefix, bytes);
}

/// Appends `prefix` and `bytes`, if `out` has room for them. It does without `memory.copy`, which is
/// a call into the host.
#[inline(always)]
pub fn try_push<const N: usize>(out: &mut Vec<u8>, prefix: [u8; N], bytes: &[u8]) -> bool {
    let length = bytes.len();
    let Some(room) = out.spare_capacity_mut().get_mut(..N + length) else { return false };
    let (head, body) = room.split_at_mut(N);
    head.write_copy_of_slice(&prefix);
    if length > 32 {
        for at in (0..length).step_by(32) {
            let at = at.min(length - 32);
            body[at..][..32].write_copy_of_slice(&bytes[at..][..32]);
        }
    } else if length >= 16 {
        copy_ends::<16>(body, bytes);
    } else if length >= 8 {
        copy_ends::<8>(body, bytes);
    } else if length >= 4 {
        copy_ends::<4>(body, bytes);
    } else if length > 0 {
        for at in [0, length / 2, length - 1] {
            body[at].write(bytes[at]);
        }
    }
    // SAFETY: the prefix and every byte of the body were written above.
    unsafe { out.set_len(out.len() + N + length) };
    true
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
