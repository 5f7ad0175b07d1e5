//! Compresses Parquet pages as hard as the network makes worthwhile.

use std::io;
use std::time::Duration;

use parquet::basic::{Compression, ZstdLevel};

use super::compression::ZSTD_LEVEL;

/// The most of a page that is compressed to see whether that pays.
const SAMPLE_BYTES: usize = 32 << 10;
/// On a quicker link, zstd takes more time than it saves.
const FAST_BYTES_PER_SECOND: f64 = 50e6;
/// What an upload of any size may take, and no codec shortens.
const ROUND_TRIP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Snappy,
    /// Half as quick as Snappy, but it also halves ids and digests, which have no repeats.
    Zstd,
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Self {
        match codec {
            Codec::None => Self::UNCOMPRESSED,
            Codec::Snappy => Self::SNAPPY,
            Codec::Zstd => Self::ZSTD(ZstdLevel::default()),
        }
    }
}

pub struct Compressor {
    /// Which of the last uploads were fast. One is enough, since busy cores also slow an upload.
    were_fast: [bool; 4],
    snappy: snap::raw::Encoder,
    zstd: zrip::CompressContext,
    output: Vec<u8>,
}

impl Default for Compressor {
    fn default() -> Self {
        Self {
            were_fast: [false; 4],
            snappy: snap::raw::Encoder::new(),
            zstd: zrip::CompressContext::new(ZSTD_LEVEL).expect("the level exists"),
            output: Vec::new(),
        }
    }
}

impl Compressor {
    pub fn adapt_to_upload(&mut self, bytes: usize, took: Duration) {
        let sending = took.saturating_sub(ROUND_TRIP).as_secs_f64();
        self.were_fast.rotate_left(1);
        self.were_fast[0] = sending * FAST_BYTES_PER_SECOND < bytes as f64;
    }

    /// Below about 15%, Snappy costs more than it saves in hashing, encrypting and sending.
    pub fn choose(&mut self, page: &[u8]) -> io::Result<Codec> {
        if !self.were_fast.contains(&true) {
            return Ok(Codec::Zstd);
        }
        let sample = &page[page.len().saturating_sub((page.len() / 8).clamp(2048, SAMPLE_BYTES))..];
        let pays = self.compress(Codec::Snappy, sample)?.len() * 100 < sample.len() * 85;
        Ok(if pays { Codec::Snappy } else { Codec::None })
    }

    pub fn compress<'a>(&'a mut self, codec: Codec, bytes: &'a [u8]) -> io::Result<&'a [u8]> {
        let room = snap::raw::max_compress_len(bytes.len()).max(zrip::compress_bound(bytes.len()));
        if codec != Codec::None && self.output.len() < room {
            self.output.resize(room, 0);
        }
        let length = match codec {
            Codec::None => return Ok(bytes),
            Codec::Snappy => self.snappy.compress(bytes, &mut self.output)?,
            Codec::Zstd => {
                self.zstd.compress_into(bytes, &mut self.output).map_err(io::Error::other)?
            }
        };
        Ok(&self.output[..length])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fast_upload_gets_a_weaker_codec() {
        let digests = (0_u32..2000)
            .map(|n| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(n.to_le_bytes())));
        let pages = [digests.collect::<String>().into_bytes(), b"again and ".repeat(9000)];
        let mut compressor = Compressor::default();
        let mut after_uploads = |milliseconds: &[u64]| {
            for took in milliseconds {
                compressor.adapt_to_upload(4 << 20, Duration::from_millis(*took));
            }
            pages.each_ref().map(|page| compressor.choose(page).unwrap())
        };
        assert_eq!(after_uploads(&[]), [Codec::Zstd; 2]);
        assert_eq!(after_uploads(&[120, 150, 150, 150]), [Codec::None, Codec::Snappy]);
        assert_eq!(after_uploads(&[150]), [Codec::Zstd; 2]);
    }
}
