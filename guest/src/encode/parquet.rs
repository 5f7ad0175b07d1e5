//! Writes lanes as a Parquet file of one row group.
//!
//! Lanes are already in Parquet's layout, so each becomes a page as it is, and the library adds the
//! headers and the footer. Its column writers would take twice as long. Only what every reader
//! knows is used: V1 pages, PLAIN and dictionary encoding, Snappy and zstd.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};

use super::bit_packed::{write_indexes, write_presence};
use super::dictionary::Dictionary;
use super::page_codec::Compressor;
use crate::base::{Error, Result};
use crate::columns::{Lane, LaneKind, Rows, control};
use crate::scan::number::POWERS;

/// Keeps its buffers from one file to the next, since fresh memory is slow to touch.
#[derive(Default)]
pub struct Encoder {
    pages: Pages,
}

#[derive(Default)]
struct Pages {
    plain: Vec<u8>,
    indexes: Vec<u16>,
    compressor: Compressor,
}

impl Encoder {
    /// Says how long the last file took to send, which sets how hard the next is compressed.
    pub fn note_upload(&mut self, bytes: usize, took: std::time::Duration) {
        self.pages.compressor.adapt_to_upload(bytes, took);
    }

    /// Replaces what `file` holds.
    pub fn encode(&mut self, rows: &Rows<'_>, file: &mut Vec<u8>) -> Result<()> {
        // A file needs a column, even if no row has a value.
        let filler =
            [(control::NONE.to_owned(), std::borrow::Cow::Owned(Lane::new(LaneKind::Null)))];
        let lanes = if rows.lanes.is_empty() { &filler[..] } else { &rows.lanes };
        let lanes: Vec<_> = lanes.iter().map(|(field, lane)| (field.as_str(), &**lane)).collect();
        file.clear();
        self.write(file, &lanes, rows.count)
            .map_err(|cause| Error::failed(format!("cannot write Parquet: {cause}")))
    }

    fn write(
        &mut self,
        out: &mut Vec<u8>,
        lanes: &[(&str, &Lane)],
        rows: u32,
    ) -> ParquetResult<()> {
        let fields = lanes.iter().map(|(field, lane)| column_type(field, lane, rows).map(Arc::new));
        let root = Type::group_type_builder("row")
            .with_fields(fields.collect::<Result<_, _>>()?)
            .build()?;
        let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));
        let mut sink = TrackedWrite::new(out);
        sink.write_all(b"PAR1")?;
        let columns = lanes.iter().zip(schema.columns());
        let chunks =
            columns.map(|((_, lane), column)| self.pages.write(&mut sink, column, lane, rows));
        let chunks = chunks.collect::<ParquetResult<Vec<_>>>()?;
        let group = RowGroupMetaData::builder(schema.clone())
            .set_num_rows(rows.into())
            .set_total_byte_size(chunks.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(chunks)
            .build()?;
        let writer = concat!("snowsink version ", env!("CARGO_PKG_VERSION")).to_owned();
        let file = FileMetaData::new(1, rows.into(), Some(writer), None, schema, None);
        ParquetMetaDataWriter::new_with_tracked(sink, &ParquetMetaData::new(file, vec![group]))
            .finish()
    }
}

fn column_type(field: &str, lane: &Lane, rows: u32) -> ParquetResult<Type> {
    let (physical, precision) = match lane.kind() {
        kind if kind.is_text() => (Physical::BYTE_ARRAY, None),
        LaneKind::Bool | LaneKind::Null | LaneKind::Unchanged => (Physical::BOOLEAN, None),
        LaneKind::Float => (Physical::DOUBLE, None),
        kind => match (largest(lane).max(POWERS[lane.scale() as usize] as u32 - 1), kind) {
            // Each byte less is one that is not hashed, encrypted and sent.
            (..100, _) => (Physical::FIXED_LEN_BYTE_ARRAY, Some(2)),
            (..10_000, _) => (Physical::FIXED_LEN_BYTE_ARRAY, Some(4)),
            (..1_000_000, _) => (Physical::FIXED_LEN_BYTE_ARRAY, Some(6)),
            (..1_000_000_000, LaneKind::Decimal) => (Physical::INT32, Some(9)),
            (_, LaneKind::Decimal) => (Physical::INT64, Some(18)),
            (..=0x7fff_ffff, _) => (Physical::INT32, None),
            _ => (Physical::INT64, None),
        },
    };
    let builder =
        Type::primitive_type_builder(field, physical).with_repetition(if lane.count() == rows {
            Repetition::REQUIRED
        } else {
            Repetition::OPTIONAL
        });
    let Some(precision) = precision else {
        return builder
            .with_logical_type(lane.kind().is_text().then_some(LogicalType::String))
            .build();
    };
    let scale = lane.scale() as i32;
    builder
        .with_length(if physical == Physical::FIXED_LEN_BYTE_ARRAY { precision / 2 } else { -1 })
        .with_logical_type(Some(LogicalType::decimal(scale, precision)))
        .with_precision(precision)
        .with_scale(scale)
        .build()
}

/// Of the magnitudes, up to `u32::MAX`. WebAssembly's vectors have no maximum for 64 bits.
fn largest(lane: &Lane) -> u32 {
    let magnitudes = lane.integers().map(i64::unsigned_abs);
    let (bits, low) =
        magnitudes.fold((0, 0), |(bits, low), each| (bits | each, low.max(each as u32)));
    if bits >> 32 == 0 { low } else { u32::MAX }
}

impl Pages {
    fn write(
        &mut self,
        sink: &mut TrackedWrite<&mut Vec<u8>>,
        column: &ColumnDescPtr,
        lane: &Lane,
        rows: u32,
    ) -> ParquetResult<ColumnChunkMetaData> {
        let mut plain = std::mem::take(&mut self.plain);
        plain.clear();
        if column.max_def_level() > 0 {
            write_presence(&mut plain, lane.present().into_owned(), rows);
        }
        let dictionary =
            lane.kind().is_text().then(|| Dictionary::of(lane, &mut self.indexes)).flatten();
        let values = match (&dictionary, column.physical_type()) {
            (None, Physical::BYTE_ARRAY | Physical::INT64 | Physical::DOUBLE)
                if plain.is_empty() =>
            {
                lane.data()
            }
            _ => {
                match &dictionary {
                    Some(dictionary) => {
                        write_indexes(&mut plain, &self.indexes, dictionary.distinct)
                    }
                    None => write_plain(&mut plain, lane, column),
                }
                &plain
            }
        };
        let entries = dictionary.as_ref().map_or_default(|dictionary| &dictionary.entries[..]);
        let codec =
            self.compressor.choose(if entries.len() > values.len() { entries } else { values })?;

        let (mut writer, mut written) = (SerializedPageWriter::new(sink), Vec::new());
        if let Some(Dictionary { entries, distinct }) = &dictionary {
            let (buf, num_values) = (self.compressor.compress(codec, entries)?, *distinct as u32);
            let page = Page::DictionaryPage {
                buf,
                num_values,
                encoding: Encoding::PLAIN_DICTIONARY,
                is_sorted: false,
            };
            written.push(writer.write_page(CompressedPage::new(page, entries.len()))?);
        }
        let encoding =
            if dictionary.is_some() { Encoding::PLAIN_DICTIONARY } else { Encoding::PLAIN };
        let page = Page::DataPage {
            buf: self.compressor.compress(codec, values)?,
            num_values: rows,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        written.push(writer.write_page(CompressedPage::new(page, values.len()))?);
        self.plain = plain;
        ColumnChunkMetaData::builder(column.clone())
            .set_encodings(vec![encoding, Encoding::RLE])
            .set_compression(codec.into())
            .set_num_values(rows.into())
            .set_total_compressed_size(written.iter().map(|page| page.compressed_size as i64).sum())
            .set_total_uncompressed_size(
                written.iter().map(|page| page.uncompressed_size as i64).sum(),
            )
            .set_dictionary_page_offset(dictionary.map(|_| written[0].offset as i64))
            .set_data_page_offset(written[written.len() - 1].offset as i64)
            .build()
    }
}

fn write_plain(out: &mut Vec<u8>, lane: &Lane, column: &ColumnDescPtr) {
    match column.physical_type() {
        Physical::BOOLEAN if lane.kind().is_mark() => {
            out.resize(out.len() + lane.count().div_ceil(8) as usize, 0xff)
        }
        Physical::BOOLEAN => {
            out.extend(
                lane.data()
                    .chunks(8)
                    .map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)),
            );
        }
        Physical::INT32 => write_each(out, lane, |value| (value as i32).to_le_bytes()),
        Physical::FIXED_LEN_BYTE_ARRAY => match column.type_length() {
            1 => write_each(out, lane, |value| [value as u8]),
            2 => write_each(out, lane, |value| (value as i16).to_be_bytes()),
            _ => write_each(out, lane, |value| [16, 8, 0].map(|shift| (value >> shift) as u8)),
        },
        _ => out.extend_from_slice(lane.data()),
    }
}

fn write_each<const N: usize>(out: &mut Vec<u8>, lane: &Lane, narrow: impl Fn(i64) -> [u8; N]) {
    let start = out.len();
    out.resize(start + N * lane.count() as usize, 0);
    for (bytes, value) in out[start..].as_chunks_mut().0.iter_mut().zip(lane.integers()) {
        *bytes = narrow(value);
    }
}
