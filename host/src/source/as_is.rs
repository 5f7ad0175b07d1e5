//! Parquet as pages of whole row groups, for a sink that takes them undecoded.

use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::page_header::walk_pages;
use super::{Meter, Pages};
use crate::page::{Body, MAX_RECORDS, Page, Result, RowGroups};

/// A row group cannot be cut, and is in memory up to five times over while it is encrypted and sent.
pub(crate) const MAX_GROUP_BYTES: usize = 40 << 20;
/// Small row groups travel together, up to the size of so many pages.
const PAGES_A_FILE: usize = 8;
/// The size of a smaller chunk bounds its values well enough.
const LARGE_CHUNK_BYTES: i64 = 8 << 20;

pub(super) struct AsIs {
    rest: RowGroups,
    row: u64,
    page_bytes: usize,
    meter: Meter,
}

impl AsIs {
    /// Fails with the reason why the file is better decoded.
    pub fn new(mut all: RowGroups, page_bytes: usize, meter: Meter) -> Result<Self, &'static str> {
        const DAMAGED: &str = "its footer does not say where its pages are";
        let groups = all.metadata.row_groups().iter().filter(|group| group.num_rows() != 0);
        for group in groups.clone() {
            if !group.columns().iter().all(is_in_place) {
                return Err(DAMAGED);
            }
            all.largest = all.largest.max(group.compressed_size() as usize);
            if all.largest > MAX_GROUP_BYTES || group.num_rows() as usize > MAX_RECORDS {
                return Err("a row group is too large to hold in memory");
            }
        }
        // Decoded, small files share an upload.
        if all.bytes() < page_bytes {
            return Err("it is smaller than a page");
        }
        for chunk in groups.flat_map(RowGroupMetaData::columns) {
            let longest = match (chunk.column_type(), chunk.uncompressed_size()) {
                (Type::BYTE_ARRAY, ..LARGE_CHUNK_BYTES) => chunk.uncompressed_size() as u64,
                (Type::BYTE_ARRAY, _) => {
                    walk_pages(&all.file, chunk.byte_range()).ok_or(DAMAGED)?.largest
                }
                _ => 0,
            };
            all.max_value_bytes = all.max_value_bytes.max(longest);
        }
        Ok(Self { rest: all, row: 1, page_bytes, meter })
    }

    pub fn whole(&self) -> Page {
        Page::new("", Body::Parquet(self.rest.clone()))
    }
}

impl Pages for AsIs {
    fn next(&mut self) -> Result<Option<Page>> {
        let (start, mut rows, mut bytes) = (self.rest.range.start, 0, 0);
        for group in &self.rest.metadata.row_groups()[self.rest.range.clone()] {
            let (had_rows, more) = (rows > 0, group.num_rows() as usize);
            (rows, bytes) = (rows + more, bytes + group.compressed_size() as usize);
            let most_bytes = MAX_GROUP_BYTES.min(PAGES_A_FILE * self.page_bytes);
            if had_rows && (rows > MAX_RECORDS || bytes > most_bytes) {
                break;
            }
            self.rest.range.start += 1;
        }
        let groups = RowGroups { range: start..self.rest.range.start, ..self.rest.clone() };
        self.meter.add(groups.bytes() as u64);
        let mut page = Page::new("", Body::Parquet(groups));
        page.first_line = self.row;
        self.row += page.len() as u64;
        Ok(Some(page).filter(|page| !page.is_empty()))
    }
}

fn is_in_place(chunk: &ColumnChunkMetaData) -> bool {
    let data = chunk.data_page_offset();
    let start = chunk.dictionary_page_offset().unwrap_or(data);
    let sized = (0..1 << 40).contains(&chunk.compressed_size());
    chunk.file_path().is_none() && sized && (1..=data).contains(&start) && data < 1 << 62
}
