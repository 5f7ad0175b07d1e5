//! What flows through the host: pages of records, checkpoints and errors.

mod arrow;
mod body;
mod change;
mod checkpoint;
mod csv;
mod error;
mod framing;
mod letter;
mod row_groups;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;

pub(crate) use arrow::{arrow_json, arrow_stream};
pub use body::Body;
pub(crate) use body::{line_spans, push_line};
pub use change::{Change, Op};
pub use checkpoint::Checkpoint;
pub use csv::CsvRows;
pub use error::{Error, ErrorKind, Place, Result};
pub(crate) use letter::{Letter, Spelling, Syntax};
pub(crate) use row_groups::PARQUET_MAGIC;
pub use row_groups::RowGroups;

/// The most that a page may hold.
pub(crate) const MAX_RECORDS: usize = 1 << 24;

pub(crate) type Constants = Vec<(String, Option<String>)>;

/// Records from one source, in order. About 1 MiB is fastest.
#[derive(Clone, Debug)]
pub struct Page {
    /// Names the source in errors.
    pub source: String,
    /// Names the destination when neither the config nor the records do.
    pub name: Option<String>,
    /// The line of the first record, from 1.
    pub first_line: u64,
    /// Settings that override the config for this page, among the sink's route keys.
    pub route: Vec<(String, String)>,
    /// Each record's line; empty when they follow `first_line` one by one.
    pub(crate) lines: Vec<u64>,
    pub(crate) body: Body,
    /// Empty, or one for each record.
    pub(crate) changes: Vec<Change>,
    /// Fields for every record that lacks them.
    pub(crate) constants: Constants,
    /// The records come from dead letters.
    pub(crate) is_replay: bool,
    /// Records that the sink is not to see. They keep a place in the body, so that positions hold.
    pub(crate) verdicts: BTreeMap<u32, Verdict>,
    /// The records as they were read, where the body differs.
    pub(crate) originals: Option<Originals>,
    /// Empty, or for each record whether it is one of several that its original gave.
    multiplied: Vec<bool>,
    len: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    /// Nothing to load, such as a tombstone or an empty row.
    Skip,
    Reject(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Originals {
    pub spelling: Spelling,
    pub text: Arc<Vec<u8>>,
    pub spans: Vec<Range<usize>>,
}

impl Originals {
    fn new<'r>(spelling: Spelling, records: impl IntoIterator<Item = &'r [u8]>) -> Self {
        let (mut text, mut spans) = (Vec::new(), Vec::new());
        for record in records {
            spans.push(text.len()..text.len() + record.len());
            text.extend_from_slice(record);
            // This keeps the spans of empty records apart.
            text.push(b'\n');
        }
        Self { spelling, text: Arc::new(text), spans }
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.text[self.spans[index].clone()]
    }
}

impl Page {
    pub fn new(source: impl Into<String>, body: Body) -> Self {
        Self {
            source: source.into(),
            name: None,
            first_line: 1,
            route: Vec::new(),
            lines: Vec::new(),
            len: body.count(),
            body,
            changes: Vec::new(),
            constants: Vec::new(),
            is_replay: false,
            verdicts: BTreeMap::new(),
            originals: None,
            multiplied: Vec::new(),
        }
    }

    /// A page of whole lines, each a JSON object.
    pub fn json_lines(source: impl Into<String>, lines: impl Into<Vec<u8>>) -> Self {
        Self::new(source, Body::JsonLines(lines.into()))
    }

    pub fn arrow(source: impl Into<String>, batch: RecordBatch) -> Self {
        Self::new(source, Body::Arrow(batch))
    }

    /// Says what each record does, for the modes `cdc` and `cdc_append`.
    pub fn with_changes(self, changes: Vec<Change>) -> Result<Self> {
        if changes.len() != self.len {
            let message = format!("{} changes were given for {} records", changes.len(), self.len);
            return Err(Error::bad_data(message).at(&self.source, self.line(0)));
        }
        Ok(Self { changes, ..self })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The size of the records as they were read.
    pub(crate) fn input_bytes(&self) -> usize {
        match &self.originals {
            Some(originals) => {
                originals.spans.chunk_by(PartialEq::eq).map(|same| same[0].len() + 1).sum()
            }
            None => self.body.bytes(),
        }
    }

    /// The line of a record, by its number in the page.
    pub fn line(&self, index: usize) -> u64 {
        self.lines.get(index).copied().unwrap_or(self.first_line + index as u64)
    }

    /// The records as they are read, which stay with the page when its body changes.
    pub(crate) fn keep_originals(&mut self) -> &mut Originals {
        let body = &self.body;
        self.originals.get_or_insert_with(|| Originals::new(Spelling::of(body), body.texts()))
    }

    /// The page with other records, each made from the one whose number is in its place in
    /// `origins`. Those of one origin stand together.
    pub(crate) fn rewritten(mut self, body: Body, origins: &[u32]) -> Self {
        self.keep_originals();
        let runs = origins.chunk_by(u32::eq);
        let multiplied = runs.flat_map(|run| run.iter().map(|_| run.len() > 1)).collect();
        Self { multiplied, ..self.derive(body, origins) }
    }

    /// One page for each list of record numbers.
    pub(crate) fn split(&self, groups: &[Vec<u32>]) -> Result<Vec<Self>> {
        let bodies = self.body.select(groups)?.into_iter().zip(groups);
        Ok(bodies.map(|(body, group)| self.derive(body, group)).collect())
    }

    /// A page of `body`, whose records stand for those with the numbers in `group`.
    fn derive(&self, body: Body, group: &[u32]) -> Self {
        let indices = || group.iter().map(|&index| index as usize);
        let verdict = |(new, old)| Some((new, self.verdicts.get(old)?.clone()));
        Self {
            source: self.source.clone(),
            name: self.name.clone(),
            first_line: self.line(indices().next().unwrap_or(0)),
            route: self.route.clone(),
            lines: indices().map(|index| self.line(index)).collect(),
            body,
            changes: indices().filter_map(|index| self.changes.get(index).cloned()).collect(),
            constants: self.constants.clone(),
            is_replay: self.is_replay,
            verdicts: (0..).zip(group).filter_map(verdict).collect(),
            originals: self.originals.as_ref().map(|originals| Originals {
                spelling: originals.spelling.clone(),
                text: originals.text.clone(),
                spans: indices().map(|index| originals.spans[index].clone()).collect(),
            }),
            multiplied: indices().filter_map(|index| self.multiplied.get(index).copied()).collect(),
            len: group.len(),
        }
    }

    /// Whether `next` has records that could share a page with these.
    pub(crate) fn is_continued_by(&self, next: &Self) -> bool {
        let spellings = |page: &Self| {
            (Spelling::of(&page.body), page.originals.as_ref().map(|o| o.spelling.clone()))
        };
        !next.is_empty()
            && (&self.source, &self.name, self.is_replay, spellings(self))
                == (&next.source, &next.name, next.is_replay, spellings(next))
    }

    /// Appends a page of text that continues this one, as a reader gave them.
    pub(crate) fn joined(mut self, next: &Self) -> Self {
        let lines = [&self, next].map(|page| (0..page.len).map(|index| page.line(index)));
        self.lines = lines.into_iter().flatten().collect();
        self.body = self.body.with_texts(self.body.texts().into_iter().chain(next.body.texts()));
        let first = self.len as u32;
        self.verdicts.extend(next.verdicts.iter().map(|(n, verdict)| (first + n, verdict.clone())));
        if let (Some(own), Some(theirs)) = (&self.originals, &next.originals) {
            let records = [own, theirs].map(|o| (0..o.spans.len()).map(|index| o.get(index)));
            self.originals =
                Some(Originals::new(own.spelling.clone(), records.into_iter().flatten()));
        }
        self.len += next.len;
        self
    }

    /// The page with only the records that `keep` accepts.
    pub(crate) fn retain(self, mut keep: impl FnMut(u32) -> bool) -> Result<Self> {
        let kept: Vec<u32> = (0..self.len as u32).filter(|&index| keep(index)).collect();
        if kept.len() == self.len {
            return Ok(self);
        }
        Ok(self.split(&[kept])?.remove(0))
    }

    pub(crate) fn without_verdicts(mut self) -> Result<Self> {
        if self.verdicts.is_empty() {
            return Ok(self);
        }
        let verdicts = std::mem::take(&mut self.verdicts);
        self.retain(|index| !verdicts.contains_key(&index))
    }
}
