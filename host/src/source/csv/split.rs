//! Finds the fields of a CSV row.
//!
//! The libraries do not serve here: `csv` cannot tell `""` from an empty field, and `simd-csv`
//! takes the quote in `5" pipe` for the start of a quoted field and joins the rows that follow.

use memchr::{memchr, memchr3};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Spaces at the start of a field are not part of it.
    pub skip_spaces: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// Without its enclosing quotes.
    text: &'a [u8],
    quoted: bool,
    doubled_quotes: bool,
}

impl Field<'_> {
    pub fn is_null(&self) -> bool {
        self.text.is_empty() && !self.quoted
    }

    pub fn append_to(&self, value: &mut Vec<u8>) {
        let mut text = self.text;
        while self.doubled_quotes
            && let Some(quote) = memchr(b'"', text)
        {
            value.extend_from_slice(&text[..=quote]);
            text = &text[quote + 2..];
        }
        value.extend_from_slice(text);
    }
}

pub(super) struct Row {
    /// Without the line ending.
    pub size: usize,
    /// Where the next row starts.
    pub next: usize,
    /// How many lines it covers.
    pub lines: u64,
    /// How many fields it has, of which only so many are kept.
    pub width: usize,
    /// Something other than a delimiter follows a closing quote.
    pub stray_text: bool,
}

/// Splits the row at the start of `text`, keeping at most `keep` fields. Gives None when the row's
/// end is not in `text`; if nothing follows (`ended`), that means a quote is never closed.
pub(super) fn split<'a>(
    text: &'a [u8],
    ended: bool,
    Dialect { delimiter, skip_spaces }: Dialect,
    keep: usize,
    fields: &mut Vec<Field<'a>>,
) -> Option<Row> {
    fields.clear();
    let mut row = Row { size: 0, next: 0, lines: 1, width: 0, stray_text: false };
    let mut at = 0;
    loop {
        while skip_spaces && text.get(at) == Some(&b' ') {
            at += 1;
        }
        let quoted = text.get(at) == Some(&b'"');
        let mut field = Field { text: &[], quoted, doubled_quotes: false };
        if quoted {
            let start = at + 1;
            at = start;
            loop {
                at += memchr3(b'"', b'\n', b'\r', &text[at..])? + 1;
                match (text[at - 1], text.get(at)) {
                    (b'"', Some(b'"')) => (at, field.doubled_quotes) = (at + 1, true),
                    (b'"', _) => break,
                    (b'\r', Some(b'\n')) => {}
                    _ => row.lines += 1,
                }
            }
            field.text = &text[start..at - 1];
        }
        let end = match memchr3(delimiter, b'\n', b'\r', &text[at..]) {
            Some(size) => at + size,
            None if ended => text.len(),
            None => return None,
        };
        if quoted {
            row.stray_text |= end > at;
        } else {
            field.text = &text[at..end];
        }
        if row.width < keep {
            fields.push(field);
        }
        row.width += 1;
        at = end + 1;
        row.next = match text[end..] {
            [first, ..] if first == delimiter => continue,
            [b'\r'] if !ended => return None,
            [b'\r', b'\n', ..] => end + 2,
            [] => end,
            _ => end + 1,
        };
        row.size = end;
        return Some(row);
    }
}
