//! Text that the host has split from a CSV file.

use super::Pass;
use super::columnar::{Cells, put_rows};
use crate::base::{Error, Result, shorten};
use crate::columns::{Batch, Cell, Filler};
use crate::scan::wide::{into_string, slice};

const NO_HEADER: &str = "if the file lacks a header, give it one, or set `input.header: false` and \
                         `rename` column_1 and the others under `columns`; if these are all new \
                         columns, declare the `type` of one there";
/// So many rows are read a column at a time, while their text stays in the cache.
const BLOCK_ROWS: usize = 256;

pub struct Csv {
    separator: char,
    names: Vec<String>,
    text: String,
    bounds: Vec<u32>,
}

/// One field of a block of rows.
struct Column<'a> {
    text: &'a str,
    /// From the field's first value on.
    bounds: &'a [[u32; 2]],
    width: usize,
}

impl Column<'_> {
    #[inline(always)]
    fn get(&self, row: usize) -> Cell<'_> {
        match self.bounds[row * self.width] {
            [u32::MAX, _] => Cell::Null,
            [start, end] => Cell::Untyped(slice(self.text, start as usize, end as usize)),
        }
    }
}

impl Cells for Column<'_> {
    fn fill(&self, rows: usize, filler: &mut Filler<'_>) -> Result<()> {
        filler.put_all(
            rows,
            #[inline(always)]
            |row| self.get(row),
        )
    }

    #[inline(always)]
    fn cell<'s>(&'s self, row: usize, _: &'s mut String) -> Result<Cell<'s>> {
        Ok(self.get(row))
    }
}

impl Csv {
    /// Takes the members of the WIT's `csv-rows`.
    pub fn new(
        separator: char,
        names: Vec<String>,
        text: Vec<u8>,
        bounds: Vec<u32>,
    ) -> Result<Self> {
        if names.is_empty() || !bounds.len().is_multiple_of(2 * names.len()) {
            return Err(Error::bad_record("the page's bounds do not make whole rows"));
        }
        let text = into_string(text).map_err(|_| Error::bad_record("the text is not UTF-8"))?;
        Ok(Self { separator, names, text, bounds })
    }

    pub fn decode(&self, pass: &mut Pass<'_>, batch: &mut Batch) -> Result<()> {
        pass.begin_page(batch, true, Some(self.separator));
        let (mut loaded, width) = (Vec::new(), self.names.len());
        for (at, name) in self.names.iter().enumerate() {
            let field = batch.field(name)?;
            if !batch.is_skipped(field) {
                batch.declare(field, None)?;
                loaded.push((field, at));
            }
        }
        if loaded.iter().filter(|(field, _)| batch.is_foreign(*field)).count() == width {
            let error = Error::bad_record(format!(
                "no name in the header, which starts with {:?}, is a column of the table",
                shorten(&self.names[0])
            ));
            return Err(error.advise(NO_HEADER).at(pass.place(0)));
        }
        let blocks = self.bounds.as_chunks().0.chunks(BLOCK_ROWS * width);
        for (block, first) in blocks.zip((0..).step_by(BLOCK_ROWS)) {
            let column = |at: usize| Column { text: &self.text, bounds: &block[at..], width };
            let columns: Vec<_> = loaded.iter().map(|&(field, at)| (field, column(at))).collect();
            if !put_rows(pass, batch, &columns, first, block.len() / width)? {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_must_be_whole_rows_of_text() {
        let is_taken = |width: usize, text: &[u8], bounds: &[u32]| {
            Csv::new(',', vec!["v".to_owned(); width], text.into(), bounds.into()).is_ok()
        };
        assert!(is_taken(2, b"a,b", &[0, 1, 2, 3]));
        assert!(!is_taken(2, b"a,b", &[0, 1]));
        assert!(!is_taken(0, b"", &[]));
        assert!(!is_taken(1, b"\xff", &[0, 1]));
    }
}
