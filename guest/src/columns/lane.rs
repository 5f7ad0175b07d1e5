use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::scan::number::{Decimal, POWERS};
use crate::scan::wide::try_push;

/// A form in which values are staged. SQL tries a column's lanes in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    /// How a value that is in another lane was spelled, in case the column turns out to be text.
    Spelling,
    Text,
    Integer,
    Decimal,
    Numeral,
    Float,
    Bool,
    Json,
    Microseconds,
    Nanoseconds,
    Hex,
    /// Marks a null that the record gave, as opposed to a field that it lacks.
    Null,
    /// Marks a field whose stored value is to be kept.
    Unchanged,
    /// This and those below are only in Parquet that is staged unread.
    Milliseconds,
    /// Parquet's own dates.
    Days,
    /// Parquet's own structs and lists.
    Nested,
}

impl LaneKind {
    pub const ALL: [Self; 16] = [
        Self::Spelling,
        Self::Text,
        Self::Integer,
        Self::Decimal,
        Self::Numeral,
        Self::Float,
        Self::Bool,
        Self::Json,
        Self::Microseconds,
        Self::Nanoseconds,
        Self::Hex,
        Self::Null,
        Self::Unchanged,
        Self::Milliseconds,
        Self::Days,
        Self::Nested,
    ];

    /// The name of this lane of `column` in staged rows. It needs no escaping in JSON or SQL, and
    /// is in upper case, in case an account folds it.
    pub fn field(self, column: &str) -> String {
        let letter = char::from(b"STIDNFBJUQHZKMYV"[self as usize]);
        if column.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_') {
            format!("{letter}_{column}")
        } else {
            format!("{letter}X_{}", hex::encode_upper(column))
        }
    }

    pub fn is_mark(self) -> bool {
        matches!(self, Self::Null | Self::Unchanged)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Spelling | Self::Text | Self::Numeral | Self::Json | Self::Hex)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    Mark,
    Bool(bool),
    Integer(i64),
    Decimal(Decimal),
    Float(f64),
    Text(&'a [u8]),
}

/// The values of one kind in one column, laid out as Parquet's PLAIN encoding has them, except that
/// a boolean takes a byte and a mark none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    kind: LaneKind,
    count: u32,
    /// Of every value in a decimal lane.
    scale: u32,
    /// A bit for each row that has a value here. It may end early, or run on with zeros. If it is
    /// empty, the first `count` rows have the values: most lanes skip no row.
    #[serde(with = "base64_bytes")]
    present: Vec<u8>,
    #[serde(with = "base64_bytes")]
    data: Vec<u8>,
}

impl Lane {
    pub fn new(kind: LaneKind) -> Self {
        Self { kind, count: 0, scale: 0, present: Vec::new(), data: Vec::new() }
    }

    pub fn kind(&self) -> LaneKind {
        self.kind
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn scale(&self) -> u32 {
        self.scale
    }

    /// A bit for each row that has a value here.
    pub fn present(&self) -> Cow<'_, [u8]> {
        if !self.present.is_empty() {
            return Cow::Borrowed(&self.present);
        }
        let mut leading = vec![0xff; self.count as usize / 8];
        leading.push((1 << (self.count % 8)) - 1);
        Cow::Owned(leading)
    }

    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Rows must be given in rising order.
    #[inline(always)]
    pub fn push(&mut self, row: u32, item: Item<'_>) {
        if !self.try_push(row, item) {
            self.make_room_and_push(row, item);
        }
    }

    /// For a lane of marks.
    #[inline(always)]
    pub fn mark(&mut self, row: u32) {
        self.push(row, Item::Mark);
    }

    /// Makes no call, and so fails where the lane needs more memory or another scale. The row must
    /// then be pushed, or truncated.
    #[inline(always)]
    pub fn try_push(&mut self, row: u32, item: Item<'_>) -> bool {
        if self.needs_bit(row) {
            let Some(byte) = self.present.get_mut(row as usize / 8) else { return false };
            *byte |= 1 << (row % 8);
        }
        let data = &mut self.data;
        let is_pushed = match item {
            Item::Mark => true,
            Item::Bool(value) => try_push(data, [value.into()], &[]),
            Item::Integer(value) => try_push(data, value.to_le_bytes(), &[]),
            Item::Float(value) => try_push(data, value.to_le_bytes(), &[]),
            Item::Text(bytes) => try_push(data, (bytes.len() as u32).to_le_bytes(), bytes),
            Item::Decimal(Decimal { mantissa, scale }) => {
                let factor = POWERS.get(self.scale.wrapping_sub(scale) as usize);
                factor.is_some_and(|factor| {
                    try_push(data, (mantissa * *factor as i64).to_le_bytes(), &[])
                })
            }
        };
        if is_pushed {
            self.count += 1;
        }
        is_pushed
    }

    /// Whether a row has been skipped, now or earlier. It is one test, since it is made for each value.
    #[inline(always)]
    fn needs_bit(&self, row: u32) -> bool {
        (row ^ self.count) as usize | self.present.len() != 0
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_push(&mut self, row: u32, item: Item<'_>) {
        let at = row as usize / 8;
        if self.needs_bit(row) && at >= self.present.len() {
            self.present = self.present().into_owned();
            self.present.resize(at + at / 2 + 8, 0);
        }
        match item {
            Item::Mark => {}
            Item::Text(bytes) => self.data.reserve(size_of::<u32>() + bytes.len()),
            _ => self.data.reserve(size_of::<u64>()),
        }
        if let Item::Decimal(Decimal { scale, .. }) = item
            && scale > self.scale
        {
            let factor = POWERS[(scale - self.scale) as usize] as i64;
            for value in self.data.as_chunks_mut().0 {
                *value = (i64::from_le_bytes(*value) * factor).to_le_bytes();
            }
            self.scale = scale;
        }
        assert!(self.try_push(row, item), "room has been made");
    }

    /// What [`Lane::truncate`] needs to come back to this point.
    pub fn extent(&self) -> (u32, usize) {
        (self.count, self.data.len())
    }

    pub fn truncate(&mut self, rows: u32, (count, bytes): (u32, usize)) {
        self.present.truncate(rows.div_ceil(8) as usize);
        if let Some(last) = self.present.get_mut(rows as usize / 8) {
            *last &= (1 << (rows % 8)) - 1;
        }
        self.count = count;
        self.data.truncate(bytes);
    }

    /// The values of a lane of 64-bit integers.
    pub fn integers(&self) -> impl Iterator<Item = i64> + Clone {
        self.data.as_chunks().0.iter().map(|value| i64::from_le_bytes(*value))
    }

    /// The values of a text lane.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.data[..];
        std::iter::from_fn(move || take_text(&mut rest))
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { kind: self.kind, scale: self.scale, present: self.present(), rest: &self.data }
    }

    /// Each value with its row.
    pub fn items(&self) -> impl Iterator<Item = (u32, Item<'_>)> {
        let mut cursor = self.cursor();
        let bytes = (0..).zip(self.present().into_owned()).filter(|(_, byte)| *byte != 0);
        let rows = bytes.flat_map(|(at, byte): (u32, u8)| {
            (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit| at * 8 + bit)
        });
        rows.map_while(move |row| Some((row, cursor.at(row)?)))
    }
}

/// Reads a lane row by row.
pub struct Cursor<'a> {
    pub kind: LaneKind,
    scale: u32,
    present: Cow<'a, [u8]>,
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// Every row that has a value must be asked for, once and in order.
    #[inline(always)]
    pub fn at(&mut self, row: u32) -> Option<Item<'a>> {
        if self.present.get(row as usize / 8)? >> (row % 8) & 1 == 0 {
            return None;
        }
        Some(match self.kind {
            kind if kind.is_mark() => Item::Mark,
            kind if kind.is_text() => Item::Text(take_text(&mut self.rest)?),
            LaneKind::Bool => Item::Bool(*self.rest.split_off_first()? == 1),
            kind => {
                let word = self.rest.split_off(..8)?.try_into().ok()?;
                let (mantissa, scale) = (i64::from_le_bytes(word), self.scale);
                match kind {
                    LaneKind::Float => Item::Float(f64::from_le_bytes(word)),
                    LaneKind::Decimal => Item::Decimal(Decimal { mantissa, scale }),
                    _ => Item::Integer(mantissa),
                }
            }
        })
    }
}

/// Takes the first value off the data of a text lane.
#[inline(always)]
pub fn take_text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (text, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *rest = after;
    Some(text)
}

/// Rows as they are staged: the lanes that hold anything, each under its field's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rows<'a> {
    pub count: u32,
    pub lanes: Vec<(String, Cow<'a, Lane>)>,
}

impl Rows<'_> {
    /// For a part, in which each lane has all its bits.
    pub fn into_owned(self) -> Rows<'static> {
        let owned = |(field, lane): (String, Cow<'_, Lane>)| {
            (field, Cow::Owned(Lane { present: lane.present().into_owned(), ..lane.into_owned() }))
        };
        Rows { count: self.count, lanes: self.lanes.into_iter().map(owned).collect() }
    }

    pub fn append(&mut self, other: &Rows<'_>) {
        for (field, lane) in &other.lanes {
            let at = self.lanes.iter().position(|(own, _)| own == field).unwrap_or_else(|| {
                self.lanes.push((field.clone(), Cow::Owned(Lane::new(lane.kind))));
                self.lanes.len() - 1
            });
            let own = self.lanes[at].1.to_mut();
            lane.items().for_each(|(row, item)| own.push(self.count + row, item));
        }
        self.count += other.count;
    }
}

mod base64_bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_in_their_rows_wherever_the_gaps_and_the_cut_are() {
        let put = |lane: &mut Lane, row: u32| lane.push(row, Item::Integer(row.into()));
        for (pattern, cut) in (0..1 << 10).flat_map(|bits| (0..=10).map(move |cut| (bits, cut))) {
            let given: Vec<u32> = (0..10).filter(|row| pattern >> row & 1 == 1).collect();
            let (before, after) = given.split_at(given.partition_point(|row| *row < cut));
            let mut lane = Lane::new(LaneKind::Integer);
            before.iter().for_each(|row| put(&mut lane, *row));
            let extent = lane.extent();
            (cut..20).step_by(1 + pattern % 2).for_each(|row| put(&mut lane, row));
            lane.truncate(cut, extent);
            after.iter().for_each(|row| put(&mut lane, *row));
            assert!(lane.items().map(|(row, _)| row).eq(given.iter().copied()), "{given:?}");
            assert!(lane.integers().eq(given.iter().map(|row| i64::from(*row))));
        }
    }

    #[test]
    fn rows_that_follow_on_keep_their_places_whatever_bits_the_lane_has() {
        let mut undone = Lane::new(LaneKind::Integer);
        undone.push(30, Item::Integer(30));
        undone.truncate(20, (0, 0));
        let mut lanes = vec![undone];
        for count in [0, 3, 8] {
            let mut lane = Lane::new(LaneKind::Integer);
            (0..count).for_each(|row| lane.push(row, Item::Integer(0)));
            let rows = Rows { count, lanes: vec![(String::new(), Cow::Owned(lane))] }.into_owned();
            assert!(!rows.lanes[0].1.present.is_empty());
            lanes.push(rows.lanes[0].1.clone().into_owned());
        }
        for mut lane in lanes {
            let (count, given) = (lane.count(), [0, 1, 5, 40].map(|step| lane.count() + step));
            given.iter().for_each(|row| lane.push(*row, Item::Integer(0)));
            assert!(lane.items().map(|(row, _)| row).eq((0..count).chain(given)));
        }
    }
}
