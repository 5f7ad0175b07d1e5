//! The columns whose values are ours: metadata, the soft-delete mark, and a history's.

use super::Batch;
use crate::base::{Error, Result, SqlType, Zone};
use crate::columns::table::DELETED;
use crate::columns::{Cell, Op};
use crate::config::{Config, Metadata, Mode};
use crate::scan::json::write_string;
use crate::scan::number::Number;

/// A column whose values are ours.
#[derive(Clone, Copy)]
pub(super) enum Extra {
    Metadata(Metadata),
    Deleted,
    Op,
    Position,
    Order,
    Unchanged,
}

pub(super) fn extras_for(
    config: &Config,
    mode: Mode,
    soft_delete: bool,
) -> impl Iterator<Item = (&'static str, SqlType, Extra)> {
    let history = [
        Extra::Op,
        Extra::Position,
        Extra::Metadata(Metadata::LoadedAt),
        Extra::Order,
        Extra::Unchanged,
    ];
    let metadata = config.load.metadata.iter().map(|metadata| Extra::Metadata(*metadata));
    let extras = history.into_iter().filter(move |_| mode == Mode::CdcAppend);
    let extras = extras
        .chain(soft_delete.then_some(Extra::Deleted))
        .chain(metadata.filter(move |_| mode != Mode::Delete));
    extras.map(|extra| match extra {
        Extra::Metadata(Metadata::LoadId) => ("_SNOWSINK_LOAD_ID", SqlType::VARCHAR, extra),
        Extra::Metadata(Metadata::LoadedAt) => {
            ("_SNOWSINK_LOADED_AT", SqlType::Timestamp(Zone::Offset, 9), extra)
        }
        Extra::Metadata(Metadata::File) => ("_SNOWSINK_FILE", SqlType::VARCHAR, extra),
        Extra::Metadata(Metadata::Line) => ("_SNOWSINK_LINE", SqlType::INTEGER, extra),
        Extra::Deleted => (DELETED, SqlType::Boolean, extra),
        Extra::Op => ("_SNOWSINK_OP", SqlType::VARCHAR, extra),
        Extra::Position => ("_SNOWSINK_POSITION", SqlType::VARCHAR, extra),
        Extra::Order => ("_SNOWSINK_ORDER", SqlType::INTEGER, extra),
        Extra::Unchanged => ("_SNOWSINK_UNCHANGED", SqlType::Array, extra),
    })
}

impl Batch {
    pub(super) fn put_extras(&mut self, op: Op) -> Result<()> {
        let record = &self.record;
        for &(index, extra) in &self.extras {
            let integer = |value: u64| Cell::Number(Number::Integer(value as i64));
            let mut names = String::new();
            let cell = match extra {
                Extra::Metadata(Metadata::LoadId) => Cell::Text(&self.load.0),
                Extra::Metadata(Metadata::LoadedAt) => {
                    Cell::Instant { ticks: self.load.1, digits: 3, utc: true }
                }
                Extra::Metadata(Metadata::File) => Cell::Text(&record.origin.start.source),
                Extra::Metadata(Metadata::Line) => integer(record.origin.line(record.index())),
                Extra::Deleted => Cell::Bool(op == Op::Delete),
                Extra::Op => Cell::Text(op.name()),
                Extra::Order => integer(record.order / 2),
                Extra::Position if !self.position.is_empty() => Cell::Text(&self.position),
                Extra::Unchanged if !self.unchanged.is_empty() => {
                    for field in &self.unchanged {
                        names.push(if names.is_empty() { '[' } else { ',' });
                        write_string(&mut names, &self.fields.fields[*field as usize].name);
                    }
                    names.push(']');
                    Cell::Json(&names)
                }
                Extra::Position | Extra::Unchanged => Cell::Null,
            };
            let column = &mut self.fields.columns[index as usize];
            if column.seen_in.0 == record.stamp {
                let name = column.summary.name.as_str();
                return Err(Error::bad_record(format!(
                    "the record has a field for {name}, which snowsink fills"
                )));
            }
            column.seen_in = (record.stamp, Self::START);
            column.summary.given += 1;
            column.put(record, &self.dialect, cell)?;
        }
        Ok(())
    }
}
