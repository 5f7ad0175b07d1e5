//! Streams whose records carry their own position: a Kafka offset, or a field that rises.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jaq_json::Val;

use super::{Progress, Step, Token};
use crate::config::Format;
use crate::page::{Error, Page, Result, Verdict};
use crate::route::{Moment, Program, Records};
use crate::source::Reader;
use crate::source::kcat::Envelope;

pub(crate) struct Positions {
    /// Stands at the last record that was let through, or else where the scope stood.
    token: Token,
    /// Reads the position field.
    program: Option<Program>,
    /// The field's value in the record before, loaded or not.
    previous: Option<String>,
    /// Where the scope stood when the run began.
    start: Token,
    /// For each partition, the offsets that each input of this run has covered.
    covered: BTreeMap<String, Vec<(String, RangeInclusive<u64>)>>,
}

impl Positions {
    /// None means that the scope goes by files.
    pub(in crate::pipeline) fn choose(
        first: &Reader,
        field: Option<&str>,
        last: Option<Token>,
    ) -> Result<Option<Self>> {
        let fresh = match (field, first.format()) {
            (_, Format::DeadLetters) => None,
            (Some(_), Format::Debezium) => {
                return Err(Error::config(
                    "log positions do not rise with every event, so Debezium input resumes by \
                     file or Kafka offset; remove input.position_field",
                ));
            }
            (Some(field), _) => {
                Some(Token::Field { field: field.to_owned(), value: String::new() })
            }
            (None, _) => first
                .is_kcat()
                .then(|| Token::Kafka { offsets: BTreeMap::new(), gaps: BTreeMap::new() }),
        };
        let basis = |token: Option<&Token>| match token {
            None | Some(Token::Files { .. }) => "files".to_owned(),
            Some(Token::Kafka { .. }) => "Kafka offsets".to_owned(),
            Some(Token::Field { field, .. }) => format!("the field {field}"),
        };
        let (was, now) = (basis(last.as_ref()), basis(fresh.as_ref()));
        if last.is_some() && was != now {
            return Err(Error::config(format!(
                "the scope resumes by {was}, and this input by {now}; use another scope"
            )));
        }
        let Some(fresh) = fresh else { return Ok(None) };
        let program = field.map(|field| {
            let quoted = format!(".[{}]", serde_json::Value::from(field));
            Program::compile(
                "input.position_field",
                if field.starts_with('.') { field } else { &quoted },
            )
        });
        let start = last.unwrap_or(fresh);
        Ok(Some(Self {
            token: start.clone(),
            start,
            covered: BTreeMap::new(),
            program: program.transpose()?,
            previous: None,
        }))
    }

    /// Leaves out the records that the scope has loaded.
    pub(in crate::pipeline) fn sift(&mut self, mut page: Page) -> Result<(Page, Progress)> {
        let token = self.token.clone();
        let mut steps = match &self.program {
            Some(program) => values(program, &mut page)?,
            None => offsets(&page)?,
        };
        let mut is_new = vec![true; steps.len()];
        let mut settled = 0;
        for (index, step) in steps.iter().enumerate() {
            let Some(step) = step else { continue };
            if self
                .is_new(step, &page.source)
                .map_err(|why| Error::bad_data(why).at(&page.source, page.line(index)))?
            {
                self.token.take_step(step);
            } else {
                // In one sequence, bad records before a loaded one were dealt with by its commit.
                let from = if self.program.is_some() { settled } else { index };
                is_new[from..=index].fill(false);
            }
            settled = index + 1;
        }
        let mut kept = is_new.iter();
        steps.retain(|_| kept.next() == Some(&true));
        Ok((page.retain(|index| is_new[index as usize])?, Progress::Records { token, steps }))
    }

    fn is_new(&mut self, step: &Step, source: &str) -> Result<bool, String> {
        match (&self.token, step) {
            (Token::Kafka { offsets, gaps }, Step::Offset(partition, offset)) => {
                let covered = self.covered.entry(partition.clone()).or_default();
                if offsets.get(partition).is_none_or(|last| offset > last) {
                    match covered.last_mut() {
                        Some((input, span)) if input == source => *span = *span.start()..=*offset,
                        _ => covered.push((source.to_owned(), *offset..=*offset)),
                    }
                    return Ok(true);
                }
                let loaded_before = matches!(&self.start, Token::Kafka { offsets, .. }
                    if offsets.get(partition).is_some_and(|last| offset <= last));
                let mut gaps = gaps.get(partition).into_iter().flatten();
                if !gaps.any(|(first, last)| (first..=last).contains(&offset))
                    && (loaded_before || covered.iter().any(|(_, span)| span.contains(offset)))
                {
                    return Ok(false);
                }
                Err(format!(
                    "offset {offset} of {partition} comes after later ones, and would be lost; \
                     give the input in order of offset, or load the late part under another scope"
                ))
            }
            (Token::Field { field, value: last }, Step::Value(value)) => {
                let follows = |other: &str| match compare(value, other) {
                    Some(order) => Ok(order.is_gt()),
                    None => {
                        Err(format!("{field} mixes numbers and text: {other:.60}, {value:.60}"))
                    }
                };
                if let Some(previous) = self.previous.replace(value.clone())
                    && !follows(&previous)?
                {
                    return Err(format!(
                        "{field} must rise with every record (input.position_field), but \
                         {value:.60} follows {previous:.60}"
                    ));
                }
                Ok(last.is_empty() || follows(last)?)
            }
            _ => unreachable!("steps are made for their token"),
        }
    }
}

fn offsets(page: &Page) -> Result<Vec<Option<Step>>> {
    let Some(envelopes) = page.originals.as_ref().filter(|originals| originals.spelling.kcat)
    else {
        let fault = Error::bad_data("the scope resumes by Kafka offset, and this is not `kcat -J`");
        return if page.is_empty() {
            Ok(Vec::new())
        } else {
            Err(fault.at(&page.source, page.line(0)))
        };
    };
    let step = |index| {
        let Envelope { topic, partition, offset, .. } =
            Envelope::parse(envelopes.get(index)).ok()?;
        Some(Step::Offset(format!("{topic}/{partition}"), offset))
    };
    Ok((0..page.len()).map(step).collect())
}

/// A record without a usable value is rejected.
fn values(program: &Program, page: &mut Page) -> Result<Vec<Option<Step>>> {
    let (records, moment) = (Records::new(page)?, Moment::new());
    let value = |index| {
        let value =
            records.get(index)?.and_then(|record| program.first(record, &records, index, &moment));
        Some(value.and_then(|value| match value {
            Val::TStr(text) if !text.is_empty() => Ok(String::from_utf8_lossy(&text).into_owned()),
            Val::Num(_) if number(&value.to_string()).is_some() => Ok(value.to_string()),
            other => Err(format!(
                "input.position_field is {:.60} here, not text or a plain number",
                other.to_string()
            )),
        }))
    };
    let values: Vec<_> = (0..page.len()).map(value).collect();
    let step = |(index, value): (u32, Option<Result<String, String>>)| {
        value?
            .map_err(|reason| page.verdicts.insert(index, Verdict::Reject(reason)))
            .ok()
            .map(Step::Value)
    };
    Ok((0..).zip(values).map(step).collect())
}

/// Numbers compare exactly, also when they come as text, and other text by its bytes.
fn compare(a: &str, b: &str) -> Option<Ordering> {
    match (number(a), number(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        (None, None) => Some(a.cmp(b)),
        _ => None,
    }
}

/// An integer, or a decimal that is not negative, as its whole part and its fraction's digits.
fn number(text: &str) -> Option<(i128, &str)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let plain = fraction.bytes().all(|byte| byte.is_ascii_digit() && !whole.starts_with('-'));
    Some((whole.parse().ok().filter(|_| plain)?, fraction.trim_end_matches('0')))
}
