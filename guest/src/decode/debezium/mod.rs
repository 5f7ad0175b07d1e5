//! Debezium's change events, with or without their schema block.

mod envelope;
mod schema;

use super::json::{each_line, each_member, not_an_object, put_object};
use super::{Pass, Tables};
use crate::base::{Error, Result, SqlType};
use crate::columns::{Batch, Cell, FieldId, Op, Slot, Trait, decode_base64};
use crate::config::Mode;
use crate::scan::json::Scanner;
use crate::scan::wide::same;
use envelope::{Event, LastKeys, Source};
pub use schema::Schemas;
use schema::{Coding, Declared, RowSchema};

pub fn decode(
    text: &str,
    pass: &mut Pass<'_>,
    tables: &mut dyn Tables,
    schemas: &mut Schemas,
) -> Result<()> {
    let (mut values, mut last_delete) = (Values::default(), None::<Delete<'_>>);
    let mut keys = LastKeys::default();
    each_line(text, pass, |scanner, pass, index| {
        if scanner.rest().starts_with("null") {
            scanner.value()?;
            return scanner.finish().map(|()| false);
        } else if scanner.peek() != b'{' {
            return Err(not_an_object(scanner));
        }
        let Some(event) = Event::read(scanner, schemas, &mut keys)? else { return Ok(false) };
        let follows_source = tables.follows_source();
        let batch = tables.batch(event.source.table.as_deref())?;
        if follows_source {
            batch.note_origin(&event.source.origin());
        }
        pass.begin_page(batch, false, None);
        pass.begin(batch, index)?;
        let position = (batch.mode() == Mode::CdcAppend).then(|| event.source.position()).flatten();
        batch.set_change(event.op, position.as_deref())?;
        let former = last_delete.take().filter(|delete| delete.is_continued_by(&event, index));
        let former_key = former.map(|delete| delete.order);
        values.apply(scanner, batch, &event, former_key).map_err(|error| {
            // An error with a place stops the load. Set aside, this record would lose what the
            // deleted row alone holds.
            let keeps_values = former_key.is_some() && has_marker(scanner, &event);
            if keeps_values { error.at(pass.place(index)) } else { error }
        })?;
        if event.op == Op::Delete {
            last_delete = Some(Delete { source: event.source, index, order: batch.order() });
        }
        Ok(true)
    })
}

/// Debezium sends a change of key as a delete, a tombstone unless those are off, and an insert.
struct Delete<'t> {
    source: Source<'t>,
    index: u32,
    order: u64,
}

impl Delete<'_> {
    /// An insert from further on is not taken, since only a chance cut would put both in one page.
    fn is_continued_by(&self, event: &Event<'_>, index: u32) -> bool {
        event.op == Op::Insert
            && index - self.index <= 2
            && event.source.is_same_change(&self.source)
    }
}

/// Room for decoded values.
#[derive(Default)]
struct Values {
    text: String,
    bytes: Vec<u8>,
}

impl Values {
    fn apply(
        &mut self,
        scanner: &mut Scanner<'_>,
        batch: &mut Batch,
        event: &Event<'_>,
        former_key: Option<u64>,
    ) -> Result<()> {
        let needed = |image: Option<usize>, name: &str| {
            image.ok_or_else(|| Error::bad_record(format!("the event has no `{name}` row")))
        };
        let (keyed, schema) = (batch.mode() == Mode::Cdc, event.schema.as_deref());
        match event.op {
            Op::Truncate => {}
            Op::Delete => {
                self.put_row(scanner, batch, needed(event.before, "before")?, schema, keyed)?
            }
            Op::Insert | Op::Update => {
                let after = needed(event.after, "after")?;
                let before = event.before.filter(|_| keyed && event.op == Op::Update);
                if let Some(before) = before
                    && key_changed(scanner, batch, before, after)?
                {
                    self.put_row(scanner, batch, before, schema, true)?;
                    batch.change_key()?;
                }
                self.put_row(scanner, batch, after, schema, false)?;
                if let Some(order) = former_key {
                    batch.continue_from(order);
                } else if keyed && event.op == Op::Insert && batch.has_unchanged() {
                    let error = Error::bad_record(
                        "a new row has a value that Debezium could not read, and the delete of its former key is not just before it",
                    );
                    return Err(error.advise("keep the table's events in one partition, or set REPLICA IDENTITY FULL on the source"));
                }
            }
        }
        batch.end()
    }

    /// Reads the row that starts at `at`. A deleted row's other columns may be dummies, so
    /// `keys_only` leaves them out.
    fn put_row(
        &mut self,
        scanner: &mut Scanner<'_>,
        batch: &mut Batch,
        at: usize,
        schema: Option<&RowSchema>,
        keys_only: bool,
    ) -> Result<()> {
        scanner.seek(at);
        if schema.is_none() && !keys_only {
            return put_object(
                scanner,
                batch,
                #[allow(clippy::redundant_closure, reason = "a bare function is not inlined")]
                #[inline(always)]
                |slot, cell| is_undisguised(slot, cell),
                |scanner, batch, field| self.put_value(scanner, batch, field, None, false),
            );
        }
        let mut nth = 0;
        each_member(scanner, batch, |scanner, batch, field| {
            let declared = schema.and_then(|schema| schema.field(nth, batch.name(field)));
            nth += 1;
            self.put_value(scanner, batch, field, declared, keys_only)
        })
    }

    #[inline(always)]
    fn put_value(
        &mut self,
        scanner: &mut Scanner<'_>,
        batch: &mut Batch,
        field: FieldId,
        declared: Option<&Declared>,
        keys_only: bool,
    ) -> Result<()> {
        let cell = Cell::from(scanner.value()?);
        if let Some(ty) = declared.and_then(|declared| declared.ty.as_ref()) {
            batch.declare(field, Some(ty))?;
        }
        if keys_only && batch.key_index(field).is_none_or(|index| index >= batch.key_count()) {
            return Ok(());
        } else if is_unavailable(cell) {
            batch.leave_unchanged(field);
            return Ok(());
        }
        let decoded = match declared {
            // Only a text or a nested value can be in disguise.
            None if !matches!(cell, Cell::Text(_) | Cell::Json(_)) => Ok(cell),
            _ if batch.has_encoding(field) || batch.is_skipped(field) => Ok(cell),
            Some(declared) => declared.coding.decode(cell, &mut self.text, &mut self.bytes),
            None => self.undeclared(cell, batch, field),
        };
        let decoded =
            decoded.map_err(|error| error.during(format!("field {:?}", batch.name(field))))?;
        batch.put(field, decoded)
    }

    /// With no schema, only the column's type or the value's own shape says that it is encoded.
    #[inline(always)]
    fn undeclared<'a>(
        &'a mut self,
        cell: Cell<'a>,
        batch: &mut Batch,
        field: FieldId,
    ) -> Result<Cell<'a>> {
        let is_text = batch.is_text(field);
        match (cell, batch.target(field)) {
            (Cell::Json(json), _) if Coding::looks_variable_scale(json) => {
                Coding::VariableScale.decode(cell, &mut self.text, &mut self.bytes)
            }
            (Cell::Text(_), Some(SqlType::Binary(_))) => {
                Coding::Bytes.decode(cell, &mut self.text, &mut self.bytes)
            }
            (Cell::Text(text), None)
                if !is_text
                    && could_be_base64(text)
                    && decode_base64(text, &mut self.bytes).is_ok() =>
            {
                Ok(Cell::Doubtful(
                    if is_wordlike(text) { Trait::MaybeEncoded } else { Trait::Encoded },
                    text,
                ))
            }
            _ => Ok(cell),
        }
    }
}

/// Whether a value with no schema is surely what it seems. Text for a binary column passes, since
/// `put_usual` refuses it.
#[inline(always)]
fn is_undisguised(slot: &Slot<'_>, cell: Cell<'_>) -> bool {
    !is_unavailable(cell)
        && match cell {
            Cell::Text(text) => slot.is_text() || slot.has_target() || !could_be_base64(text),
            Cell::Json(json) => !Coding::looks_variable_scale(json),
            _ => true,
        }
}

/// Spares timestamps, which stay in doubt to the end, an attempt to decode them.
#[inline(always)]
fn could_be_base64(text: &str) -> bool {
    !text.is_empty() && text.len().is_multiple_of(4) && text.as_bytes().get(4) != Some(&b'-')
}

/// Whether base64 could as well be a word, a code or a digest.
fn is_wordlike(text: &str) -> bool {
    let one_case =
        |text: &str| !text.contains(char::is_lowercase) || !text.contains(char::is_uppercase);
    // Kafka Connect's decimals are short, and ids of this length are not.
    !text.ends_with('=')
        && (text.len() > 16 || (one_case(&text[1..]) && !text.starts_with(['/', '+'])))
}

/// Debezium sends a marker for a large value that an update left alone, in the column's own coding.
const MARKERS: [&str; 7] = [
    "__debezium_unavailable_value",
    "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
    r#"["__debezium_unavailable_value"]"#,
    r#"{"__debezium_unavailable_value":"__debezium_unavailable_value"}"#,
    r#"["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]"#,
    "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]",
];

/// Whether the new row has a marker anywhere, for a row that cannot be read value by value.
#[cold]
fn has_marker(scanner: &mut Scanner<'_>, event: &Event<'_>) -> bool {
    scanner.seek(event.after.unwrap_or_default());
    let holds =
        |row: &str| MARKERS.iter().any(|each| row.contains(each.trim_matches(['[', '"', ']'])));
    scanner.skim().is_ok_and(holds)
}

#[inline(always)]
fn is_unavailable(cell: Cell<'_>) -> bool {
    /// A bit for each length that a marker has, modulo 64.
    const LENGTHS: u64 = {
        let (mut bits, mut nth) = (0, 0);
        while nth < MARKERS.len() {
            (bits, nth) = (bits | 1 << (MARKERS[nth].len() % 64), nth + 1);
        }
        bits
    };
    match cell {
        Cell::Text(text) => {
            LENGTHS >> (text.len() % 64) & 1 == 1
                && MARKERS.iter().any(|marker| same(marker.as_bytes(), text.as_bytes()))
        }
        Cell::Json(json) if (MARKERS[0].len()..160).contains(&json.len()) => MARKERS
            .iter()
            .any(|marker| marker.bytes().eq(json.bytes().filter(|byte| *byte != b' '))),
        _ => false,
    }
}

/// Whether an update's old row has all of the key, with another value.
fn key_changed(
    scanner: &mut Scanner<'_>,
    batch: &mut Batch,
    before: usize,
    after: usize,
) -> Result<bool> {
    let mut key_of = |at: usize| -> Result<Vec<&str>> {
        let mut key = vec!["null"; batch.key_count()];
        scanner.seek(at);
        each_member(scanner, batch, |scanner, batch, field| {
            let value = scanner.skim()?;
            if let Some(slot) = batch.key_index(field).and_then(|index| key.get_mut(index)) {
                *slot = value;
            }
            Ok(())
        })?;
        Ok(key)
    };
    let (new, old) = (key_of(after)?, key_of(before)?);
    Ok(old != new && !old.contains(&"null"))
}
