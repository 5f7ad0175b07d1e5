//! Arrow IPC streams.

mod nested;
mod reader;
mod types;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_schema::SchemaRef;

use super::Pass;
use super::columnar::put_rows;
use crate::base::{Error, Result};
use crate::columns::{Batch, FieldId};
use reader::Reader;
pub use types::{declared_type, unit_digits};

pub struct Stream {
    pub schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Stream {
    pub fn read(bytes: Vec<u8>) -> Result<Self> {
        let broken = |cause: &dyn std::fmt::Display| {
            Error::bad_record(format!("invalid Arrow stream: {cause}"))
        };
        let (mut decoder, mut buffer, mut batches) =
            (StreamDecoder::new(), Buffer::from(bytes), Vec::new());
        while !buffer.is_empty() {
            batches.extend(decoder.decode(&mut buffer).map_err(|cause| broken(&cause))?);
        }
        decoder.finish().map_err(|cause| broken(&cause))?;
        Ok(Self { schema: decoder.schema().ok_or_else(|| broken(&"it has no schema"))?, batches })
    }

    pub fn decode(&self, pass: &mut Pass<'_>, batch: &mut Batch) -> Result<()> {
        pass.begin_page(batch, true, None);
        let (fields, mut first) = (self.fields(batch)?, 0);
        for arrays in &self.batches {
            let reader = |&(at, field): &(usize, FieldId)| {
                Ok((field, Reader::new(self.schema.field(at), arrays.column(at).as_ref())?))
            };
            let readers = fields.iter().map(reader).collect::<Result<Vec<_>>>()?;
            if !put_rows(pass, batch, &readers, first, arrays.num_rows())? {
                break;
            }
            first += arrays.num_rows() as u32;
        }
        Ok(())
    }

    /// The columns to load: each one's place in the schema, and its field.
    fn fields(&self, batch: &mut Batch) -> Result<Vec<(usize, FieldId)>> {
        let mut fields = Vec::new();
        for (at, column) in self.schema.fields().iter().enumerate() {
            let field = batch.field(column.name())?;
            if batch.is_skipped(field) {
                continue;
            }
            if let Some(ty) = declared_type(column)? {
                batch.declare(field, Some(&ty))?;
            }
            fields.push((at, field));
        }
        Ok(fields)
    }
}
