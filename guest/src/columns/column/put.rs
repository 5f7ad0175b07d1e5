//! Takes a cell as it is where the column can, and converts it where not.

use super::keep::is_plain;
use super::{Care, Column, Contract, Full, Quick};
use crate::base::Result;
use crate::columns::convert::{Conversion, Scratch};
use crate::columns::fit::Why;
use crate::columns::{Cell, Dialect, Item, LaneKind, Record, Trait};
use crate::config::DecimalSeparator;
use crate::scan::iso::Iso;
use crate::scan::number::{Decimal, Number};
use crate::scan::time::second_digits;

impl Column {
    #[inline(always)]
    pub fn put(&mut self, record: &Record, dialect: &Dialect, cell: Cell<'_>) -> Result<()> {
        if self.put_usual(record, dialect, cell) {
            Ok(())
        } else {
            self.put_any(record, dialect, cell)
        }
    }

    /// Returns whether it has put the cell.
    #[inline(always)]
    pub fn put_usual(&mut self, record: &Record, dialect: &Dialect, cell: Cell<'_>) -> bool {
        self.put_with::<Quick>(record, dialect, cell).is_ok()
    }

    #[inline(never)]
    pub fn put_any(&mut self, record: &Record, dialect: &Dialect, cell: Cell<'_>) -> Result<()> {
        self.put_with::<Full>(record, dialect, cell)
    }

    #[inline(always)]
    fn put_with<C: Care>(
        &mut self,
        record: &Record,
        dialect: &Dialect,
        cell: Cell<'_>,
    ) -> Result<(), C::Stop> {
        if !matches!(cell, Cell::Null) {
            self.valued_in = record.stamp;
        }
        match cell {
            Cell::Null => self.push::<C>(record, LaneKind::Null, Item::Mark),
            Cell::Text(text) | Cell::Untyped(text) if self.passed.has_text(text) => {
                self.push::<C>(record, LaneKind::Text, Item::Text(text.as_bytes()))
            }
            Cell::Text(text) if self.direct.text => self.keep_text::<C>(record, text, true),
            Cell::Text(text)
                if self.direct.moment
                    && let Some(iso) = Iso::parse(text) =>
            {
                if iso.is_usual {
                    self.keep_moment::<C>(record, iso, text)
                } else {
                    C::rarely(|| self.keep_text::<Full>(record, text, true))
                }
            }
            Cell::Number(number) if self.direct.number => {
                self.keep_number::<C>(record, number, None)
            }
            Cell::Bool(value) if self.direct.bool => self.keep_bool::<C>(record, value),
            Cell::Json(json) if self.direct.json => self.keep_json::<C>(record, json),
            Cell::Float(value) if self.direct.float => self.keep_float::<C>(record, value),
            Cell::Instant { ticks, digits, utc } if self.direct.moment => {
                self.keep_instant::<C>(record, ticks, digits, utc)
            }
            Cell::Untyped(text) => self.put_untyped::<C>(record, dialect, text),
            _ => C::rarely(|| self.put_converted(record, dialect, cell)),
        }
    }

    /// Recognises the commonest CSV fields at once, and leaves the others to the conversion.
    #[inline(always)]
    fn put_untyped<C: Care>(
        &mut self,
        record: &Record,
        dialect: &Dialect,
        text: &str,
    ) -> Result<(), C::Stop> {
        if self.is_text {
            return self.keep_text::<C>(record, text, true);
        }
        let points = dialect.decimal_separator != Some(DecimalSeparator::Comma);
        match Number::parse_short(text).filter(|_| self.direct.number) {
            Some(number @ Number::Integer(_)) => self.keep_number::<C>(record, number, None),
            Some(number @ Number::Decimal(decimal)) if points => {
                self.note_grouping::<C>(record, dialect, decimal)?;
                self.keep_number::<C>(
                    record,
                    number,
                    (!self.fixed && text.ends_with('0')).then_some(text),
                )
            }
            _ if self.direct.bool && matches!(text, "true" | "false") => {
                self.keep_bool::<C>(record, text.len() == 4)
            }
            _ if self.direct.moment
                && let Some(iso @ Iso { is_usual: true, .. }) = Iso::parse(text) =>
            {
                self.keep_moment::<C>(record, iso, text)
            }
            _ => C::rarely(|| match Number::parse(text) {
                Some(Number::Numeral(_)) if self.direct.number && points && is_plain(text) => {
                    self.keep_numeral(record, text)
                }
                _ => self.put_converted(record, dialect, Cell::Untyped(text)),
            }),
        }
    }

    #[inline(always)]
    fn note_grouping<C: Care>(
        &mut self,
        record: &Record,
        dialect: &Dialect,
        decimal: Decimal,
    ) -> Result<(), C::Stop> {
        let like_thousands =
            decimal.scale == 3 && (1_000..1_000_000).contains(&decimal.mantissa.abs());
        let cell = Cell::Number(Number::Decimal(decimal));
        let is_in_doubt = like_thousands && dialect.decimal_separator.is_none();
        let of = if is_in_doubt { Trait::MaybeGrouped } else { Trait::DecimalPoint };
        self.note::<C>(record, of, 1 + u32::from(dialect.delimiter == Some(';')), cell)
    }

    #[inline(never)]
    fn put_converted(&mut self, record: &Record, dialect: &Dialect, cell: Cell<'_>) -> Result<()> {
        let (mut scratch, mut spare) = (Scratch::default(), Scratch::default());
        let Contract { target, encoding, may_widen, .. } = &self.contract;
        let conversion =
            Conversion { target: target.as_ref(), encoding: encoding.as_ref(), dialect };
        let converted = match conversion.apply(cell, &mut scratch) {
            Ok(converted) => converted,
            Err(why) if !may_widen => return Err(self.refuse(cell, &why)),
            Err(why) => Conversion { target: None, ..conversion }
                .apply(cell, &mut spare)
                .map_err(|_| self.refuse(cell, &why))?,
        };
        let respelled = |text: &&str| {
            converted.text() != Some(text) && !matches!(converted, Cell::Json(_) | Cell::Float(_))
        };
        let spelling = cell.text().filter(respelled).filter(|_| !self.fixed && encoding.is_none());
        if let Some(spelling) = spelling {
            self.lane(LaneKind::Spelling).push(record.row, Item::Text(spelling.as_bytes()));
        }
        match converted {
            Cell::Null | Cell::Untyped(_) => unreachable!("a conversion gives a typed value"),
            Cell::Bool(value) => self.keep_bool::<Full>(record, value)?,
            Cell::Number(number) => self.keep_number::<Full>(record, number, None)?,
            Cell::Float(value) => self.keep_float::<Full>(record, value)?,
            Cell::Text(text) => self.keep_text::<Full>(record, text, spelling.is_none())?,
            Cell::Doubtful(kind, text) => {
                self.keep_string::<Full>(record, kind, LaneKind::Text, text)?
            }
            Cell::Json(json) => self.keep_json::<Full>(record, json)?,
            Cell::Instant { ticks, digits, utc } => {
                self.keep_instant::<Full>(record, ticks, digits, utc)?
            }
            Cell::InexactJson(_) => {
                return Err(self.refuse(
                    cell,
                    &Why::new("holds a number that a VARIANT would round", Why::AS_TEXT),
                ));
            }
            Cell::Time(time) => {
                let digits = second_digits(time.subsec_nanosecond() as u64);
                self.note::<Full>(record, Trait::SecondDigits, digits, converted)?;
                self.keep_string::<Full>(record, Trait::Time, LaneKind::Text, &time.to_string())?;
            }
            Cell::Binary(bytes) => {
                for (of, level) in
                    [(Trait::Binary, 1), (Trait::Opaque, 1), (Trait::Length, bytes.len())]
                {
                    self.note::<Full>(record, of, level as u32, converted)?;
                }
                self.lane(LaneKind::Hex)
                    .push(record.row, Item::Text(hex::encode(bytes).as_bytes()));
            }
        }
        if let (Cell::Untyped(text), None) = (cell, dialect.decimal_separator) {
            self.note::<Full>(record, Trait::DecimalComma, scratch.decimal_comma.into(), cell)?;
            if let Some(Number::Decimal(decimal)) = Number::parse(text.trim()) {
                self.note_grouping::<Full>(record, dialect, decimal)?;
            }
        }
        Ok(())
    }
}
