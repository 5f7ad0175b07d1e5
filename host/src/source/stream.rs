//! Bytes on their way to a format's reader: decompressed and decoded.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

use super::Meter;
use super::transcode::Transcoder;
use crate::page::{Error, Result};

/// How far to look for the end of the first line.
const PEEK_BYTES: usize = 1 << 20;

pub(crate) struct Stream {
    /// Only the standard library's readers can fill a buffer that was not zeroed first, so none of
    /// ours lies between a plain file and its pages.
    bytes: Box<dyn BufRead + Send>,
    meter: Meter,
    /// So many bytes must still come. A file that shrinks must not pass for one that was read.
    pub owed: u64,
    /// The input may pause, so a reader must not wait for more than is there.
    pub live: bool,
    pub compressed: bool,
}

impl Stream {
    pub fn new(bytes: impl BufRead + Send + 'static, meter: &Meter) -> Self {
        Self {
            bytes: Box::new(bytes),
            meter: meter.clone(),
            owed: 0,
            live: false,
            compressed: false,
        }
    }

    fn through<R: Read + Send + 'static>(self, filter: impl FnOnce(Self) -> R) -> Self {
        let Self { live, compressed, .. } = self;
        let capacity = if live { PEEK_BYTES } else { 8 << 10 };
        let bytes = BufReader::with_capacity(capacity, filter(self));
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
        self.consume(mark);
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
        append_some(self, buffer)
    }

    /// Appends `size` bytes, or fewer at the end.
    pub fn read_up_to(&mut self, size: usize, buffer: &mut Vec<u8>) -> Result<usize> {
        buffer.reserve_exact(size);
        let read = (&mut self.bytes).take(size as u64).read_to_end(buffer).map_err(read_fault)?;
        self.count(read);
        check_end(read < size, self.owed).map(|()| read).map_err(read_fault)
    }

    fn count(&mut self, size: usize) {
        self.meter.add(size as u64);
        self.owed = self.owed.saturating_sub(size as u64);
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer)?;
        self.count(read);
        check_end(read == 0 && !buffer.is_empty(), self.owed).map(|()| read)
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let some = self.bytes.fill_buf()?;
        check_end(some.is_empty(), self.owed).map(|()| some)
    }

    fn consume(&mut self, size: usize) {
        self.bytes.consume(size);
        self.count(size);
    }
}

fn check_end(has_ended: bool, owed: u64) -> io::Result<()> {
    if has_ended && owed > 0 {
        return Err(io::Error::other("it was truncated while it was being read"));
    }
    Ok(())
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
