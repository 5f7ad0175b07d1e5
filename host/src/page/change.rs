//! What a record does to its table, for callers who know.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Insert,
    Update,
    Delete,
    /// The record itself is ignored.
    Truncate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub op: Op,
    /// The source's log position. It is kept in a change history, and orders nothing.
    pub position: Option<String>,
    /// Fields whose stored value is to be kept.
    pub unchanged: Vec<String>,
}

impl From<Op> for Change {
    fn from(op: Op) -> Self {
        Self { op, position: None, unchanged: Vec::new() }
    }
}
