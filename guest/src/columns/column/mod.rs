//! One column's lanes and profile, and the contract that its values must meet.

mod care;
mod keep;
mod outline;
mod passed;
mod put;

use std::collections::BTreeSet;
use std::rc::Rc;

use super::convert::Encoding;
use super::fit::{Why, limit, refusal};
use super::{
    Cell, ColumnSummary, Dialect, Example, FieldId, KeyRange, Lane, LaneKind, Profile, Record,
    Trait,
};
use crate::base::{Error, Ident, Result, SqlType};
use crate::scan::json::FlatObjects;
pub use care::Full;
use care::{Care, Quick};
pub use outline::Outline;
use passed::Passed;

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
    /// Follows `levels` and `is_text`.
    passed: Passed,
    pub lanes: [Lane; LaneKind::ALL.len()],
    /// The last record that had the column, and under which field.
    pub seen_in: (u64, FieldId),
    /// The last record that gave it a value.
    pub valued_in: u64,
    pub objects: FlatObjects,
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
            unconverted: contract.target.is_none(),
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
            passed: Passed::default(),
            seen_in: (0, 0),
            valued_in: 0,
            objects: FlatObjects::default(),
        }
    }

    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    pub fn is_text(&self) -> bool {
        self.is_text
    }

    /// Notes that the open rows have the field, null or not.
    #[inline(always)]
    pub fn give(&mut self, record: &Record, field: FieldId, rows: u32) {
        self.seen_in = (record.stamp, field);
        self.summary.given += u64::from(rows);
    }

    #[inline(always)]
    pub fn lane(&mut self, kind: LaneKind) -> &mut Lane {
        &mut self.lanes[kind as usize]
    }

    /// A value that stays within the profile needs no check, since the profile has passed it.
    #[inline(always)]
    pub fn note<C: Care>(
        &mut self,
        record: &Record,
        of: Trait,
        level: u32,
        cell: Cell<'_>,
    ) -> Result<(), C::Stop> {
        if level > self.levels[of as usize] {
            C::rarely(|| self.raise(record, of, level, cell))
        } else {
            Ok(())
        }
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
        self.passed = Passed::of(self);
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
        self.passed = Passed::of(self);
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

    /// Gives back the room of emptied lanes.
    pub fn release(&mut self) {
        self.lanes = LaneKind::ALL.map(Lane::new);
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
