//! Whole files and requests, compressed at the quickest level: the sandbox is slow at more.

use std::io::{self, Write};

use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::config::Compression;

/// The pieces, one after the other, as one stream.
pub fn compress(codec: Compression, pieces: &[&[u8]]) -> Vec<u8> {
    fn fill<W: Write>(mut encoder: W, pieces: &[&[u8]]) -> io::Result<W> {
        pieces.iter().try_for_each(|piece| encoder.write_all(piece)).map(|()| encoder)
    }
    let level = flate2::Compression::fast();
    let compressed = match codec {
        Compression::None => Ok(pieces.concat()),
        Compression::Auto | Compression::Gzip => {
            fill(GzEncoder::new(Vec::new(), level), pieces).and_then(GzEncoder::finish)
        }
        Compression::Deflate => {
            fill(ZlibEncoder::new(Vec::new(), level), pieces).and_then(ZlibEncoder::finish)
        }
        Compression::RawDeflate => {
            fill(DeflateEncoder::new(Vec::new(), level), pieces).and_then(DeflateEncoder::finish)
        }
        Compression::Zstd => {
            Ok(compress_to_vec(pieces.concat().as_slice(), CompressionLevel::Fastest))
        }
    };
    compressed.expect("writing to memory cannot fail")
}
