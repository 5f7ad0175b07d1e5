//! Compresses Parquet pages as hard as the network makes worthwhile.

use std::io;
use std::time::Duration;

use parquet::basic::{Compression, GzipLevel};
use zlib_rs::{DeflateConfig, ReturnCode, Strategy};

/// How much of a page is compressed to see whether that pays.
const SAMPLE_BYTES: usize = 32 << 10;
/// The time that a smaller upload takes is mostly latency.
const TELLING_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Snappy,
    /// Gzip with no search for repeats. It is quick, and halves ids and digests, which have none.
    Huffman,
    Gzip,
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Self {
        match codec {
            Codec::None => Self::UNCOMPRESSED,
            Codec::Snappy => Self::SNAPPY,
            Codec::Huffman | Codec::Gzip => Self::GZIP(GzipLevel::default()),
        }
    }
}

pub struct Compressor {
    /// What to try, in order.
    candidates: &'static [Codec],
    /// Of the last uploads, in MB/s.
    rates: [f64; 4],
    snappy: snap::raw::Encoder,
    output: Vec<u8>,
}

impl Default for Compressor {
    fn default() -> Self {
        Self {
            candidates: &[Codec::Snappy],
            rates: [0.0; 4],
            snappy: snap::raw::Encoder::new(),
            output: Vec::new(),
        }
    }
}

impl Compressor {
    /// Below each of these rates, a slower codec saves more time in sending than it takes.
    pub fn adapt_to_upload(&mut self, bytes: usize, took: Duration) {
        if bytes < TELLING_BYTES {
            return;
        }
        // The best of several counts, since busy cores also slow an upload now and then.
        self.rates.rotate_left(1);
        self.rates[0] = bytes as f64 / took.as_secs_f64() / 1e6;
        self.candidates = match self.rates.into_iter().fold(0.0, f64::max) {
            ..8.0 => &[Codec::Gzip],
            ..80.0 => &[Codec::Snappy, Codec::Huffman],
            _ => &[Codec::Snappy],
        };
    }

    /// Below about 15%, compressing costs more than it saves in hashing, encrypting and sending.
    pub fn choose(&mut self, page: &[u8]) -> io::Result<Codec> {
        let sample = &page[page.len().saturating_sub(SAMPLE_BYTES)..];
        for &codec in self.candidates {
            if self.compress(codec, sample)?.len() * 100 < sample.len() * 85 {
                return Ok(codec);
            }
        }
        Ok(Codec::None)
    }

    pub fn compress<'a>(&'a mut self, codec: Codec, bytes: &'a [u8]) -> io::Result<&'a [u8]> {
        // Snappy's worst case is the larger.
        let room = snap::raw::max_compress_len(bytes.len());
        if codec != Codec::None && self.output.len() < room {
            self.output.resize(room, 0);
        }
        let strategy = match codec {
            Codec::None => return Ok(bytes),
            Codec::Snappy => {
                let length = self.snappy.compress(bytes, &mut self.output)?;
                return Ok(&self.output[..length]);
            }
            Codec::Huffman => Strategy::HuffmanOnly,
            Codec::Gzip => Strategy::Default,
        };
        // Adding 16 to the window's bits asks for gzip's header.
        let config =
            DeflateConfig { level: 2, window_bits: 15 + 16, strategy, ..DeflateConfig::default() };
        match zlib_rs::compress_slice(&mut self.output, bytes, config) {
            (compressed, ReturnCode::Ok) => Ok(compressed),
            (_, code) => Err(io::Error::other(format!("gzip failed: {code:?}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_slower_upload_gets_a_stronger_codec() {
        let digests = (0_u32..2000)
            .map(|n| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(n.to_le_bytes())));
        let page = digests.collect::<String>().into_bytes();
        for (milliseconds, expected) in
            [(5, Codec::None), (100, Codec::Huffman), (2000, Codec::Gzip)]
        {
            let mut compressor = Compressor::default();
            compressor.adapt_to_upload(4 << 20, Duration::from_millis(milliseconds));
            assert_eq!(compressor.choose(&page).unwrap(), expected);
        }
        for codec in [Codec::Huffman, Codec::Gzip] {
            let (mut compressor, mut read) = (Compressor::default(), Vec::new());
            let compressed = compressor.compress(codec, &page).unwrap();
            flate2::read::GzDecoder::new(compressed).read_to_end(&mut read).unwrap();
            assert!(read == page && compressed.len() < page.len() * 6 / 10);
        }
    }
}
