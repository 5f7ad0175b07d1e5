//! Records that are staged as lines of a file, without being read into columns.

use super::{Pass, Text};
use crate::base::{Error, Result};
use crate::scan::json::Scanner;

pub enum Messages {
    JsonLines(Text),
    /// Records of any bytes.
    Raw(Vec<Vec<u8>>),
}

impl Messages {
    /// The records that are known to be bad before they are read.
    pub fn faults(&self) -> Vec<(u32, Error)> {
        match self {
            Self::JsonLines(text) => text.faults().collect(),
            Self::Raw(_) => Vec::new(),
        }
    }

    /// Appends a line for each good record. JSON loses its white space and nothing else. Another raw
    /// record is kept as it is, unless `only_json`. A `route_fault` makes every record bad.
    pub fn write(
        &self,
        pass: &mut Pass<'_>,
        only_json: bool,
        route_fault: Option<&Error>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut finish = |line: Result<Line<'_>>| {
            match route_fault.cloned().map_or(line, Err)? {
                Line::Json(json) => compact(json.as_bytes(), out),
                Line::Raw(bytes) => out.extend_from_slice(bytes),
            }
            out.push(b'\n');
            Ok(true)
        };
        match self {
            Self::JsonLines(text) => {
                super::json::each_line(&text.text, pass, |scanner, _, _| finish(json(scanner)))
            }
            Self::Raw(messages) => messages.iter().zip(0..).try_for_each(|(message, index)| {
                let line = match whole_json(message) {
                    Err(_) if !only_json => Ok(Line::Raw(message)),
                    line => line.map_err(|error| error.during("a pipe takes only JSON")),
                };
                pass.count(index, finish(line))
            }),
        }
    }
}

enum Line<'a> {
    Json(&'a str),
    Raw(&'a [u8]),
}

fn json<'t>(scanner: &mut Scanner<'t>) -> Result<Line<'t>> {
    let start = scanner.at();
    scanner.value()?;
    let json = scanner.since(start);
    scanner.finish().map(|()| Line::Json(json))
}

fn whole_json(message: &[u8]) -> Result<Line<'_>> {
    let text =
        simdutf8::basic::from_utf8(message).map_err(|_| Error::bad_record("invalid UTF-8"))?;
    json(&mut Scanner::multiline(text))
}

/// `json` has been checked, so each of its strings ends.
fn compact(json: &[u8], out: &mut Vec<u8>) {
    let (mut kept_from, mut at) = (0, 0);
    while let Some(&byte) = json.get(at) {
        at += 1;
        if byte == b'"' {
            loop {
                at = crate::scan::wide::find_string_stop(json, at).0 + 1;
                if json[at - 1] == b'"' {
                    break;
                }
                at += 1;
            }
        } else if byte <= b' ' {
            out.extend_from_slice(&json[kept_from..at - 1]);
            kept_from = at;
        }
    }
    out.extend_from_slice(&json[kept_from..]);
}
