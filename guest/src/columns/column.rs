use std::collections::BTreeSet;
use std::rc::Rc;

use super::convert::{Conversion, Dialect, Encoding, Scratch, exact_in_double};
use super::fit::{Why, limit, refusal};
use super::{
    Cell, ColumnSummary, Example, FieldId, Item, KeyRange, Lane, LaneKind, Profile, Record, Trait,
};
use crate::base::{Error, Ident, Result, SqlType};
use crate::config::DecimalSeparator;
use crate::scan::number::{Decimal, Digits, Number, POWERS, survives_double};
use crate::scan::time::{Moment, OUT_OF_RANGE, second_digits};

/// The seconds from 1970 to the years 1 and 10000.
const SECONDS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;

/// What a column's values must be.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    /// The table's type, or else the declared one.
    pub target: Option<SqlType>,
    pub encoding: Option<Encoding>,
    /// Values are converted toward `target`, but one that does not fit it is kept too.
    pub may_widen: bool,
    pub may_lengthen: bool,
}

/// The cells that a column takes as they are.
#[derive(Clone, Copy, Default)]
struct Direct {
    bool: bool,
    number: bool,
    float: bool,
    text: bool,
    /// Text that is an ISO date or timestamp, and instants.
    moment: bool,
    json: bool,
}

pub struct Column {
    pub summary: ColumnSummary,
    contract: Contract,
    direct: Direct,
    /// Whether the type is settled, so that no value needs to be spelled again.
    fixed: bool,
    /// Whether it no longer matters what text looks like.
    is_text: bool,
    /// The profile's levels, where the hot path can reach them.
    levels: [u32; Trait::COUNT],
    pub lanes: [Lane; LaneKind::ALL.len()],
    /// The last record that had the column, and under which field.
    pub seen_in: (u64, FieldId),
    /// The last record that gave it a value.
    pub valued_in: u64,
}

/// What [`Column::restore`] needs.
pub struct Saved {
    summary: (Profile, u64, (u64, u32)),
    is_text: bool,
    levels: [u32; Trait::COUNT],
    extents: [(u32, usize); LaneKind::ALL.len()],
}

impl Column {
    pub fn new(
        name: Ident,
        contract: Contract,
        configured: Option<SqlType>,
        dialect: &Dialect,
    ) -> Self {
        use SqlType as S;
        let none = Direct::default();
        let direct = match &contract.target {
            _ if contract.encoding.is_some() => none,
            None => Direct {
                bool: true,
                number: true,
                float: true,
                text: true,
                moment: true,
                json: true,
            },
            Some(S::Variant) => Direct { bool: true, number: true, text: true, json: true, ..none },
            Some(S::Text(_) | S::Uuid) => Direct { text: true, ..none },
            Some(S::Boolean) => Direct { bool: true, ..none },
            Some(S::Number { .. }) => Direct { number: true, ..none },
            Some(S::Float) => Direct { float: true, ..none },
            Some(S::Timestamp(..)) => {
                Direct { moment: dialect.timezone.is_none() && !contract.may_widen, ..none }
            }
            Some(_) => none,
        };
        let summary = ColumnSummary {
            name,
            field: String::new(),
            first_seen: (u64::MAX, u32::MAX),
            configured,
            profile: Profile::default(),
            lanes: BTreeSet::new(),
            given: 0,
            range: None,
        };
        Self {
            summary,
            direct,
            fixed: contract.target.is_some() && !contract.may_widen,
            is_text: direct.text && matches!(contract.target, Some(S::Text(_) | S::Uuid)),
            contract,
            levels: [0; Trait::COUNT],
            lanes: LaneKind::ALL.map(Lane::new),
            seen_in: (0, 0),
            valued_in: 0,
        }
    }

    /// Whether a column of type `ty` would take the value without turning it into another kind.
    pub fn holds_as_is(ty: &SqlType, cell: Cell<'_>) -> bool {
        let same_kind = match cell {
            Cell::Number(_) => matches!(ty, SqlType::Number { .. } | SqlType::Float),
            Cell::Bool(_) => *ty == SqlType::Boolean,
            Cell::Text(text) if matches!(ty, SqlType::Date | SqlType::Timestamp(..)) => {
                Moment::parse(text).is_some_and(|(moment, usual)| {
                    usual && (moment.time.is_none() || *ty != SqlType::Date)
                })
            }
            Cell::Text(_) => matches!(ty, SqlType::Text(_) | SqlType::Uuid | SqlType::Time(_)),
            _ => matches!(ty, SqlType::Object | SqlType::Array),
        };
        let (contract, dialect) =
            (Contract { target: Some(ty.clone()), ..Contract::default() }, Dialect::default());
        let mut column = Self::new(Ident::own(""), contract, None, &dialect);
        (same_kind || *ty == SqlType::Variant)
            && column.put(&Record::default(), &dialect, cell).is_ok()
    }

    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    pub fn is_text(&self) -> bool {
        self.is_text
    }

    #[inline(always)]
    pub fn put(&mut self, record: &Record, dialect: &Dialect, cell: Cell<'_>) -> Result<()> {
        let direct = self.direct;
        if !matches!(cell, Cell::Null) {
            self.valued_in = record.stamp;
        }
        match cell {
            Cell::Null => {
                self.lane(LaneKind::Null).mark(record.row);
                Ok(())
            }
            Cell::Text(text) if direct.text => self.keep_text(record, text, true),
            Cell::Text(text) if direct.moment && Moment::parse(text).is_some() => {
                self.keep_text(record, text, true)
            }
            Cell::Number(number) if direct.number => self.keep_number(record, number, None),
            Cell::Bool(value) if direct.bool => self.keep_bool(record, value),
            Cell::Json(json) if direct.json => self.keep_json(record, json),
            Cell::Float(value) if direct.float => self.keep_float(record, value),
            Cell::Instant { ticks, digits, utc } if direct.moment => {
                self.keep_instant(record, ticks, digits, utc)
            }
            Cell::Untyped(text) => self.put_untyped(record, dialect, text),
            _ => self.put_converted(record, dialect, cell),
        }
    }

    /// Recognises the commonest CSV fields at once, and leaves the others to the conversion.
    #[inline(always)]
    fn put_untyped(&mut self, record: &Record, dialect: &Dialect, text: &str) -> Result<()> {
        let direct = self.direct;
        if self.is_text {
            return self.keep_text(record, text, true);
        }
        let points = dialect.decimal_separator != Some(DecimalSeparator::Comma);
        match Number::parse(text).filter(|_| direct.number) {
            Some(number @ Number::Integer(_)) => self.keep_number(record, number, None),
            Some(number @ Number::Decimal(decimal)) if points => {
                self.note_grouping(record, dialect, decimal)?;
                self.keep_number(
                    record,
                    number,
                    (!self.fixed && text.ends_with('0')).then_some(text),
                )
            }
            Some(Number::Numeral(_)) if points && is_plain(text) => self.keep_numeral(record, text),
            _ if direct.bool && matches!(text, "true" | "false") => {
                self.keep_bool(record, text.len() == 4)
            }
            _ if direct.moment
                && let Some((moment, true)) = Moment::parse(text) =>
            {
                self.keep_moment(record, moment, text)
            }
            _ => self.put_converted(record, dialect, Cell::Untyped(text)),
        }
    }

    #[inline(always)]
    fn note_grouping(
        &mut self,
        record: &Record,
        dialect: &Dialect,
        decimal: Decimal,
    ) -> Result<()> {
        let like_thousands =
            decimal.scale == 3 && (1_000..1_000_000).contains(&decimal.mantissa.abs());
        let cell = Cell::Number(Number::Decimal(decimal));
        let open = dialect.comma_likely && dialect.decimal_separator.is_none();
        self.note(record, Trait::MaybeGrouped, (open && like_thousands).into(), cell)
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
        let respelled =
            |text: &&str| converted.text() != Some(text) && !matches!(converted, Cell::Json(_));
        let spelling = cell.text().filter(respelled).filter(|_| !self.fixed && encoding.is_none());
        if let Some(spelling) = spelling {
            self.lane(LaneKind::Spelling).push(record.row, Item::Text(spelling.as_bytes()));
        }
        match converted {
            Cell::Null | Cell::Untyped(_) => unreachable!("a conversion gives a typed value"),
            Cell::Bool(value) => self.keep_bool(record, value)?,
            Cell::Number(number) => self.keep_number(record, number, None)?,
            Cell::Float(value) => self.keep_float(record, value)?,
            Cell::Text(text) => self.keep_text(record, text, spelling.is_none())?,
            Cell::Doubtful(kind, text) => self.keep_string(record, kind, LaneKind::Text, text)?,
            Cell::Json(json) => self.keep_json(record, json)?,
            Cell::Instant { ticks, digits, utc } => {
                self.keep_instant(record, ticks, digits, utc)?
            }
            Cell::InexactJson(_) => {
                let advice = "`type: VARCHAR` under `columns` would keep it as text";
                return Err(self
                    .refuse(cell, &Why::new("holds a number that a VARIANT would round", advice)));
            }
            Cell::Time(time) => {
                let digits = second_digits(time.subsec_nanosecond() as u64);
                self.note(record, Trait::SecondDigits, digits, converted)?;
                self.keep_string(record, Trait::Time, LaneKind::Text, &time.to_string())?;
            }
            Cell::Binary(bytes) => {
                for (of, level) in
                    [(Trait::Binary, 1), (Trait::Opaque, 1), (Trait::Length, bytes.len())]
                {
                    self.note(record, of, level as u32, converted)?;
                }
                self.lane(LaneKind::Hex)
                    .push(record.row, Item::Text(hex::encode(bytes).as_bytes()));
            }
        }
        if let (Cell::Untyped(text), None) = (cell, dialect.decimal_separator) {
            self.note(record, Trait::DecimalComma, scratch.decimal_comma.into(), cell)?;
            if let Some(Number::Decimal(decimal)) = Number::parse(text.trim()) {
                self.note_grouping(record, dialect, decimal)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn keep_bool(&mut self, record: &Record, value: bool) -> Result<()> {
        self.note(record, Trait::Bool, 1, Cell::Bool(value))?;
        self.lane(LaneKind::Bool).push(record.row, Item::Bool(value));
        Ok(())
    }

    #[inline(always)]
    fn keep_float(&mut self, record: &Record, value: f64) -> Result<()> {
        self.note(record, Trait::Float, 1, Cell::Float(value))?;
        self.lane(LaneKind::Float).push(record.row, Item::Float(value));
        Ok(())
    }

    /// A decimal is staged as `spelled`, if given, since its lane forgets the zeros at its end.
    #[inline(always)]
    fn keep_number(
        &mut self,
        record: &Record,
        number: Number<'_>,
        spelled: Option<&str>,
    ) -> Result<()> {
        let cell = Cell::Number(number);
        match number {
            Number::Integer(value) => {
                self.note(record, Trait::Integer, 1, cell)?;
                self.note_whole_digits(record, value, 0, cell)?;
                if value.unsigned_abs() >> f64::MANTISSA_DIGITS != 0 {
                    self.note(record, Trait::BeyondDouble, (!exact_in_double(value)).into(), cell)?;
                }
                self.lane(LaneKind::Integer).push(record.row, Item::Integer(value));
            }
            Number::Decimal(mut decimal) => {
                self.note(record, Trait::Fraction, 1, cell)?;
                self.note_whole_digits(record, decimal.mantissa, decimal.scale, cell)?;
                if decimal.scale > self.levels[Trait::Scale as usize] {
                    decimal = decimal.trimmed();
                    self.note(record, Trait::Scale, decimal.scale, cell)?;
                }
                match spelled {
                    Some(text) => {
                        self.lane(LaneKind::Numeral).push(record.row, Item::Text(text.as_bytes()))
                    }
                    None => self.lane(LaneKind::Decimal).push(record.row, Item::Decimal(decimal)),
                }
            }
            Number::Numeral(numeral) => return self.keep_numeral(record, numeral),
        }
        Ok(())
    }

    #[inline(always)]
    fn note_whole_digits(
        &mut self,
        record: &Record,
        mantissa: i64,
        scale: u32,
        cell: Cell<'_>,
    ) -> Result<()> {
        let known = self.levels[Trait::WholeDigits as usize].saturating_add(scale);
        match POWERS.get(known as usize) {
            Some(&bound) if mantissa.unsigned_abs() >= bound => self.raise(
                record,
                Trait::WholeDigits,
                mantissa.unsigned_abs().ilog10() + 1 - scale,
                cell,
            ),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn keep_numeral(&mut self, record: &Record, numeral: &str) -> Result<()> {
        let (cell, digits) = (Cell::Number(Number::Numeral(numeral)), Digits::of(numeral));
        let fraction = numeral.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
        let kind = if fraction { Trait::Fraction } else { Trait::Integer };
        self.note(record, kind, 1, cell)?;
        self.note(record, Trait::WholeDigits, digits.whole(), cell)?;
        self.note(record, Trait::Scale, digits.scale(), cell)?;
        let known_beyond = self.levels[Trait::BeyondDouble as usize] > 0 && digits.fits_number();
        let beyond_double = !known_beyond && !survives_double(numeral, &digits);
        let decfloat = self.contract.target == Some(SqlType::DecFloat);
        if !digits.fits_number() && (beyond_double || kind == Trait::Integer) && !decfloat {
            let advice = "`type: VARCHAR` under `columns` would keep it as text";
            return Err(self
                .refuse(cell, &Why::new("has more digits than a NUMBER or FLOAT holds", advice)));
        }
        self.note(record, Trait::BeyondDouble, beyond_double.into(), cell)?;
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
    fn keep_text(&mut self, record: &Record, text: &str, unspelled: bool) -> Result<()> {
        if !self.is_text {
            match Moment::parse(text) {
                Some((moment, true)) => return self.keep_moment(record, moment, text),
                Some((moment, false)) => {
                    return self.keep_unusual_moment(record, moment, text, unspelled);
                }
                None => self.is_text = self.contract.target.is_none() && self.direct.text,
            }
        }
        self.keep_string(record, Trait::Text, LaneKind::Text, text)
    }

    #[inline(never)]
    fn keep_unusual_moment(
        &mut self,
        record: &Record,
        moment: Moment,
        text: &str,
        unspelled: bool,
    ) -> Result<()> {
        if unspelled && !(self.fixed && self.direct.moment) {
            self.lane(LaneKind::Spelling).push(record.row, Item::Text(text.as_bytes()));
        }
        self.keep_moment(record, moment, &moment.to_string())
    }

    #[inline(always)]
    fn keep_moment(&mut self, record: &Record, moment: Moment, text: &str) -> Result<()> {
        let kind = match (moment.time, moment.offset) {
            (None, _) => Trait::Date,
            (_, None) => Trait::Naive,
            (_, Some(0)) => Trait::Utc,
            _ => Trait::Offset,
        };
        let nanoseconds = moment.time.map_or(0, |time| time.subsec_nanosecond());
        self.note_second_digits(record, nanoseconds as u32, Cell::Text(text))?;
        self.keep_string(record, kind, LaneKind::Text, text)
    }

    #[inline(always)]
    fn note_second_digits(
        &mut self,
        record: &Record,
        nanoseconds: u32,
        cell: Cell<'_>,
    ) -> Result<()> {
        let step = POWERS[9 - self.levels[Trait::SecondDigits as usize] as usize] as u32;
        if nanoseconds.is_multiple_of(step) {
            return Ok(());
        }
        self.raise(record, Trait::SecondDigits, second_digits(nanoseconds.into()), cell)
    }

    #[inline(always)]
    fn keep_instant(&mut self, record: &Record, ticks: i64, digits: u32, utc: bool) -> Result<()> {
        let (cell, per_second) =
            (Cell::Instant { ticks, digits, utc }, POWERS[digits as usize] as i64);
        if !SECONDS.contains(&ticks.div_euclid(per_second)) {
            return Err(self.refuse(cell, &OUT_OF_RANGE.into()));
        }
        self.note(record, if utc { Trait::Utc } else { Trait::Naive }, 1, cell)?;
        self.note(record, Trait::Opaque, 1, cell)?;
        if digits > self.levels[Trait::SecondDigits as usize] {
            let nanoseconds = ticks.rem_euclid(per_second) as u64 * POWERS[9 - digits as usize];
            self.note_second_digits(record, nanoseconds as u32, cell)?;
        }
        let (lane, unit) =
            if digits <= 6 { (LaneKind::Microseconds, 6) } else { (LaneKind::Nanoseconds, 9) };
        self.lane(lane)
            .push(record.row, Item::Integer(ticks * POWERS[(unit - digits) as usize] as i64));
        Ok(())
    }

    #[inline(always)]
    fn keep_json(&mut self, record: &Record, json: &str) -> Result<()> {
        let kind = if json.starts_with('{') { Trait::Object } else { Trait::Array };
        self.keep_string(record, kind, LaneKind::Json, json)
    }

    #[inline(always)]
    fn keep_string(
        &mut self,
        record: &Record,
        kind: Trait,
        lane: LaneKind,
        text: &str,
    ) -> Result<()> {
        let cell = if lane == LaneKind::Json { Cell::Json(text) } else { Cell::Text(text) };
        self.note(record, kind, 1, cell)?;
        if text.len() > self.levels[Trait::Length as usize] as usize {
            self.note(record, Trait::Length, text.chars().count() as u32, cell)?;
        }
        self.lane(lane).push(record.row, Item::Text(text.as_bytes()));
        Ok(())
    }

    #[inline(always)]
    pub fn lane(&mut self, kind: LaneKind) -> &mut Lane {
        &mut self.lanes[kind as usize]
    }

    /// A value that stays within the profile needs no check, since the profile has passed it.
    #[inline(always)]
    pub fn note(&mut self, record: &Record, of: Trait, level: u32, cell: Cell<'_>) -> Result<()> {
        if level > self.levels[of as usize] { self.raise(record, of, level, cell) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn raise(&mut self, record: &Record, of: Trait, level: u32, cell: Cell<'_>) -> Result<()> {
        let bound = match &self.contract.target {
            Some(target) if self.fixed && self.contract.may_lengthen => Some(target.longest()),
            Some(target) if self.fixed => Some(target.clone()),
            _ => (of == Trait::Length).then_some(SqlType::Variant),
        };
        if let Some(bound) = bound.filter(|bound| level > limit(bound, of)) {
            return Err(self.refuse(cell, &Why::of(&bound, of, level)));
        }
        self.levels[of as usize] = level;
        let example =
            Example { level, order: record.order, place: record.place(), value: cell.shown() };
        self.summary.profile.raise(of, Rc::new(example));
        Ok(())
    }

    #[cold]
    fn refuse(&self, cell: Cell<'_>, why: &Why) -> Error {
        refusal(&self.summary.name, self.contract.target.as_ref(), &cell.shown(), why)
    }

    pub fn save(&self) -> Saved {
        Saved {
            summary: (self.summary.profile.clone(), self.summary.given, self.summary.first_seen),
            is_text: self.is_text,
            levels: self.levels,
            extents: self.lanes.each_ref().map(Lane::extent),
        }
    }

    pub fn restore(&mut self, rows: u32, saved: Saved) {
        (self.summary.profile, self.summary.given, self.summary.first_seen) = saved.summary;
        (self.is_text, self.levels) = (saved.is_text, saved.levels);
        for (lane, extent) in self.lanes.iter_mut().zip(saved.extents) {
            lane.truncate(rows, extent);
        }
    }

    /// Empties the lanes, once their rows are staged.
    pub fn clear(&mut self, is_key: bool) {
        if is_key {
            self.summary.range = KeyRange::join(self.summary.range.take(), self.range());
        }
        for lane in self.lanes.iter_mut().filter(|lane| lane.count() > 0) {
            self.summary.lanes.insert(lane.kind());
            lane.truncate(0, (0, 0));
        }
    }

    fn range(&self) -> Option<KeyRange> {
        let profile = &self.summary.profile;
        let [integers, texts] =
            [LaneKind::Integer, LaneKind::Text].map(|kind| &self.lanes[kind as usize]);
        let date = |text: &[u8]| String::from_utf8_lossy(text).into_owned();
        if profile.has_only(&[Trait::Integer])
            && self.lanes[LaneKind::Numeral as usize].count() == 0
        {
            Some(KeyRange::Integers(integers.integers().min()?, integers.integers().max()?))
        } else if profile.has_only(&[Trait::Date]) {
            Some(KeyRange::Dates(date(texts.texts().min()?), date(texts.texts().max()?)))
        } else {
            Some(KeyRange::Unknown)
        }
    }
}

/// Snowflake may read a numeral that has an exponent, or over 38 digits, through a double.
fn is_plain(numeral: &str) -> bool {
    numeral.len() <= SqlType::MAX_DIGITS as usize
        && !numeral.bytes().any(|byte| byte | 0x20 == b'e')
}
