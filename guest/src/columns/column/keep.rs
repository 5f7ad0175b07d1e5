//! Notes the traits of each kind of value, and puts it in its lane.

use super::{Care, Column, Full, Passed};
use crate::base::{Result, SqlType};
use crate::columns::fit::Why;
use crate::columns::{Cell, Item, LaneKind, Record, Trait};
use crate::scan::digits::{Digits, exact_in_double, survives_double};
use crate::scan::iso::{Clock, Iso};
use crate::scan::number::{Number, POWERS};
use crate::scan::time::{OUT_OF_RANGE, second_digits};

/// The seconds from 1970 to the years 1 and 10000.
const SECONDS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;

impl Column {
    #[inline(always)]
    pub(super) fn keep_bool<C: Care>(
        &mut self,
        record: &Record,
        value: bool,
    ) -> Result<(), C::Stop> {
        self.note::<C>(record, Trait::Bool, 1, Cell::Bool(value))?;
        self.push::<C>(record, LaneKind::Bool, Item::Bool(value))
    }

    #[inline(always)]
    pub(super) fn keep_float<C: Care>(
        &mut self,
        record: &Record,
        value: f64,
    ) -> Result<(), C::Stop> {
        self.note::<C>(record, Trait::Float, 1, Cell::Float(value))?;
        self.push::<C>(record, LaneKind::Float, Item::Float(value))
    }

    /// A decimal is staged as `spelled`, if given, since its lane forgets the zeros at its end.
    #[inline(always)]
    pub(super) fn keep_number<C: Care>(
        &mut self,
        record: &Record,
        number: Number<'_>,
        spelled: Option<&str>,
    ) -> Result<(), C::Stop> {
        let cell = Cell::Number(number);
        match number {
            Number::Integer(value) => {
                if !self.passed.has_integer(value) {
                    C::rarely(|| {
                        self.note::<Full>(record, Trait::Integer, 1, cell)?;
                        self.note_whole_digits(record, value, 0, cell)?;
                        let is_beyond = !exact_in_double(value);
                        self.note::<Full>(record, Trait::BeyondDouble, is_beyond.into(), cell)
                    })?;
                }
                self.push::<C>(record, LaneKind::Integer, Item::Integer(value))
            }
            Number::Decimal(mut decimal) => {
                if !self.passed.has_decimal(decimal) {
                    decimal = decimal.trimmed();
                    if !self.passed.has_decimal(decimal) {
                        C::rarely(|| {
                            self.note::<Full>(record, Trait::Fraction, 1, cell)?;
                            self.note_whole_digits(record, decimal.mantissa, decimal.scale, cell)?;
                            self.note::<Full>(record, Trait::Scale, decimal.scale, cell)
                        })?;
                    }
                }
                match spelled {
                    Some(text) => {
                        self.push::<C>(record, LaneKind::Numeral, Item::Text(text.as_bytes()))
                    }
                    None => self.push::<C>(record, LaneKind::Decimal, Item::Decimal(decimal)),
                }
            }
            Number::Numeral(numeral) => C::rarely(|| self.keep_numeral(record, numeral)),
        }
    }

    fn note_whole_digits(
        &mut self,
        record: &Record,
        mantissa: i64,
        scale: u32,
        cell: Cell<'_>,
    ) -> Result<()> {
        let digits = mantissa.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
        self.note::<Full>(record, Trait::WholeDigits, digits.saturating_sub(scale), cell)
    }

    #[inline(never)]
    pub(super) fn keep_numeral(&mut self, record: &Record, numeral: &str) -> Result<()> {
        let (cell, digits) = (Cell::Number(Number::Numeral(numeral)), Digits::of(numeral));
        let fraction = numeral.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        let kind = if fraction { Trait::Fraction } else { Trait::Integer };
        self.note::<Full>(record, kind, 1, cell)?;
        self.note::<Full>(record, Trait::WholeDigits, digits.whole(), cell)?;
        self.note::<Full>(record, Trait::Scale, digits.scale(), cell)?;
        let known_beyond = self.levels[Trait::BeyondDouble as usize] > 0 && digits.fits_number();
        let beyond_double = !known_beyond && !survives_double(numeral, &digits);
        let decfloat = self.contract.target == Some(SqlType::DecFloat);
        if !digits.fits_number() && (beyond_double || kind == Trait::Integer) && !decfloat {
            return Err(self.refuse(
                cell,
                &Why::new("has more digits than a NUMBER or FLOAT holds", Why::AS_TEXT),
            ));
        }
        self.note::<Full>(record, Trait::BeyondDouble, beyond_double.into(), cell)?;
        let mut plain = String::new();
        if digits.fits_number() && !is_plain(numeral) {
            digits.write_plain(&mut plain);
        }
        let staged = if plain.is_empty() { numeral } else { &plain };
        self.lane(LaneKind::Numeral).push(record.row, Item::Text(staged.as_bytes()));
        Ok(())
    }

    /// `unspelled` says that the value's spelling has not been staged.
    #[inline(always)]
    pub(super) fn keep_text<C: Care>(
        &mut self,
        record: &Record,
        text: &str,
        unspelled: bool,
    ) -> Result<(), C::Stop> {
        if !self.is_text {
            match Iso::parse(text) {
                Some(iso) if iso.is_usual => return self.keep_moment::<C>(record, iso, text),
                Some(iso) => {
                    return C::rarely(|| self.keep_unusual_moment(record, iso, text, unspelled));
                }
                None if self.contract.target.is_none() && self.direct.text => C::rarely(|| {
                    self.is_text = true;
                    self.passed = Passed::of(self);
                    Ok(())
                })?,
                None => {}
            }
        }
        self.keep_string::<C>(record, Trait::Text, LaneKind::Text, text)
    }

    #[inline(never)]
    fn keep_unusual_moment(
        &mut self,
        record: &Record,
        iso: Iso,
        text: &str,
        unspelled: bool,
    ) -> Result<()> {
        if unspelled && !(self.fixed && self.direct.moment) {
            self.lane(LaneKind::Spelling).push(record.row, Item::Text(text.as_bytes()));
        }
        self.keep_moment::<Full>(record, iso, &iso.moment().to_string())
    }

    #[inline(always)]
    pub(super) fn keep_moment<C: Care>(
        &mut self,
        record: &Record,
        iso: Iso,
        text: &str,
    ) -> Result<(), C::Stop> {
        let kind = match (iso.clock, iso.offset) {
            (None, _) => Trait::Date,
            (_, None) => Trait::Naive,
            (_, Some(0)) => Trait::Utc,
            _ => Trait::Offset,
        };
        if let Some(Clock { nanoseconds, digits, .. }) = iso.clock
            && digits > self.levels[Trait::SecondDigits as usize] as usize
        {
            self.note_second_digits::<C>(record, nanoseconds, Cell::Text(text))?;
        }
        self.keep_string::<C>(record, kind, LaneKind::Text, text)
    }

    #[inline(always)]
    fn note_second_digits<C: Care>(
        &mut self,
        record: &Record,
        nanoseconds: u32,
        cell: Cell<'_>,
    ) -> Result<(), C::Stop> {
        let step = POWERS[9 - self.levels[Trait::SecondDigits as usize] as usize] as u32;
        if nanoseconds.is_multiple_of(step) {
            return Ok(());
        }
        C::rarely(|| {
            self.raise(record, Trait::SecondDigits, second_digits(nanoseconds.into()), cell)
        })
    }

    #[inline(always)]
    pub(super) fn keep_instant<C: Care>(
        &mut self,
        record: &Record,
        ticks: i64,
        digits: u32,
        utc: bool,
    ) -> Result<(), C::Stop> {
        let (cell, per_second) =
            (Cell::Instant { ticks, digits, utc }, POWERS[digits as usize] as i64);
        if !SECONDS.contains(&ticks.div_euclid(per_second)) {
            return C::rarely(|| Err(self.refuse(cell, &OUT_OF_RANGE.into())));
        }
        self.note::<C>(record, if utc { Trait::Utc } else { Trait::Naive }, 1, cell)?;
        self.note::<C>(record, Trait::Opaque, 1, cell)?;
        if digits > self.levels[Trait::SecondDigits as usize] {
            let nanoseconds = ticks.rem_euclid(per_second) as u64 * POWERS[9 - digits as usize];
            self.note_second_digits::<C>(record, nanoseconds as u32, cell)?;
        }
        let (lane, unit) =
            if digits <= 6 { (LaneKind::Microseconds, 6) } else { (LaneKind::Nanoseconds, 9) };
        self.push::<C>(record, lane, Item::Integer(ticks * POWERS[(unit - digits) as usize] as i64))
    }

    #[inline(always)]
    pub(super) fn keep_json<C: Care>(
        &mut self,
        record: &Record,
        json: &str,
    ) -> Result<(), C::Stop> {
        let kind = if json.starts_with('{') { Trait::Object } else { Trait::Array };
        self.keep_string::<C>(record, kind, LaneKind::Json, json)
    }

    #[inline(always)]
    pub(super) fn keep_string<C: Care>(
        &mut self,
        record: &Record,
        kind: Trait,
        lane: LaneKind,
        text: &str,
    ) -> Result<(), C::Stop> {
        let cell = if lane == LaneKind::Json { Cell::Json(text) } else { Cell::Text(text) };
        self.note::<C>(record, kind, 1, cell)?;
        if text.len() > self.levels[Trait::Length as usize] as usize {
            C::rarely(|| {
                self.note::<Full>(record, Trait::Length, text.chars().count() as u32, cell)
            })?;
        }
        self.push::<C>(record, lane, Item::Text(text.as_bytes()))
    }

    #[inline(always)]
    pub(super) fn push<C: Care>(
        &mut self,
        record: &Record,
        kind: LaneKind,
        item: Item<'_>,
    ) -> Result<(), C::Stop> {
        let lane = self.lane(kind);
        if lane.try_push(record.row, item) {
            return Ok(());
        }
        C::rarely(|| {
            lane.push(record.row, item);
            Ok(())
        })
    }
}

/// Snowflake may read a numeral that has an exponent, or over 38 digits, through a double.
pub(super) fn is_plain(numeral: &str) -> bool {
    numeral.len() <= SqlType::MAX_DIGITS as usize
        && !numeral.bytes().any(|byte| byte | 0x20 == b'e')
}
