//! A strict JSON scanner that hands out values as they are spelled. No library is quick enough in
//! WebAssembly; the tests compare this one with serde_json.

mod escape;
mod flat;
mod keys;
mod lead;
mod repeats;
mod scalar;

use std::borrow::Cow;

use super::digits::survives_parse_json;
use super::number::Number;
use super::wide::{Marks, find_string_stop, marks, pass_unbracketed, push_str};
use crate::base::{Error, Result};
pub use escape::write_string;
use escape::{short_escape, unicode_escape};
pub use flat::FlatObjects;
pub use keys::{Keys, Meaning};
pub use lead::Lead;
use repeats::repeated;
pub use repeats::repeated_key;
pub use scalar::scalar;
use scalar::{literal, plain_key};

const MAX_DEPTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Null,
    Bool(bool),
    Number(Number<'a>),
    Text(&'a str),
    /// An object or an array, checked and as spelled.
    Nested(&'a str),
    /// The same, holding a number that Snowflake's JSON parser would round.
    Inexact(&'a str),
}

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Whether a line break is white space, or the end of the record.
    multiline: bool,
    unescaped: String,
    /// For each open object, where its keys start in `keys`; `None` for an array.
    open: Vec<Option<usize>>,
    keys: Vec<Cow<'a, str>>,
}

impl<'a> Scanner<'a> {
    /// Scans JSON Lines.
    pub fn new(text: &'a str) -> Self {
        let (unescaped, open, keys) = Default::default();
        Self { text, at: 0, multiline: false, unescaped, open, keys }
    }

    /// Scans one value that may span lines.
    pub fn multiline(text: &'a str) -> Self {
        Self { multiline: true, ..Self::new(text) }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn seek(&mut self, at: usize) {
        self.at = at;
    }

    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next byte that is not white space. The end of the text reads as a line break.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(&byte) if byte > b' ' => return byte,
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'\n') if self.multiline => self.at += 1,
                other => return other.copied().unwrap_or(b'\n'),
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        if self.peek() != byte {
            return false;
        }
        self.at += 1;
        true
    }

    /// Checks that the record is over, without passing its line break.
    #[inline(always)]
    pub fn finish(&mut self) -> Result<()> {
        if self.peek() == b'\n' { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Passes the next line break.
    #[inline(always)]
    pub fn next_line(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += match rest.first() {
            Some(b'\n') => 1,
            _ => memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1),
        };
    }

    /// Reads up to the value of an object's next member; `None` at its end.
    #[inline(always)]
    pub fn key(&mut self, first: bool) -> Result<Option<Cow<'a, str>>> {
        if first && !self.eat(b'{') {
            return Err(self.expected("an object"));
        } else if self.eat(b'}') {
            return Ok(None);
        } else if !first && !self.eat(b',') {
            return Err(self.expected("a comma or a closing brace"));
        } else if self.peek() != b'"' {
            return Err(self.expected("a name in double quotes"));
        }
        let key = match self.string()? {
            Some(plain) => Cow::Borrowed(plain),
            None => Cow::Owned(self.unescaped.clone()),
        };
        if !self.eat(b':') {
            return Err(self.expected("a colon"));
        }
        self.peek();
        Ok(Some(key))
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Token<'_>> {
        let byte = self.peek();
        if byte == b'"' {
            Ok(Token::Text(self.string()?.unwrap_or(&self.unescaped)))
        } else if byte <= b'9' {
            self.number().map(Token::Number)
        } else if byte | 0x20 == b'{' {
            let start = self.at;
            let exact = self.nested()?;
            Ok(if exact {
                Token::Nested(self.since(start))
            } else {
                Token::Inexact(self.since(start))
            })
        } else {
            self.word()
        }
    }

    /// Passes over a value. Inside an object or array only the brackets and quotes are checked, so
    /// scan the returned text before relying on it.
    #[inline(always)]
    pub fn skim(&mut self) -> Result<&'a str> {
        let (byte, start) = (self.peek(), self.at);
        if byte | 0x20 == b'{' {
            self.skim_nested()?;
        } else if let Some(end) = scalar(self.text, start, |_| true) {
            self.at = end;
        } else {
            self.pass_rare()?;
        }
        Ok(self.since(start))
    }

    #[inline(never)]
    fn pass_rare(&mut self) -> Result<()> {
        self.value().map(drop)
    }

    #[inline(never)]
    fn skim_nested(&mut self) -> Result<()> {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        let (mut depth, mut in_string) = (0_usize, false);
        while at < bytes.len() {
            let (next, has_turned) = pass_unbracketed(bytes, at);
            (at, in_string) = (next, in_string ^ has_turned);
            let Marks { quotes, brackets, others } = marks(bytes, at);
            // A bit for each byte that is inside a string, as far as no escape interferes.
            let inside = [1, 2, 4, 8].iter().fold(quotes, |bits, shift| bits ^ bits << shift)
                ^ if in_string { !0 } else { 0 };
            let plain = others.trailing_zeros() as usize;
            let mut brackets = brackets & !inside & (others.wrapping_sub(1) & !others);
            while brackets != 0 {
                let bracket = at + brackets.trailing_zeros() as usize;
                depth = if bytes[bracket] | 0x20 == b'{' { depth + 1 } else { depth - 1 };
                if depth == 0 {
                    self.at = bracket + 1;
                    return Ok(());
                }
                brackets &= brackets - 1;
            }
            in_string = inside >> plain.min(15) & 1 == 1;
            at += match bytes.get(at + plain).filter(|_| plain < 16) {
                None => 16,
                Some(b'\n') if !self.multiline => break,
                Some(b'\\') if matches!(bytes.get(at + plain + 1), Some(b'"' | b'\\')) => plain + 2,
                Some(_) => plain + 1,
            };
        }
        Err(self.expected("a value that is closed on its line"))
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Number<'a>> {
        let Some((number, end)) = Number::scan(self.text, self.at) else {
            return Err(self.expected("a value"));
        };
        self.at = end;
        Ok(number)
    }

    #[inline(always)]
    fn word(&mut self) -> Result<Token<'static>> {
        let Some((value, end)) = literal(self.text.as_bytes(), self.at) else {
            return Err(self.expected("a value"));
        };
        self.at = end;
        Ok(value.map_or(Token::Null, Token::Bool))
    }

    /// Reads the string whose quote is next. `None` means that it is in `unescaped`.
    #[inline(always)]
    fn string(&mut self) -> Result<Option<&'a str>> {
        let start = self.at + 1;
        let is_closed;
        (self.at, is_closed) = find_string_stop(self.text.as_bytes(), start);
        if !is_closed {
            return self.unescape(start).map(|()| None);
        }
        self.at += 1;
        Ok(Some(&self.text[start..self.at - 1]))
    }

    fn unescape(&mut self, mut start: usize) -> Result<()> {
        let bytes = self.text.as_bytes();
        self.unescaped.clear();
        loop {
            if start < self.at {
                push_str(&mut self.unescaped, &self.text[start..self.at]);
            }
            let length = match bytes[self.at..] {
                [b'\\', b'u', ..] => {
                    let (character, length) = unicode_escape(&bytes[self.at..])
                        .ok_or_else(|| self.expected("a \\u escape of a whole character"))?;
                    self.unescaped.push(character);
                    length
                }
                [b'\\', letter, ..] if let Some(character) = short_escape(letter) => {
                    self.unescaped.push(character);
                    2
                }
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(());
                }
                [b'\\', ..] => return Err(self.expected("a valid escape")),
                _ => return Err(self.expected("a closing quote, or an escape for this character")),
            };
            start = self.at + length;
            let escapes_again = bytes.get(start) == Some(&b'\\');
            self.at = if escapes_again { start } else { find_string_stop(bytes, start).0 };
        }
    }

    /// Checks an object or array, and returns whether Snowflake would keep all of its numbers.
    fn nested(&mut self) -> Result<bool> {
        self.open.clear();
        self.keys.clear();
        let mut exact = true;
        loop {
            let byte = self.peek();
            let mut first = byte | 0x20 == b'{';
            if byte == b'"' {
                self.string()?;
            } else if byte <= b'9' {
                if let Number::Numeral(numeral) = self.number()? {
                    exact &= survives_parse_json(numeral);
                }
            } else if !first {
                self.word()?;
            } else if self.open.len() == MAX_DEPTH {
                return Err(Error::bad_record(format!("a value is nested over {MAX_DEPTH} deep")));
            } else {
                self.open.push((byte == b'{').then_some(self.keys.len()));
            }
            while !self.next_in_container(first)? {
                if self.open.is_empty() {
                    return Ok(exact);
                }
                first = false;
            }
        }
    }

    /// Moves to the innermost container's next value that is still to be checked, or else closes it.
    #[inline(always)]
    fn next_in_container(&mut self, mut first: bool) -> Result<bool> {
        if let Some(&Some(own_keys)) = self.open.last() {
            let (text, mut at) = (self.text, self.at);
            while let Some((key, start)) = plain_key(text, at, if first { b'{' } else { b',' }) {
                self.keys.push(Cow::Borrowed(key));
                let Some(end) = scalar(text, start, |_| true) else {
                    self.at = start;
                    return Ok(true);
                };
                (at, first) = (end, false);
            }
            self.at = at;
            if let Some(key) = self.key(first)? {
                self.keys.push(key);
                return Ok(true);
            }
            if let Some(key) = repeated(&mut self.keys[own_keys..]) {
                return Err(repeated_key(key));
            }
            self.keys.truncate(own_keys);
        } else {
            self.at += usize::from(first);
            if !self.eat(b']') {
                let more = first || self.eat(b',');
                return if more {
                    Ok(true)
                } else {
                    Err(self.expected("a comma or a closing bracket"))
                };
            }
        }
        self.open.pop();
        Ok(false)
    }

    #[cold]
    #[inline(never)]
    fn expected(&self, what: &str) -> Error {
        let line_start = self.text[..self.at].rfind('\n').map_or(0, |at| at + 1);
        let column = self.text[line_start..self.at].chars().count() + 1;
        let found: String = self.rest().chars().take_while(|&c| c != '\n').take(16).collect();
        let found =
            if found.is_empty() { "the end of the line".into() } else { format!("`{found}`") };
        Error::bad_record(format!(
            "invalid JSON at column {column}: expected {what}, found {found}"
        ))
    }
}
