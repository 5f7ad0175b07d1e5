//! Reads the headers of Parquet's pages, without the pages.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

pub(super) struct Walked {
    /// The uncompressed size of the largest page, which no value can pass. The library gives it
    /// only after decompressing the page.
    pub largest: u64,
    /// Where the last page ends.
    pub end: u64,
}

/// Goes over the pages of the chunk that has this start and length. `None` if no page is there.
pub(super) fn walk_pages(file: &File, (mut at, length): (u64, u64)) -> Option<Walked> {
    let (end, mut input, mut largest) = (at + length, BufReader::with_capacity(256, file), 0);
    while at < end {
        input.seek(SeekFrom::Start(at)).ok()?;
        let [_, _, uncompressed, compressed] = thrift_struct(&mut input, 0)?;
        largest = largest.max(uncompressed);
        // A zero byte would pass for a header with no fields.
        at = input.stream_position().ok().filter(|body| *body > at + 1)?.checked_add(compressed)?;
    }
    Some(Walked { largest, end: at })
}

/// Reads a struct of a page header, in Thrift's compact protocol. Gives its first integers by id.
fn thrift_struct(input: &mut BufReader<&File>, depth: u32) -> Option<[u64; 4]> {
    let byte = |input: &mut BufReader<&File>| input.bytes().next()?.ok();
    let varint = |input: &mut BufReader<&File>| {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let part = byte(input)?;
            value |= u64::from(part & 0x7f) << shift;
            if part < 0x80 {
                return Some(value);
            }
        }
        None
    };
    let (mut integers, mut id) = ([0; 4], 0);
    loop {
        let head = byte(input)?;
        id += usize::from(head >> 4);
        match (head >> 4, head & 0xf) {
            (0, 0) => return Some(integers),
            // Booleans, integers, bytes and structs, each with the step from the last id.
            (1.., 1 | 2) => {}
            (1.., 5 | 6) => *integers.get_mut(id).unwrap_or(&mut 0) = varint(input)? >> 1,
            (1.., 8) => varint(input)
                .and_then(|length| input.seek_relative(i64::from(length as u32)).ok())?,
            (1.., 12) if depth < 4 => _ = thrift_struct(input, depth + 1)?,
            _ => return None,
        }
    }
}
