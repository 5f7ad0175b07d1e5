//! JSON Lines.

use super::Pass;
use crate::base::{Error, Result};
use crate::columns::{Batch, Cell, FieldId, Slot};
use crate::scan::json::{Lead, Scanner, scalar};
use crate::scan::wide::slice;

pub fn decode(text: &str, pass: &mut Pass<'_>, batch: &mut Batch) -> Result<()> {
    pass.begin_page(batch, false, None);
    each_line(text, pass, |scanner, pass, index| {
        if pass.begin(batch, index)? {
            if scanner.peek() != b'{' {
                return Err(not_an_object(scanner));
            }
            put_object(scanner, batch, |_, _| true, put_member)?;
            scanner.finish()?;
        }
        batch.end().map(|()| true)
    })
}

/// Puts the members of the object that comes next. `put_other` is called at each value that is
/// rare, or that is not to be taken `as_it_is`.
#[inline(always)]
pub fn put_object<'t>(
    scanner: &mut Scanner<'t>,
    batch: &mut Batch,
    as_it_is: impl Fn(&Slot<'_>, Cell<'_>) -> bool + Copy,
    mut put_other: impl FnMut(&mut Scanner<'t>, &mut Batch, FieldId) -> Result<()>,
) -> Result<()> {
    let mut field = Batch::START;
    while let Some(next) = next_member(scanner, batch, field)? {
        let stop = if batch.is_skipped(next) {
            usual_run(scanner, batch, next, pass_over)
        } else {
            usual_run(
                scanner,
                batch,
                next,
                #[inline(always)]
                |text, at, batch, field| put_usual(text, at, batch.slot(field)?, as_it_is),
            )
        };
        field = stop.field;
        if !stop.is_read {
            put_other(scanner, batch, field)?;
        }
    }
    Ok(())
}

/// The field at which a run of members ended: after its value if that is read, else before it.
struct Stop {
    field: FieldId,
    is_read: bool,
}

/// Reads the next value and those after it, for as long as they come in their usual order and
/// `read` gives their ends.
#[inline(never)]
fn usual_run(
    scanner: &mut Scanner<'_>,
    batch: &mut Batch,
    mut field: FieldId,
    read: impl Fn(&str, usize, &mut Batch, FieldId) -> Option<usize>,
) -> Stop {
    let (text, mut at) = (scanner.text(), scanner.at());
    while let Some(end) = read(text, at, batch, field) {
        let (lead, next) = batch.successor(field);
        let Some(start) = lead.end(text, end) else {
            scanner.seek(end);
            return Stop { field, is_read: true };
        };
        (field, at) = (*next, start);
    }
    scanner.seek(at);
    Stop { field, is_read: false }
}

#[inline(always)]
fn put_usual(
    text: &str,
    at: usize,
    mut slot: Slot<'_>,
    as_it_is: impl Fn(&Slot<'_>, Cell<'_>) -> bool,
) -> Option<usize> {
    if text.as_bytes().get(at) == Some(&b'{') {
        let end = slot.objects().end(text, at)?.get();
        let cell = Cell::Json(slice(text, at, end));
        return (as_it_is(&slot, cell) && slot.put_usual(cell)).then_some(end);
    }
    scalar(
        text,
        at,
        #[inline(always)]
        |token| as_it_is(&slot, token.into()) && slot.put_usual(token.into()),
    )
}

#[inline(always)]
fn pass_over(text: &str, at: usize, batch: &mut Batch, field: FieldId) -> Option<usize> {
    scalar(text, at, |_| batch.pass_over(field))
}

#[inline(never)]
fn put_member(scanner: &mut Scanner<'_>, batch: &mut Batch, field: FieldId) -> Result<()> {
    batch.put(field, scanner.value()?.into())
}

/// Calls `read` at the start of each record. It returns whether the record held anything to load.
#[inline(always)]
pub fn each_line<'t>(
    text: &'t str,
    pass: &mut Pass<'_>,
    mut read: impl FnMut(&mut Scanner<'t>, &Pass<'_>, u32) -> Result<bool>,
) -> Result<()> {
    let (mut scanner, mut index) = (Scanner::new(text), 0);
    while scanner.at() < text.len() {
        if scanner.peek() != b'\n' && pass.admits(index)? {
            let result = read(&mut scanner, pass, index);
            pass.count(index, result)?;
        }
        scanner.next_line();
        index += 1;
    }
    Ok(())
}

/// Calls `read` at each value of the object that comes next.
#[inline(always)]
pub fn each_member<'t>(
    scanner: &mut Scanner<'t>,
    batch: &mut Batch,
    mut read: impl FnMut(&mut Scanner<'t>, &mut Batch, FieldId) -> Result<()>,
) -> Result<()> {
    let mut field = Batch::START;
    while let Some(next) = next_member(scanner, batch, field)? {
        field = next;
        read(scanner, batch, field)?;
    }
    Ok(())
}

/// Moves to the value that follows that of `field`, or else past the end of the object.
#[inline(always)]
fn next_member(
    scanner: &mut Scanner<'_>,
    batch: &mut Batch,
    field: FieldId,
) -> Result<Option<FieldId>> {
    let (lead, likely) = batch.successor(field);
    if scanner.eat_lead(lead) {
        Ok(Some(*likely))
    } else if field != Batch::START && scanner.eat(b'}') {
        Ok(None)
    } else {
        learn_successor(scanner, batch, field)
    }
}

#[inline(never)]
fn learn_successor(
    scanner: &mut Scanner<'_>,
    batch: &mut Batch,
    field: FieldId,
) -> Result<Option<FieldId>> {
    let start = scanner.at();
    let Some(name) = scanner.key(field == Batch::START)? else { return Ok(None) };
    let next = batch.field(&name)?;
    *batch.successor(field) = (Lead::new(scanner.text(), start..scanner.at()), next);
    Ok(Some(next))
}

#[cold]
pub fn not_an_object(scanner: &mut Scanner<'_>) -> Error {
    match scanner.value() {
        Ok(value) => {
            Error::bad_record(format!("the record is not an object: {}", Cell::from(value).shown()))
        }
        Err(error) => error,
    }
}
