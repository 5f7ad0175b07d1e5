//! Reads the records of a page into batches.

mod arrow;
mod columnar;
mod csv;
mod debezium;
mod json;
mod messages;
mod parquet;
mod pass;

use std::rc::Rc;

use crate::base::{Error, Result};
use crate::columns::{Batch, Op, Origin};
pub use csv::Csv;
pub use debezium::Schemas;
pub use messages::Messages;
pub use parquet::Parquet;
pub use pass::{Pass, Written};

#[derive(Default)]
pub struct Page {
    pub origin: Rc<Origin>,
    pub changes: Vec<Change>,
}

pub struct Change {
    pub op: Op,
    pub position: Option<String>,
    pub unchanged: Vec<String>,
}

pub enum Body {
    JsonLines(Text),
    Debezium(Text),
    Arrow(arrow::Stream),
    Csv(Csv),
}

/// Lines of UTF-8.
pub struct Text {
    text: String,
    /// The index of each line that was not UTF-8, and how many of its bytes were.
    invalid: Vec<(u32, usize)>,
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self { text, invalid: Vec::new() }
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Self {
        crate::scan::wide::into_string(bytes).map_or_else(Self::damaged, Self::from)
    }
}

impl Text {
    fn damaged(bytes: Vec<u8>) -> Self {
        let lines = (0..).zip(bytes.split(|byte| *byte == b'\n'));
        let invalid = lines
            .filter_map(|(index, line)| Some((index, str::from_utf8(line).err()?.valid_up_to())));
        Self { invalid: invalid.collect(), text: String::from_utf8_lossy_owned(bytes) }
    }

    fn faults(&self) -> impl Iterator<Item = (u32, Error)> {
        self.invalid.iter().map(|(index, valid)| {
            (
                *index,
                Error::bad_record(format!("invalid UTF-8 at byte {} of the record", valid + 1)),
            )
        })
    }
}

/// Where a page's records go.
pub trait Tables {
    /// The batch for the page, or for a change event of the table called `source_table`.
    fn batch(&mut self, source_table: Option<&str>) -> Result<&mut Batch>;
    /// Whether `source_table` is what chooses the batch.
    fn follows_source(&self) -> bool;
}

impl Body {
    pub fn arrow(bytes: Vec<u8>) -> Result<Self> {
        arrow::Stream::read(bytes).map(Self::Arrow)
    }

    /// The records that are known to be bad before they are read.
    pub fn faults(&self) -> Vec<(u32, Error)> {
        match self {
            Self::JsonLines(text) | Self::Debezium(text) => text.faults().collect(),
            Self::Arrow(_) | Self::Csv(_) => Vec::new(),
        }
    }

    pub fn decode(
        &self,
        pass: &mut Pass<'_>,
        tables: &mut dyn Tables,
        schemas: &mut Schemas,
    ) -> Result<()> {
        match self {
            Self::JsonLines(text) => json::decode(&text.text, pass, tables.batch(None)?),
            Self::Debezium(text) => debezium::decode(&text.text, pass, tables, schemas),
            Self::Arrow(stream) => stream.decode(pass, tables.batch(None)?),
            Self::Csv(csv) => csv.decode(pass, tables.batch(None)?),
        }
    }
}
