//! Adds many rows a column at a time, which is quicker for columnar input.

use std::ops::Range;

use super::{Batch, Slot};
use crate::base::{Result, SqlType};
use crate::columns::column::Column;
use crate::columns::{Cell, Dialect, FieldId, LaneKind, Record};

/// Takes one column's cells, row after row.
pub struct Filler<'b> {
    column: &'b mut Column,
    record: Record,
    dialect: &'b Dialect,
}

impl Filler<'_> {
    #[inline(always)]
    pub fn put(&mut self, cell: Cell<'_>) -> Result<()> {
        self.column.put(&self.record, self.dialect, cell)?;
        self.advance(1);
        Ok(())
    }

    /// Puts the cells of so many rows. It may ask for one twice.
    #[inline(always)]
    pub fn put_all<'c>(&mut self, rows: usize, cell: impl Fn(usize) -> Cell<'c>) -> Result<()> {
        let mut at = 0;
        loop {
            let run = put_usual(self.column, &self.record, self.dialect, at..rows, &cell);
            self.advance(run);
            at += run;
            if at == rows {
                return Ok(());
            }
            self.column.put_any(&self.record, self.dialect, cell(at))?;
            self.advance(1);
            at += 1;
        }
    }

    #[inline(always)]
    fn advance(&mut self, rows: usize) {
        self.record.row += rows as u32;
        self.record.order += 2 * rows as u64;
    }
}

/// Puts cells for as long as they are usual, and counts them.
#[inline(never)]
fn put_usual<'c>(
    column: &mut Column,
    first: &Record,
    dialect: &Dialect,
    rows: Range<usize>,
    cell: &impl Fn(usize) -> Cell<'c>,
) -> usize {
    let mut record = first.clone();
    for at in rows {
        if !column.put_usual(&record, dialect, cell(at)) {
            break;
        }
        record.row += 1;
    }
    (record.row - first.row) as usize
}

impl Batch {
    /// Whether rows can be given a column at a time, with [`Batch::fill`].
    pub fn takes_columns(&self) -> bool {
        !self.needs_operation && self.extras.is_empty()
    }

    /// Gives the open rows those of the page's constants that they lack.
    pub(super) fn fill_constants(&mut self, rows: u32) -> Result<()> {
        let (origin, stamp) = (self.record.origin.clone(), self.record.stamp);
        for (name, text) in &origin.constants {
            let field = self.field(name)?;
            if self.column(field).is_some_and(|column| column.seen_in.0 != stamp) {
                // A table that began with `month=10` must take `month=01`.
                let is_number = matches!(self.target(field), Some(SqlType::Number { .. }));
                let cell = match text.as_deref() {
                    Some(text) if is_number && text.len() == 2 => {
                        Cell::Untyped(text.trim_prefix('0'))
                    }
                    text => text.map_or(Cell::Null, Cell::Untyped),
                };
                self.declare(field, None)?;
                self.fill(field, |filler| (0..rows).try_for_each(|_| filler.put(cell)))?;
            }
        }
        Ok(())
    }

    /// Gives the field of several rows at once, from the one that was begun on.
    #[inline(always)]
    pub fn fill(
        &mut self,
        field: FieldId,
        fill: impl FnOnce(&mut Filler<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(Slot { column, record, dialect, .. }) = self.slot(field) else {
            return self.put_other(field, Cell::Null);
        };
        let Record { stamp, row, .. } = *record;
        let nulls = column.lane(LaneKind::Null).count();
        let mut filler = Filler { column, record: record.clone(), dialect };
        fill(&mut filler)?;
        let Filler { column, record, .. } = filler;
        column.give(&record, field, record.row - row);
        // The rows are checked as one, so they have a value only if all of them do.
        column.valued_in = if column.lane(LaneKind::Null).count() == nulls { stamp } else { 0 };
        Ok(())
    }
}
