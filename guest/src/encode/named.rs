//! Rows as JSON Lines keyed by column, for Snowpipe Streaming. There no SQL picks a value's lane and
//! casts it, so each is written in the form that Snowflake converts exactly to the column's type.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::json::begin_member;
use crate::base::{Error, Result, SqlType, Zone};
use crate::columns::table::{Fallback, TableColumn};
use crate::columns::{Cell, ColumnSummary, Item, LaneKind, Rows};
use crate::scan::json::write_string;
use crate::scan::number::Number;
use crate::scan::time::Moment;
use crate::scan::wide::{as_str, push_str};

/// Calls `take` with each row's line. `columns` are the table's, each with what feeds it.
pub fn lines(
    columns: &[(&TableColumn, &[ColumnSummary])],
    rows: &Rows<'_>,
    mut take: impl FnMut(&str),
) -> Result<()> {
    let by_field: foldhash::HashMap<_, _> =
        rows.lanes.iter().map(|(field, lane)| (field.as_str(), lane)).collect();
    let mut readers = Vec::new();
    for (column, feeds) in columns {
        let kinds = LaneKind::ALL.into_iter().filter(|kind| is_wanted(column, *kind));
        let fields =
            kinds.flat_map(|kind| feeds.iter().map(move |feed| kind.field(feed.name.as_str())));
        let lanes = fields.filter_map(|field| by_field.get(field.as_str()));
        let lanes: Vec<_> = lanes.map(|lane| lane.cursor()).collect();
        let mut key = String::new();
        write_string(&mut key, column.name.as_str());
        let is_needed = reads_clock(column);
        readers.extend(
            (is_needed || !lanes.is_empty()).then(|| (column, key + ":", lanes, is_needed)),
        );
    }

    let mut line = String::new();
    for row in 0..rows.count {
        line.clear();
        line.push('{');
        for (column, key, lanes, is_needed) in &mut readers {
            // The first lane that has the row wins, but all of them must move past it.
            let given = lanes.iter_mut().map(|lane| Some((lane.kind, lane.at(row)?)));
            if let Some((kind, item)) = given.fold(None, Option::or) {
                begin_member(&mut line, key);
                write_value(&mut line, &column.ty, kind, item).map_err(|fault| {
                    Error::bad_record(format!("a value of column {} {fault}", column.name))
                })?;
            } else if *is_needed {
                let error = Error::config(format!(
                    "a record lacks column {}, whose DEFAULT reads a clock that stands still in streaming",
                    column.name
                ));
                return Err(error.advise("give it in each record, or use another `method`"));
            }
        }
        line.push_str("}\n");
        take(&line);
    }
    Ok(())
}

/// A pipe works out such a DEFAULT once, when it is compiled.
/// <https://docs.snowflake.com/en/user-guide/snowpipe-streaming/snowpipe-streaming-high-performance-limitations>
fn reads_clock(column: &TableColumn) -> bool {
    const CLOCKS: [&str; 6] =
        ["CURRENT_DATE", "CURRENT_TIME", "GETDATE", "LOCALTIME", "SYSDATE", "SYSTIMESTAMP"];
    let Fallback::Default(sql) = &column.fallback else { return false };
    let mut outside_literals = sql.split('\'').step_by(2).map(str::to_uppercase);
    outside_literals.any(|sql| CLOCKS.iter().any(|clock| sql.contains(clock)))
}

fn is_wanted(column: &TableColumn, kind: LaneKind) -> bool {
    match kind {
        LaneKind::Unchanged => false,
        // Elsewhere it is left out, since a VARIANT would keep a JSON null apart from NULL.
        LaneKind::Null => column.fallback != Fallback::Null,
        LaneKind::Spelling => matches!(column.ty, SqlType::Text(_) | SqlType::Variant),
        _ => true,
    }
}

/// Fractions travel as strings where the type allows, so that no JSON parser can round them.
#[inline(always)]
fn write_value(
    out: &mut String,
    ty: &SqlType,
    kind: LaneKind,
    item: Item<'_>,
) -> Result<(), &'static str> {
    use {LaneKind as L, SqlType as S};
    let cell = match (item, kind) {
        (_, L::Null) => Cell::Null,
        (Item::Text(bytes), _) => {
            let text = as_str(bytes).ok_or("is not UTF-8")?;
            match (ty, kind) {
                (S::Variant, L::Json | L::Numeral)
                | (S::Object | S::Array | S::Vector { .. } | S::Structured(_), _) => {
                    // A line break in checked JSON is white space.
                    match memchr::memchr2(b'\n', b'\r', bytes) {
                        None => push_str(out, text),
                        Some(_) => out.extend(text.split(['\n', '\r'])),
                    }
                }
                (S::Binary(_), _) => write_string(
                    out,
                    &BASE64_STANDARD.encode(hex::decode(text).or(Err("is not hex"))?),
                ),
                _ => write_string(out, text),
            }
            return Ok(());
        }
        (Item::Integer(ticks), L::Microseconds | L::Nanoseconds) => {
            let nanoseconds = i128::from(ticks) * if kind == L::Microseconds { 1000 } else { 1 };
            let moment =
                Moment::from_epoch(nanoseconds, !matches!(ty, S::Timestamp(Zone::None, _)))?;
            let _ = write!(out, "\"{moment}\"");
            return Ok(());
        }
        (Item::Float(value), _) if *ty == S::Variant && !value.is_finite() => {
            return Err("is NaN or infinite, which streaming cannot put in a VARIANT");
        }
        (Item::Mark, _) => Cell::Bool(true),
        (Item::Bool(value), _) => Cell::Bool(value),
        (Item::Integer(value), _) => Cell::Number(Number::Integer(value)),
        (Item::Decimal(decimal), _) => Cell::Number(Number::Decimal(decimal.trimmed())),
        (Item::Float(value), _) => Cell::Float(value),
    };
    let is_bare = matches!(
        (ty, cell),
        (_, Cell::Null)
            | (S::Variant | S::Boolean, _)
            | (S::Number { .. }, Cell::Number(Number::Integer(_)))
    );
    let quote = if is_bare { "" } else { "\"" };
    push_str(out, quote);
    cell.spell(out);
    push_str(out, quote);
    Ok(())
}
