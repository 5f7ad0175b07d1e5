//! Recognises a file by what it holds, so that neither its name nor its compression matters.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use crate::page::{Error, Result};
use crate::source::{Meter, Stream, read_fault, unreadable};

const PIECE_BYTES: u64 = 256 << 10;

/// What a pass over the start of a file, decompressed, has found.
#[derive(Default)]
pub(super) struct Content {
    pub size: u64,
    pub crc: u32,
    /// The size up to the last newline.
    pub whole_lines: u64,
    pub lines: u64,
    /// Checksums from the start to the end of some lines. They outlast growth, and so lead to the
    /// file's entry. A last line counts with or without its newline.
    pub starts: Vec<u32>,
    /// The few of those that an entry keeps, of whole lines only.
    pub marks: Vec<u32>,
    /// The byte after the part that was asked for.
    next: Option<u8>,
}

/// Each of the first 64 lines, which reaches past any title or header, and then 8 in each doubling.
fn is_start(line: u64) -> bool {
    line <= 64 || line.trailing_zeros() + 3 >= line.ilog2()
}

fn is_mark(line: u64) -> bool {
    line <= 4 || line.is_power_of_two()
}

impl Content {
    /// Reads at most `stored` bytes of the file, and takes in at most `most` once decompressed.
    pub fn read(path: &Path, stored: u64, most: u64) -> Result<Self> {
        let placed =
            |error: Error| Error { message: format!("{}: {error}", path.display()), ..error };
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        let mut stream = Stream::new(BufReader::new(file.take(stored)), &Meter::default())
            .decompressed()
            .map_err(placed)?;
        let (mut content, mut crc, mut piece) =
            (Self::default(), crc32fast::Hasher::new(), Vec::new());
        loop {
            piece.clear();
            let wanted = PIECE_BYTES.min(most - content.size);
            if stream.read_up_to(wanted as usize, &mut piece).map_err(placed)? == 0 {
                break;
            }
            content.take_in(&piece, &mut crc);
        }
        content.crc = crc.finalize();
        if content.whole_lines < content.size && is_start(content.lines + 1) {
            content.starts.push(content.crc);
        }
        content.next = stream.bytes().next().transpose().map_err(read_fault).map_err(placed)?;
        Ok(content)
    }

    fn take_in(&mut self, piece: &[u8], crc: &mut crc32fast::Hasher) {
        let mut summed = 0;
        for newline in memchr::memchr_iter(b'\n', piece) {
            self.lines += 1;
            self.whole_lines = self.size + newline as u64 + 1;
            if is_start(self.lines) {
                let end = newline - usize::from(piece[..newline].ends_with(b"\r"));
                crc.update(&piece[std::mem::replace(&mut summed, end)..end]);
                let start = crc.clone().finalize();
                self.starts.push(start);
                self.marks.extend(is_mark(self.lines).then_some(start));
            }
        }
        crc.update(&piece[summed..]);
        self.size += piece.len() as u64;
    }

    /// Whether the part that was read ends inside a line that goes on.
    pub fn is_cut_in_a_line(&self) -> bool {
        self.whole_lines < self.size && !matches!(self.next, None | Some(b'\n' | b'\r'))
    }
}

/// Whether the file can be cut after any newline byte: it is neither compressed nor UTF-16.
pub(super) fn is_plain_text(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    let is_binary = str::from_utf8(&start).is_err_and(|error| error.error_len().is_some());
    read.is_ok() && !is_binary && !start.contains(&0)
}
