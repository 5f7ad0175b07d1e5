//! The part of a change event that surrounds its rows.

use std::borrow::Cow;
use std::rc::Rc;

use super::schema::{RowSchema, Schemas};
use crate::base::{Error, Result};
use crate::columns::{Cell, Op};
use crate::scan::json::{Keys, Meaning, Scanner};
use crate::scan::wide::plain_string;

pub struct Event<'t> {
    pub op: Op,
    /// Where the old and the new row start.
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub source: Source<'t>,
    pub schema: Option<Rc<RowSchema>>,
}

#[derive(Default)]
pub struct Source<'t> {
    pub table: Option<Cow<'t, str>>,
    database: Option<Cow<'t, str>>,
    schema: Option<Cow<'t, str>>,
    log_file: Option<Cow<'t, str>>,
    log_offset: Option<Cow<'t, str>>,
    /// The offset is PostgreSQL's, which a delete shares with no other change.
    has_lsn: bool,
}

#[derive(Default)]
struct Members<'t> {
    op: Option<Cow<'t, str>>,
    before: Option<usize>,
    after: Option<usize>,
    source: Source<'t>,
    schema: Option<Rc<RowSchema>>,
    /// It is a tombstone, or one of Debezium's own messages.
    has_no_row: bool,
    count: usize,
    has_time: bool,
}

/// The keys of the last event.
#[derive(Default)]
pub struct LastKeys {
    /// Those of the whole record, and then of its payload.
    event: [Keys<EventKey>; 2],
    source: Keys<SourceKey>,
}

#[derive(Clone, Copy)]
enum EventKey {
    Schema,
    Payload,
    Source,
    Op,
    Before,
    After,
    /// Only Debezium's own messages have it.
    Notice,
    Time,
    FinerTime,
    Other,
}

impl Meaning for EventKey {
    fn of(key: &str) -> Self {
        match key {
            "schema" => Self::Schema,
            "payload" => Self::Payload,
            "source" => Self::Source,
            "op" => Self::Op,
            "before" => Self::Before,
            "after" => Self::After,
            "ddl" | "tableChanges" | "event_count" => Self::Notice,
            "ts_ms" => Self::Time,
            "ts_us" | "ts_ns" => Self::FinerTime,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SourceKey {
    Table,
    Database,
    Schema,
    LogFile,
    Lsn,
    OtherOffset,
    Other,
}

impl Meaning for SourceKey {
    fn of(key: &str) -> Self {
        match key {
            "table" | "collection" => Self::Table,
            "db" => Self::Database,
            "schema" => Self::Schema,
            "file" => Self::LogFile,
            "lsn" => Self::Lsn,
            "pos" | "change_lsn" | "scn" => Self::OtherOffset,
            _ => Self::Other,
        }
    }
}

impl<'t> Event<'t> {
    /// `None` for a tombstone, a heartbeat, or a message about a transaction or a schema.
    pub fn read(
        scanner: &mut Scanner<'t>,
        schemas: &mut Schemas,
        keys: &mut LastKeys,
    ) -> Result<Option<Self>> {
        let mut members = Members::default();
        members.read(scanner, schemas, keys, true)?;
        scanner.finish()?;
        let Members { op, before, after, source, schema, .. } = members;
        match op.as_deref() {
            Some("m") => Ok(None),
            Some(op) => Ok(Some(Self { op: Op::parse(op)?, before, after, source, schema })),
            None if members.has_no_row || (members.has_time && members.count == 1) => Ok(None),
            None => Err(Error::bad_record("the record has no `op`, so it is not a Debezium event")),
        }
    }
}

impl<'t> Members<'t> {
    fn read(
        &mut self,
        scanner: &mut Scanner<'t>,
        schemas: &mut Schemas,
        keys: &mut LastKeys,
        outermost: bool,
    ) -> Result<()> {
        use EventKey as Key;
        for count in 0.. {
            let Some(key) = keys.event[usize::from(!outermost)].next(scanner, count)? else {
                break;
            };
            let is_object = scanner.peek() == b'{';
            let row = is_object.then_some(scanner.at());
            match key {
                Key::Schema if outermost && is_object => self.schema = schemas.read(scanner)?,
                Key::Payload if outermost && is_object => {
                    self.read(scanner, schemas, keys, false)?
                }
                Key::Source if is_object => self.source.read(scanner, &mut keys.source)?,
                Key::Op => self.op = scalar(scanner)?,
                _ => {
                    let value = scanner.skim()?;
                    match key {
                        Key::Before => self.before = row,
                        Key::After => self.after = row,
                        Key::Payload => self.has_no_row = value == "null",
                        Key::Notice => self.has_no_row = true,
                        Key::Time => self.has_time = true,
                        _ => {}
                    }
                }
            }
            self.count += usize::from(!matches!(key, Key::Schema | Key::Payload | Key::FinerTime));
        }
        Ok(())
    }
}

impl<'t> Source<'t> {
    fn read(&mut self, scanner: &mut Scanner<'t>, keys: &mut Keys<SourceKey>) -> Result<()> {
        *self = Self::default();
        for count in 0.. {
            let Some(key) = keys.next(scanner, count)? else { break };
            let slot = match key {
                SourceKey::Table => &mut self.table,
                SourceKey::Database => &mut self.database,
                SourceKey::Schema => &mut self.schema,
                SourceKey::LogFile => &mut self.log_file,
                SourceKey::Lsn | SourceKey::OtherOffset => &mut self.log_offset,
                SourceKey::Other => {
                    scanner.skim()?;
                    continue;
                }
            };
            *slot = scalar(scanner)?;
            self.has_lsn |= key == SourceKey::Lsn && self.log_offset.is_some();
        }
        Ok(())
    }

    /// The source table's full name, in pieces.
    pub fn origin(&self) -> [&str; 3] {
        [&self.database, &self.schema, &self.table].map(|name| name.as_deref().unwrap_or(""))
    }

    /// Whether this event and the delete from `deleted` come of one change to one row.
    pub fn is_same_change(&self, deleted: &Self) -> bool {
        self.has_lsn && self.log_offset == deleted.log_offset && self.origin() == deleted.origin()
    }

    pub fn position(&self) -> Option<String> {
        let file = self.log_file.as_deref().map_or_default(|file| format!("{file}:"));
        Some(file + self.log_offset.as_deref()?)
    }
}

/// A value as text; `None` for null.
#[inline(always)]
fn scalar<'t>(scanner: &mut Scanner<'t>) -> Result<Option<Cow<'t, str>>> {
    if let Some(text) = plain_string(scanner.text(), scanner.at()) {
        scanner.seek(scanner.at() + text.len() + 2);
        return Ok(Some(text.into()));
    }
    let spelled = scanner.skim()?;
    if spelled.starts_with('"') {
        return unescaped(spelled);
    }
    Ok((spelled != "null").then_some(spelled.into()))
}

#[cold]
fn unescaped(string: &str) -> Result<Option<Cow<'static, str>>> {
    Ok(Cell::from_json(string, &mut String::new())?.text().map(|text| text.to_owned().into()))
}
