//! Reads objects whose keys have fixed meanings, and mostly come as they did the last time.

use super::{Lead, Scanner};
use crate::base::Result;

pub trait Meaning: Copy {
    fn of(key: &str) -> Self;
}

/// What led up to each member of the last object, and what its key meant.
pub struct Keys<M>(Vec<(Lead, M)>);

impl<M> Default for Keys<M> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<M: Meaning> Keys<M> {
    /// As [`Scanner::key`], when `count` members have been read.
    #[inline(always)]
    pub fn next(&mut self, scanner: &mut Scanner<'_>, count: usize) -> Result<Option<M>> {
        match self.0.get(count) {
            Some((lead, meaning)) if scanner.eat_lead(lead) => {
                scanner.peek();
                Ok(Some(*meaning))
            }
            None if count > 0 && scanner.eat(b'}') => Ok(None),
            _ => self.learn(scanner, count),
        }
    }

    #[inline(never)]
    fn learn(&mut self, scanner: &mut Scanner<'_>, count: usize) -> Result<Option<M>> {
        let start = scanner.at();
        let Some(key) = scanner.key(count == 0)? else { return Ok(None) };
        let known = (Lead::new(scanner.text(), start..scanner.at()), M::of(&key));
        match self.0.get_mut(count) {
            Some(old) => *old = known,
            None => self.0.push(known),
        }
        Ok(Some(known.1))
    }
}
