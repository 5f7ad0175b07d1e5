//! Compresses Parquet pages as hard as the network makes worthwhile.

use std::io;
use std::mem::take;
use std::time::Duration;

use bytes::Bytes;
use parquet::basic::{Compression, ZstdLevel};

use super::compression::ZSTD_LEVEL;

/// The most of a page that is compressed to see whether that pays.
const SAMPLE_BYTES: usize = 16 << 10;
const HUFFMAN_LEVEL: i32 = -6;
/// On a quicker link, zstd takes more time than it saves.
const FAST_BYTES_PER_SECOND: f64 = 30e6;
/// What an upload of any size may take, and no codec shortens.
const ROUND_TRIP: Duration = Duration::from_millis(50);
/// The time of a smaller upload says nothing of the link's rate.
const TELLING_BYTES: usize = 256 << 10;
/// Busy cores also slow an upload, so a few slow ones after a fast one say little.
const FULL_TRUST: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Snappy,
    /// A third as quick as Snappy, and a third smaller.
    Zstd,
    /// Zstd that hardly looks for repeats. Ids and digests have none, and it halves them.
    Huffman,
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Self {
        match codec {
            Codec::None => Self::UNCOMPRESSED,
            Codec::Snappy => Self::SNAPPY,
            Codec::Zstd | Codec::Huffman => Self::ZSTD(ZstdLevel::default()),
        }
    }
}

pub struct Compressor {
    /// How many more slow uploads it takes for the link to count as slow.
    trust: u8,
    snappy: snap::raw::Encoder,
    zstd: zrip::CompressContext,
    output: Bytes,
}

impl Default for Compressor {
    fn default() -> Self {
        Self {
            trust: 1,
            snappy: snap::raw::Encoder::new(),
            zstd: zrip::CompressContext::new(ZSTD_LEVEL).expect("the level exists"),
            output: Bytes::new(),
        }
    }
}

impl Compressor {
    pub fn adapt_to_upload(&mut self, bytes: usize, took: Duration) {
        if bytes < TELLING_BYTES {
            return;
        }
        let sending = took.saturating_sub(ROUND_TRIP).as_secs_f64();
        let was_fast = sending * FAST_BYTES_PER_SECOND < bytes as f64;
        self.trust = if was_fast { FULL_TRUST } else { self.trust.saturating_sub(1) };
    }

    /// Each percentage is about where the codec takes as long as it saves in hashing, encrypting
    /// and sending.
    pub fn choose(&mut self, page: &[u8]) -> io::Result<Codec> {
        let is_fast = self.trust > 0;
        let sample =
            &page[page.len().saturating_sub((page.len() / 16).clamp(2048, SAMPLE_BYTES))..];
        let mut saves = |codec, percent: usize| {
            let size = self.compress(codec, sample)?.len();
            io::Result::Ok(size * 100 < sample.len() * (100 - percent))
        };
        Ok(match (saves(Codec::Snappy, 15)?, is_fast) {
            (true, true) => Codec::Snappy,
            (true, false) => Codec::Zstd,
            (false, true) if !saves(Codec::Huffman, 42)? => Codec::None,
            (false, _) => Codec::Huffman,
        })
    }

    /// The result shares a buffer, which the next call reuses if the result is gone by then.
    pub fn compress(&mut self, codec: Codec, bytes: &[u8]) -> io::Result<Bytes> {
        let room = snap::raw::max_compress_len(bytes.len()).max(zrip::compress_bound(bytes.len()));
        let mut output = take(&mut self.output).try_into_mut().unwrap_or_default();
        output.resize(output.len().max(room), 0);
        let length = match codec {
            Codec::None => {
                output[..bytes.len()].copy_from_slice(bytes);
                bytes.len()
            }
            Codec::Snappy => self.snappy.compress(bytes, &mut output)?,
            Codec::Zstd | Codec::Huffman => {
                let level = if codec == Codec::Zstd { ZSTD_LEVEL } else { HUFFMAN_LEVEL };
                self.zstd.set_level(level).expect("the level exists");
                self.zstd.compress_into(bytes, &mut output).map_err(io::Error::other)?
            }
        };
        self.output = output.freeze();
        Ok(self.output.slice(..length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_codec_follows_the_page_and_the_link() {
        let digest = |n: u32| <sha2::Sha256 as sha2::Digest>::digest(n.to_le_bytes());
        let noise: Vec<u8> = (0..8000).flat_map(digest).collect();
        let pages = [b"again and ".repeat(9000), hex::encode(&noise).into_bytes(), noise];
        let mut compressor = Compressor::default();
        let mut after_uploads = |milliseconds: &[u64]| {
            for took in milliseconds {
                compressor.adapt_to_upload(4 << 20, Duration::from_millis(*took));
            }
            pages.each_ref().map(|page| compressor.choose(page).unwrap())
        };
        let slow = [Codec::Zstd, Codec::Huffman, Codec::Huffman];
        let fast = [Codec::Snappy, Codec::Huffman, Codec::None];
        assert_eq!(after_uploads(&[]), fast);
        assert_eq!(after_uploads(&[200]), slow);
        assert_eq!(after_uploads(&[180, 200, 200, 200]), fast);
        assert_eq!(after_uploads(&[200]), slow);
    }
}
