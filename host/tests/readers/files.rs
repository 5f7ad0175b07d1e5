//! What is read of a file on disk, however its bytes are stored.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use snowsink::config::Input;
use snowsink::source::{Meter, Reader};

const ROWS: usize = 200_000;

/// Plain, with a byte-order mark, in UTF-16 and in gzip.
fn stored() -> [Vec<u8>; 4] {
    let text = "{\"id\":1}\n".repeat(ROWS);
    let marked = format!("\u{feff}{text}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    [text.into(), marked.into(), wide, gzip.finish().unwrap()]
}

fn count_rows(bytes: &[u8], limit: usize, meter: &Meter) -> Result<usize, String> {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    std::fs::write(&file, bytes).unwrap();
    Reader::file(file.path(), limit as u64, &Input::default(), meter)
        .and_then(|pages| pages.map(|page| page.map(|page| page.len())).sum())
        .map_err(|error| error.message)
}

#[test]
fn each_stored_byte_is_counted_once() {
    for bytes in stored() {
        let meter = Meter::default();
        assert_eq!(count_rows(&bytes, bytes.len(), &meter), Ok(ROWS));
        assert_eq!(meter.get(), bytes.len() as u64);
    }
}

#[test]
fn a_file_that_has_shrunk_does_not_pass_for_one_that_was_read() {
    for bytes in stored().into_iter().chain([Vec::new(), b"{}\n".to_vec()]) {
        let error = count_rows(&bytes, bytes.len() + 1, &Meter::default()).unwrap_err();
        assert!(error.contains("it was truncated"), "{error}");
    }
}
