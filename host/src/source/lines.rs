//! Formats with one record a line. The lines are read straight into the page, unparsed.

use super::{Pages, Window, kcat};
use crate::config::Format;
use crate::page::{Body, Page, Result, line_spans};

pub(super) struct Lines {
    window: Window,
    format: Format,
    kcat: bool,
}

impl Lines {
    pub fn new(window: Window, format: Format, kcat: bool) -> Self {
        Self { window, format, kcat }
    }
}

impl Pages for Lines {
    fn next(&mut self) -> Result<Option<Page>> {
        let Some(text) = self.window.take_lines()? else { return Ok(None) };
        let mut page = page(text, self.format);
        page.first_line = self.window.line;
        self.window.line += page.len() as u64;
        if self.kcat {
            kcat::unwrap(&mut page);
        }
        Ok(Some(page))
    }
}

pub(super) fn page(text: Vec<u8>, format: Format) -> Page {
    let body = match format {
        Format::Debezium => Body::Debezium(text),
        Format::Lines => {
            Body::Messages(line_spans(&text).map(|line| text[line].to_vec()).collect())
        }
        _ => Body::JsonLines(text),
    };
    Page::new("", body)
}
