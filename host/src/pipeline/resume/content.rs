//! Recognises a file by what it holds, so that neither its name nor its compression matters.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use ring::digest::{SHA256, digest};

use crate::page::{Error, Result};
use crate::source::{Stream, read_fault, unreadable};

const SHORT_HEAD_BYTES: usize = 1024;
const HEAD_BYTES: usize = 64 << 10;

/// What a pass over the start of a file, decompressed, has found.
pub(super) struct Content {
    pub size: u64,
    pub crc: u32,
    /// The size up to the last newline.
    pub whole_lines: u64,
    /// The byte after the part that was asked for.
    next: Option<u8>,
    head: Vec<u8>,
}

impl Content {
    /// Reads at most `stored` bytes of the file, and takes in at most `most` once decompressed.
    pub fn read(path: &Path, stored: u64, most: u64) -> Result<Self> {
        let placed =
            |error: Error| Error { message: format!("{}: {error}", path.display()), ..error };
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        let stream = Stream::new(BufReader::with_capacity(256 << 10, file.take(stored)));
        let mut bytes = stream.decompressed().map_err(placed)?.bytes;
        let mut content = Self { size: 0, crc: 0, whole_lines: 0, next: None, head: Vec::new() };
        let mut crc = crc32fast::Hasher::new();
        loop {
            let some = bytes.fill_buf().map_err(read_fault).map_err(placed)?;
            let size = some.len().min(usize::try_from(most - content.size).unwrap_or(usize::MAX));
            if size == 0 {
                return Ok(Self { crc: crc.finalize(), next: some.first().copied(), ..content });
            }
            let some = &some[..size];
            crc.update(some);
            content.head.extend_from_slice(&some[..size.min(HEAD_BYTES - content.head.len())]);
            if let Some(newline) = memchr::memrchr(b'\n', some) {
                content.whole_lines = content.size + newline as u64 + 1;
            }
            content.size += size as u64;
            bytes.consume(size);
        }
    }

    /// Whether the part that was read ends inside a line that goes on.
    pub fn is_cut_in_a_line(&self) -> bool {
        self.whole_lines < self.size && !matches!(self.next, None | Some(b'\n' | b'\r'))
    }

    /// The first so many lines of the head, or as many as it has, without the last newline.
    fn first_lines(&self, count: usize) -> &[u8] {
        let head = self.head.strip_suffix(b"\n").unwrap_or(&self.head);
        &head[..memchr::memchr_iter(b'\n', head).nth(count - 1).unwrap_or(head.len())]
    }

    /// The keys that may lead to the file's entry: by its first line, its first two, its first
    /// kilobyte, its first 64 KiB and all of it. Short starts outlast growth, and long ones tell
    /// similar files apart.
    pub fn start_keys(&self) -> [String; 5] {
        let short = &self.head[..self.head.len().min(SHORT_HEAD_BYTES)];
        let [line, lines, short, long] =
            [self.first_lines(1), self.first_lines(2), short, &self.head]
                .map(|start| format!("start:{}", hash(start)));
        [line, lines, short, long, format!("whole:{}:{}", self.size, self.crc)]
    }

    /// The keys to record the file under. One that grows would leave a new whole key each time.
    pub fn own_start_keys(&self, has_grown: bool) -> Vec<String> {
        let (is_short, is_long) =
            (self.head.len() < SHORT_HEAD_BYTES, self.head.len() == HEAD_BYTES);
        // Two lines reach past a header or a schema block, which many files share.
        let by_lines = is_short || self.first_lines(2).len() > SHORT_HEAD_BYTES;
        let wanted = [false, by_lines, !is_short, is_long, !has_grown];
        self.start_keys()
            .into_iter()
            .zip(wanted)
            .filter_map(|(key, on)| on.then_some(key))
            .collect()
    }
}

pub(super) fn hash(bytes: &[u8]) -> String {
    hex::encode(&digest(&SHA256, bytes).as_ref()[..10])
}

/// Whether the file can be cut after any newline byte: it is neither compressed nor UTF-16.
pub(super) fn is_plain_text(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    let is_binary = str::from_utf8(&start).is_err_and(|error| error.error_len().is_some());
    read.is_ok() && !is_binary && !start.contains(&0)
}
