//! Row groups of a Parquet file, which travel undecoded. They are read only when a worker has them.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use parquet::errors::Result;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};

pub(crate) const PARQUET_MAGIC: &[u8] = b"PAR1";

#[derive(Clone, Debug)]
pub struct RowGroups {
    pub(crate) file: Arc<File>,
    pub(crate) metadata: Arc<ParquetMetaData>,
    pub(crate) range: Range<usize>,
    /// What the rows would be decoded as.
    pub(crate) schema: SchemaRef,
    pub(crate) max_value_bytes: u64,
    /// The stored size of the whole file's largest row group.
    pub(crate) largest: usize,
}

impl RowGroups {
    /// Those that have rows.
    fn groups(&self) -> impl Iterator<Item = &RowGroupMetaData> {
        self.metadata.row_groups()[self.range.clone()].iter().filter(|group| group.num_rows() > 0)
    }

    pub(crate) fn rows(&self) -> usize {
        self.groups().map(|group| group.num_rows() as usize).sum()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.groups().map(|group| group.compressed_size() as usize).sum()
    }

    /// The column chunks, byte for byte, as a file of their own.
    pub(crate) fn to_file(&self) -> Result<Vec<u8>> {
        let footer = self.footer()?;
        let mut file = vec![0; PARQUET_MAGIC.len() + self.bytes() + footer.len()];
        file[..PARQUET_MAGIC.len()].copy_from_slice(PARQUET_MAGIC);
        let mut at = PARQUET_MAGIC.len();
        for chunk in self.groups().flat_map(RowGroupMetaData::columns) {
            let (start, length) = chunk.byte_range();
            self.file.read_exact_at(&mut file[at..][..length as usize], start)?;
            at += length as usize;
        }
        file[at..].copy_from_slice(&footer);
        Ok(file)
    }

    /// The end of that file.
    pub(crate) fn footer(&self) -> Result<Vec<u8>> {
        let (mut groups, mut at) = (Vec::new(), PARQUET_MAGIC.len() as i64);
        for group in self.groups() {
            let mut moved = RowGroupMetaData::builder(group.schema_descr_ptr())
                .set_num_rows(group.num_rows())
                .set_total_byte_size(group.total_byte_size());
            for chunk in group.columns() {
                let shift = at - chunk.byte_range().0 as i64;
                at += chunk.compressed_size();
                let chunk = (chunk.clone().into_builder())
                    .set_data_page_offset(chunk.data_page_offset() + shift)
                    .set_dictionary_page_offset(chunk.dictionary_page_offset().map(|at| at + shift))
                    .set_bloom_filter_offset(None)
                    .set_bloom_filter_length(None);
                moved = moved.add_column_metadata(chunk.build()?);
            }
            groups.push(moved.build()?);
        }
        let old = self.metadata.file_metadata();
        let (writer, schema) = (old.created_by().map(str::to_owned), old.schema_descr_ptr());
        let head = FileMetaData::new(old.version(), self.rows() as i64, writer, None, schema, None);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(head, groups))
            .with_preserve_page_index_locations(false)
            .finish()?;
        Ok(footer)
    }
}
