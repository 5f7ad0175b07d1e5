//! Parquet and Arrow IPC, as pages of Arrow.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;

use super::as_is::AsIs;
use super::joined::{ARROW_MAGIC, refuse_joined_arrow, refuse_joined_parquet};
use super::parquet::Parquet;
use super::stream::read_fault;
use super::window::{page_bytes, too_large};
use super::{Meter, Pages, Stream};
use crate::config::{Format, Input};
use crate::page::{Error, Page, Result, RowGroups};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

struct Columnar {
    batches: Batches,
    /// What is left of a batch that was larger than a page, and how many of its rows make one.
    rest: Option<(RecordBatch, usize)>,
    row: u64,
    page_bytes: usize,
    max_record_bytes: usize,
    meter: Meter,
    /// Stored bytes to report for each row, where the file is not read through the meter.
    bytes_per_row: f64,
    groups: Option<RowGroups>,
}

/// `file` is the input itself, if it is a file that can be read in place.
pub(super) fn open(
    format: Format,
    mut stream: Stream,
    file: Option<File>,
    settings: &Input,
    meter: &Meter,
) -> Result<Box<dyn Pages>> {
    let page_bytes = page_bytes(settings);
    let (mut bytes_per_row, mut groups) = (0.0, None);
    let (schema, batches): (_, Batches) = if format == Format::Parquet {
        let in_place = file.is_some();
        let file = seekable(stream, file)?;
        let reader = guarded(|| Parquet::open(file, page_bytes))?;
        guarded(|| refuse_joined_parquet(&reader.groups.file, &reader.groups.metadata))?;
        bytes_per_row = if in_place { reader.stored_bytes_per_row } else { 0.0 };
        groups = Some(reader.groups.clone());
        (reader.groups.schema.clone(), Box::new(reader))
    } else if stream.magic()?.starts_with(ARROW_MAGIC) {
        let file = seekable(stream, file)?;
        guarded(|| refuse_joined_arrow(&file))?;
        let reader = guarded(|| FileReader::try_new(meter.count(file), None))?;
        (reader.schema(), Box::new(reader))
    } else {
        let reader = guarded(|| StreamReader::try_new(stream, None))?;
        (reader.schema(), whole_stream(reader))
    };
    Ok(Box::new(Columnar {
        batches,
        rest: Some((RecordBatch::new_empty(schema), 1)),
        row: 1,
        page_bytes,
        max_record_bytes: settings.max_record_bytes.size(),
        meter: meter.clone(),
        bytes_per_row,
        groups,
    }))
}

/// The library stops at the end-of-stream marker, whatever follows it.
fn whole_stream(mut reader: StreamReader<Stream>) -> Batches {
    const MORE: &str = "more follows the end of the stream; give each stream as a file of its own";
    Box::new(std::iter::from_fn(move || {
        reader.next().or_else(|| {
            let has_more = reader.get_mut().fill_buf().is_ok_and(|rest| !rest.is_empty());
            has_more.then(|| Err(ArrowError::IpcError(MORE.to_owned())))
        })
    }))
}

/// Formats with their index at the end cannot be streamed, so a stream goes to a temporary file.
fn seekable(mut stream: Stream, file: Option<File>) -> Result<File> {
    let mut spool = || {
        let mut spooled = tempfile::tempfile()?;
        io::copy(&mut stream, &mut spooled)?;
        spooled.rewind().map(|()| spooled)
    };
    file.map_or_else(|| spool().map_err(read_fault), Ok)
}

/// The libraries panic on some damaged files.
fn guarded<T, E: Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(read)) {
        Ok(result) => result.map_err(|error| Error::bad_data(format!("cannot be read: {error}"))),
        Err(_) => Err(Error::bad_data("cannot be read: it is damaged")),
    }
}

impl Columnar {
    fn next_batch(&mut self) -> Result<Option<(RecordBatch, usize)>> {
        let Some(batch) = guarded(|| self.batches.next().transpose())? else { return Ok(None) };
        if batch.num_columns() == 0 && batch.num_rows() > 0 {
            return Err(Error::bad_data("it has rows but no columns"));
        }
        let bytes = Page::arrow("", batch.clone()).body().bytes();
        if bytes / batch.num_rows().max(1) > self.max_record_bytes {
            return Err(too_large(self.max_record_bytes).at("", self.row));
        }
        // A page that is somewhat too large is better than two small ones.
        let pages = bytes / (2 * self.page_bytes) + 1;
        let rows = batch.num_rows().div_ceil(pages).min(1 << 20);
        Ok(Some((batch, rows)))
    }
}

impl Pages for Columnar {
    fn as_is(&self) -> Option<Result<AsIs, &'static str>> {
        let meter = if self.bytes_per_row > 0.0 { self.meter.clone() } else { Meter::default() };
        Some(AsIs::new(self.groups.clone()?, self.page_bytes, meter))
    }

    fn next(&mut self) -> Result<Option<Page>> {
        // The empty batch that `rest` starts with gives the columns of an input with no rows.
        while self.rest.as_ref().is_none_or(|(batch, _)| batch.num_rows() == 0) {
            match self.next_batch()? {
                None if self.row > 1 => return Ok(None),
                None => return Ok(self.rest.take().map(|(empty, _)| Page::arrow("", empty))),
                next => self.rest = next,
            }
        }
        let (batch, rows) = self.rest.as_mut().expect("the loop has found rows");
        let rows = batch.num_rows().min(*rows);
        let mut page = Page::arrow("", batch.slice(0, rows));
        *batch = batch.slice(rows, batch.num_rows() - rows);
        page.first_line = self.row;
        self.row += rows as u64;
        self.meter.add((rows as f64 * self.bytes_per_row) as u64);
        Ok(Some(page))
    }
}

/// The page for a dead letter's record.
pub(super) fn single_row(stream: &[u8]) -> Result<Page> {
    match guarded(|| StreamReader::try_new(stream, None)?.next().transpose())? {
        Some(batch) if batch.num_rows() == 1 => Ok(Page::arrow("", batch)),
        _ => Err(Error::bad_data("record_base64 does not hold one Arrow row")),
    }
}
