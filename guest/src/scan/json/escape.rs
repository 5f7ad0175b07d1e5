//! The escapes of JSON strings.

use crate::scan::wide::{find_string_stop, push_str};

/// The character that a backslash and `letter` stand for. A `match` would be a jump that is hard to
/// predict.
#[inline(always)]
pub(super) fn short_escape(letter: u8) -> Option<char> {
    const MEANINGS: [u8; 256] = {
        let (letters, meanings) = (br#""\/bfnrt"#, b"\"\\/\x08\x0c\n\r\t");
        let (mut all, mut nth) = ([0; 256], 0);
        while nth < letters.len() {
            all[letters[nth] as usize] = meanings[nth];
            nth += 1;
        }
        all
    };
    let meaning = MEANINGS[usize::from(letter)];
    matches!(meaning, 1..0x80).then_some(meaning.into())
}

/// The character of a `\uXXXX` escape or of a surrogate pair, and the length of its spelling.
pub(super) fn unicode_escape(bytes: &[u8]) -> Option<(char, usize)> {
    const DIGITS: [u8; 256] = {
        let (mut digits, mut byte) = ([u8::MAX; 256], 0);
        while byte < digits.len() {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as u8;
            }
            byte += 1;
        }
        digits
    };
    let unit = |at: usize| {
        let &[b'\\', b'u', a, b, c, d] = bytes.get(at..)?.first_chunk()? else { return None };
        let [a, b, c, d] = [a, b, c, d].map(|digit| u32::from(DIGITS[usize::from(digit)]));
        (a | b | c | d < 16).then_some(a << 12 | b << 8 | c << 4 | d)
    };
    let high = unit(0)?;
    if let Some(character) = char::from_u32(high) {
        return Some((character, 6));
    }
    let pair = char::decode_utf16([high as u16, unit(6)? as u16]).next()?;
    Some((pair.ok()?, 12))
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut String, text: &str) {
    out.push('"');
    let mut at = 0;
    loop {
        let stop = find_string_stop(text.as_bytes(), at).0;
        push_str(out, &text[at..stop]);
        match text.as_bytes().get(stop) {
            None => return out.push('"'),
            Some(&byte @ (b'"' | b'\\')) => out.extend(['\\', char::from(byte)]),
            Some(b'\n') => out.push_str("\\n"),
            Some(control) => out.push_str(&format!("\\u{control:04x}")),
        }
        at = stop + 1;
    }
}
