//! Parquet's dictionary encoding, for text with few distinct values.

use crate::columns::{Lane, take_text};
use crate::scan::wide::{HEAD_BYTES, head, push_prefixed, same, word};

const MOST_DISTINCT: usize = 1024;
const SLOTS: usize = 4 * MOST_DISTINCT;
/// Values that crowd one place more than this end the attempt.
const MOST_PROBES: usize = 16;

pub struct Dictionary {
    /// The distinct values, in PLAIN encoding.
    pub entries: Vec<u8>,
    pub distinct: usize,
}

/// The distinct values that have been seen.
struct Table<'l> {
    /// Each holds an index into `known`, or else one that is past its end.
    slots: [u16; SLOTS],
    known: Vec<Entry<'l>>,
    most: usize,
}

/// Most values are short, and comparing a fixed number of words takes no branch on their length.
struct Entry<'l> {
    head: [u64; 4],
    text: &'l [u8],
}

impl Entry<'_> {
    /// `more` is mixed from what the head leaves out.
    #[inline(always)]
    fn home(&self, more: u64) -> usize {
        let [a, b, c, d] = self.head;
        let early = (a ^ b.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((early ^ c ^ d.rotate_left(31) ^ more).wrapping_mul(0xff51_afd7_ed55_8ccd) >> 52) as usize
    }
}

impl<'l> Table<'l> {
    /// Gives indexes to the texts that `data` begins with, for as long as they are short and known.
    /// Passes them, and returns how many they are.
    #[inline(never)]
    fn index_usual(&self, data: &mut &'l [u8], indexes: &mut [u16]) -> usize {
        let (mut rest, known, mut count) = (*data, &self.known[..], 0);
        while let (Some(next), Some(index)) =
            (rest.first_chunk::<{ 4 + HEAD_BYTES }>(), indexes.get_mut(count))
        {
            let length = word(next, 0) as u32 as usize;
            let Some(text) = next[4..].get(..length) else { break };
            let entry = Entry { head: head(&next[4..], length), text };
            *index = self.slots[entry.home(0)];
            let Some(other) = known.get(usize::from(*index)) else { break };
            if (0..4).any(|at| entry.head[at] != other.head[at]) || other.text.len() != length {
                break;
            }
            (rest, count) = (&rest[4 + length..], count + 1);
        }
        *data = rest;
        count
    }

    /// `None` if the text is one too many.
    fn index(&mut self, text: &'l [u8]) -> Option<u16> {
        let (entry, length) = (Entry { head: head(text, text.len()), text }, text.len());
        let more = || word(text, length - 8) ^ word(text, length / 2).rotate_left(17);
        let home = entry.home(if length > HEAD_BYTES { more() } else { 0 });
        let is_for_text = |slot: &usize| {
            self.known
                .get(usize::from(self.slots[*slot]))
                .is_none_or(|other| same(other.text, text))
        };
        let slot = (home..home + MOST_PROBES).map(|slot| slot % SLOTS).find(is_for_text)?;
        if self.slots[slot] == u16::MAX {
            self.slots[slot] = (self.known.len() < self.most).then_some(self.known.len() as u16)?;
            self.known.push(entry);
        }
        Some(self.slots[slot])
    }
}

impl Dictionary {
    /// `None` if the lane has many distinct values. Fills `indexes`.
    pub fn of(lane: &Lane, indexes: &mut Vec<u16>) -> Option<Self> {
        let most = MOST_DISTINCT.min(lane.count() as usize / 4);
        let mut table = Table { slots: [u16::MAX; SLOTS], known: Vec::new(), most };
        indexes.resize(lane.count() as usize, 0);
        let (mut data, mut row) = (lane.data(), 0);
        while let Some(text) = take_text(&mut data) {
            indexes[row] = table.index(text)?;
            row += 1;
            if text.len() <= HEAD_BYTES {
                row += table.index_usual(&mut data, &mut indexes[row..]);
            }
        }
        let mut entries = Vec::new();
        table.known.iter().for_each(|entry| push_prefixed(&mut entries, entry.text));
        Some(Self { entries, distinct: table.known.len() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columns::{Item, LaneKind};

    #[test]
    fn values_that_differ_in_one_byte_or_a_zero_at_the_end_stay_apart() {
        for length in 0..80 {
            let marked = |at| (0..length).map(|place| u8::from(place == at)).collect::<Vec<_>>();
            let mut texts: Vec<_> = (length / 2..=length).take(6).map(marked).collect();
            texts.extend([vec![0; length + 1], vec![0; length + 2]]);
            let mut lane = Lane::new(LaneKind::Text);
            for (row, text) in (0..40).zip(texts.iter().cycle()) {
                lane.push(row, Item::Text(text));
            }
            let (mut indexes, mut entries) = (vec![9; 50], Vec::new());
            let dictionary = Dictionary::of(&lane, &mut indexes).unwrap();
            texts.iter().for_each(|text| push_prefixed(&mut entries, text));
            assert_eq!(dictionary.entries, entries);
            assert!(indexes.into_iter().eq((0..40).map(|row| row % texts.len() as u16)));
        }
    }
}
