//! Notices a Parquet or Arrow file that has something before it, such as another file or a part of
//! one. Its footer would be taken for that of the whole, and point into what came first.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::page_header::walk_pages;
use crate::page::PARQUET_MAGIC;

pub(super) const ARROW_MAGIC: &[u8] = b"ARROW1";
const ARROW_START: &[u8] = b"ARROW1\0\0";
const WINDOW_BYTES: u64 = 1 << 20;

pub(super) fn refuse_joined_parquet(file: &File, footer: &ParquetMetaData) -> io::Result<()> {
    let Some((footer_at, _)) = find_footer(file, PARQUET_MAGIC) else { return Ok(()) };
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    let chunks = chunks.filter(|chunk| chunk.compressed_size() > 0);
    let end = chunks.clone().map(end_of_parts).max().unwrap_or(PARQUET_MAGIC.len() as u64);
    let (at, size) = chunks.map(ColumnChunkMetaData::byte_range).max().unwrap_or_default();
    // Some writers add parts that the footer does not measure, and a value may spell the magic.
    refuse_late_start(file, PARQUET_MAGIC, footer_at.saturating_sub(end), |start| {
        walk_pages(file, (start + at, size)).is_some_and(|pages| pages.end == start + at + size)
    })
}

fn end_of_parts(chunk: &ColumnChunkMetaData) -> u64 {
    let indexes = [
        (chunk.column_index_offset(), chunk.column_index_length()),
        (chunk.offset_index_offset(), chunk.offset_index_length()),
        (chunk.bloom_filter_offset(), chunk.bloom_filter_length()),
    ];
    let ends = indexes.into_iter().filter_map(|(at, size)| at?.checked_add(size?.into()));
    let (at, size) = chunk.byte_range();
    ends.filter_map(|end| end.try_into().ok()).fold(at + size, u64::max)
}

/// Any other damage is left for the format's reader to name.
pub(super) fn refuse_joined_arrow(file: &File) -> io::Result<()> {
    let Some((footer_at, size)) = find_footer(file, ARROW_MAGIC) else { return Ok(()) };
    let mut footer = vec![0; size];
    file.read_exact_at(&mut footer, footer_at)?;
    let Ok(footer) = arrow_ipc::root_as_footer(&footer) else { return Ok(()) };
    let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    let ends = blocks.map(|block| {
        let parts = [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        parts.into_iter().fold(0, i64::saturating_add) as u64
    });
    // The gap of a whole file is too short to reach a value.
    let gap = footer_at.saturating_sub(ends.max().unwrap_or(0));
    refuse_late_start(file, ARROW_START, gap, |_| true)
}

/// What comes before a file adds its size to the `gap` between the footer and all that it points to.
/// So the file starts there, or a little earlier.
fn refuse_late_start(
    file: &File,
    opening: &[u8],
    gap: u64,
    is_start: impl Fn(u64) -> bool,
) -> io::Result<()> {
    for last in (1..=gap).rev().step_by(WINDOW_BYTES as usize) {
        let first = last.saturating_sub(WINDOW_BYTES) + 1;
        let mut window = vec![0; (last - first) as usize + opening.len()];
        file.read_exact_at(&mut window, first)?;
        let mut starts = memchr::memmem::rfind_iter(&window, opening).map(|at| first + at as u64);
        if let Some(start) = starts.find(|start| is_start(*start)) {
            return Err(io::Error::other(format!(
                "another file begins at byte {start}; give each as a file of its own"
            )));
        }
    }
    Ok(())
}

/// Its place and size. Both formats end with the footer, its length and `magic`.
fn find_footer(file: &File, magic: &[u8]) -> Option<(u64, usize)> {
    let mut tail = vec![0; 4 + magic.len()];
    let end = file.metadata().ok()?.len().checked_sub(tail.len() as u64)?;
    file.read_exact_at(&mut tail, end).ok()?;
    let size = tail.strip_suffix(magic)?.try_into().map(u32::from_le_bytes).ok()?;
    Some((end.checked_sub(size.into())?, size as usize))
}
