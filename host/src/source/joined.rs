//! Notices a Parquet or Arrow file that has something before it, such as another file or a part of
//! one. Its footer would be taken for that of the whole, and point into what came first.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use arrow_ipc::reader::StreamReader;
use parquet::file::metadata::ParquetMetaData;

use super::page_header::walk_pages;

pub(super) const ARROW_MAGIC: &[u8] = b"ARROW1";
const PARQUET_MAGIC: &[u8] = b"PAR1";
const WINDOW_BYTES: u64 = 1 << 20;

pub(super) fn refuse_joined_parquet(file: &File, footer: &ParquetMetaData) -> io::Result<()> {
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    let last = chunks.map(|chunk| chunk.byte_range()).filter(|(_, size)| *size > 0).max();
    let (at, size) = last.unwrap_or((PARQUET_MAGIC.len() as u64, 0));
    refuse_late_start(file, PARQUET_MAGIC, at + size, |start| {
        walk_pages(file, (start + at, size)).is_some_and(|pages| pages.end == start + at + size)
    })
}

/// Any other damage is left for the format's reader to name.
pub(super) fn refuse_joined_arrow(mut file: &File) -> io::Result<()> {
    let Some((at, size)) = find_footer(file, ARROW_MAGIC) else { return Ok(()) };
    let mut footer = vec![0; size];
    file.read_exact_at(&mut footer, at)?;
    let Ok(footer) = arrow_ipc::root_as_footer(&footer) else { return Ok(()) };
    let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    let ends = blocks.map(|block| {
        let parts = [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        parts.into_iter().fold(0, i64::saturating_add) as u64
    });
    refuse_late_start(file, ARROW_MAGIC, ends.max().unwrap_or(0), |start| {
        // The magic is padded with zeros, and then comes a schema.
        let mut has_schema = || {
            file.seek(SeekFrom::Start(start + ARROW_MAGIC.len() as u64)).ok()?;
            let mut rest = BufReader::new(file);
            let padding = rest.fill_buf().ok()?.iter().position(|byte| *byte != 0)?;
            rest.consume(padding);
            StreamReader::try_new(rest, None).ok()
        };
        has_schema().is_some()
    })
}

/// What comes before a file adds its size to the gap between `rows_end` and the footer, so the file
/// starts no later than that. A value may spell `magic` too, which `is_start` tells apart.
fn refuse_late_start(
    file: &File,
    magic: &[u8],
    rows_end: u64,
    mut is_start: impl FnMut(u64) -> bool,
) -> io::Result<()> {
    let gap = find_footer(file, magic).map_or(0, |(at, _)| at.saturating_sub(rows_end));
    for first in (1..=gap).step_by(WINDOW_BYTES as usize) {
        let mut window = vec![0; (WINDOW_BYTES - 1).min(gap - first) as usize + magic.len()];
        file.read_exact_at(&mut window, first)?;
        let mut starts = memchr::memmem::find_iter(&window, magic).map(|at| first + at as u64);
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
