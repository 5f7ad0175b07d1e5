//! Bytes on their way to a format's reader: decompressed and decoded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::Meter;
use super::transcode::Transcoder;
use crate::page::{Error, Result};

/// How far to look for the end of the first line.
const PEEK_BYTES: usize = 1 << 20;

/// The first `size` bytes of a file, or with `u64::MAX` all of them.
pub(super) fn prefix(file: File, size: u64) -> impl Read {
    let file = Arc::new(file);
    file.clone().take(size).chain(EndCheck { file, size })
}

/// A file that shrinks meanwhile must not pass for one that was read.
struct EndCheck {
    file: Arc<File>,
    size: u64,
}

impl Read for EndCheck {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        if self.size < u64::MAX && self.file.stream_position()? < self.size {
            return Err(io::Error::other("it was truncated while it was being read"));
        }
        Ok(0)
    }
}

pub(crate) struct Stream {
    /// Only the standard library's readers can fill a buffer that was not zeroed first, so none of
    /// ours lies between a plain file and its pages.
    bytes: Box<dyn BufRead + Send>,
    /// Counts what is taken from `bytes`.
    meter: Meter,
    /// The input may pause, so a reader must not wait for more than is there.
    pub live: bool,
    pub compressed: bool,
}

impl Stream {
    pub fn new(bytes: impl BufRead + Send + 'static, meter: &Meter) -> Self {
        Self { bytes: Box::new(bytes), meter: meter.clone(), live: false, compressed: false }
    }

    pub fn into_bytes(self) -> Box<dyn BufRead + Send> {
        Box::new(self.meter.count(self.bytes))
    }

    fn through<R: Read + Send + 'static>(
        self,
        filter: impl FnOnce(Box<dyn BufRead + Send>) -> R,
    ) -> Self {
        let Self { live, compressed, .. } = self;
        let capacity = if live { PEEK_BYTES } else { 8 << 10 };
        let bytes = BufReader::with_capacity(capacity, filter(self.into_bytes()));
        Self { live, compressed, ..Self::new(bytes, &Meter::default()) }
    }

    /// Undoes gzip or zstd, which are known by their first bytes.
    pub fn decompressed(mut self) -> Result<Self> {
        let stream = match self.magic()?[..] {
            [0x1f, 0x8b, ..] => self.through(flate2::bufread::MultiGzDecoder::new),
            // A frame, or the skippable frame that parallel compressors put first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                self.through(|bytes| {
                    zstd::Decoder::with_buffer(bytes).expect("a decoder with no dictionary starts")
                })
            }
            _ => return Ok(self),
        };
        Ok(Self { compressed: true, ..stream })
    }

    /// UTF-8 without a byte-order mark. A mark wins over `encoding`.
    pub fn decoded(mut self, encoding: Option<&'static Encoding>) -> Result<Self> {
        let unmarked = (encoding.unwrap_or(UTF_8), 0);
        let (encoding, mark) = Encoding::for_bom(&self.magic()?).unwrap_or(unmarked);
        self.meter.count(&mut self.bytes).consume(mark);
        // UTF-8 is checked later on, where a fault is one record's.
        if encoding == UTF_8 {
            return Ok(self);
        }
        Ok(self.through(|bytes| Transcoder::new(bytes, encoding)))
    }

    /// The first bytes, which are still to be read.
    pub fn magic(&mut self) -> Result<Vec<u8>> {
        self.peek(|head| head.len() >= 8 || head.ends_with(b"\n"))
    }

    /// The first line that is not blank, trimmed. It is still to be read.
    pub fn first_line(&mut self) -> Result<Vec<u8>> {
        let head = self.peek(|head| head.trim_ascii_start().contains(&b'\n'))?;
        let line = head.trim_ascii_start().split(|&byte| byte == b'\n').next();
        Ok(line.unwrap_or_default().trim_ascii_end().to_vec())
    }

    fn peek(&mut self, enough: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let mut rest = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
        while !enough(&head) && head.len() < PEEK_BYTES && append_some(&mut rest, &mut head)? > 0 {}
        // A terminal would wait for more after its end of input, so that end is kept.
        let rest = if head.is_empty() { Box::new(io::empty()) } else { rest };
        self.bytes = Box::new(Cursor::new(head.clone()).chain(rest));
        Ok(head)
    }

    /// Appends what one read gives, which is nothing only at the end.
    pub fn read_some(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        append_some(&mut self.meter.count(&mut self.bytes), buffer)
    }

    /// Appends `size` bytes, or fewer at the end.
    pub fn read_up_to(&mut self, size: usize, buffer: &mut Vec<u8>) -> Result<usize> {
        buffer.reserve_exact(size);
        let read = (&mut self.bytes).take(size as u64).read_to_end(buffer).map_err(read_fault)?;
        self.meter.add(read as u64);
        Ok(read)
    }
}

fn append_some(bytes: &mut impl BufRead, buffer: &mut Vec<u8>) -> Result<usize> {
    let some = bytes.fill_buf().map_err(read_fault)?;
    let size = some.len();
    buffer.extend_from_slice(some);
    bytes.consume(size);
    Ok(size)
}

pub(crate) fn read_fault(error: io::Error) -> Error {
    match error.downcast::<Error>() {
        Ok(fault) => fault,
        Err(error) if error.raw_os_error().is_some() => {
            Error::failed(format!("reading failed: {error}"))
        }
        Err(error) => Error::bad_data(format!("the input is damaged or cut short: {error}")),
    }
}
