//! What a table looks like, and which of its columns a field belongs to.

use std::collections::HashMap;

use crate::base::{Error, Ident, Result, SqlType};
use crate::config::ColumnCase;

/// Columns and tables of our own start with this.
pub const OWN_PREFIX: &str = "_SNOWSINK_";
pub const DELETED: &str = "_SNOWSINK_DELETED";
/// Holds a column's values while it is being rebuilt with a wider type.
pub const REBUILDING_PREFIX: &str = "_SNOWSINK_NEW_";
/// Followed by a number, `_` and the name: a column as it was before it was rebuilt.
pub const RETIRED_PREFIX: &str = "_SNOWSINK_OLD_";
/// Far above what Snowflake handles well.
pub const MAX_COLUMNS: usize = 20_000;

/// Snowflake refuses these as column names even in quotes.
/// <https://docs.snowflake.com/en/sql-reference/reserved-keywords>
const REFUSED_NAMES: [&str; 7] = [
    "CONSTRAINT",
    "CURRENT_DATE",
    "CURRENT_TIME",
    "CURRENT_TIMESTAMP",
    "CURRENT_USER",
    "LOCALTIME",
    "LOCALTIMESTAMP",
];

#[derive(Clone, Debug)]
pub struct TableColumn {
    pub name: Ident,
    pub ty: SqlType,
    pub nullable: bool,
    pub fallback: Fallback,
    pub collation: Option<String>,
}

impl TableColumn {
    pub fn new(name: Ident, ty: SqlType) -> Self {
        Self { name, ty, nullable: true, fallback: Fallback::Null, collation: None }
    }
}

/// What a column holds when an insert gives it nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Fallback {
    Null,
    /// The SQL of its DEFAULT.
    Default(String),
    /// A value that only Snowflake can make: an identity, or one from the row's other columns.
    Generated,
}

/// A table's columns, in order.
#[derive(Clone, Debug, Default)]
pub struct Description {
    columns: Vec<TableColumn>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl Description {
    pub fn columns(&self) -> &[TableColumn] {
        &self.columns
    }

    pub fn push(&mut self, column: TableColumn) -> usize {
        let at = self.columns.len();
        self.by_folded_name.entry(column.name.as_str().to_uppercase()).or_default().push(at);
        self.columns.push(column);
        at
    }

    pub fn named(&self, name: &str) -> Option<&TableColumn> {
        let alike = self.by_folded_name.get(&name.to_uppercase())?;
        alike.iter().map(|at| &self.columns[*at]).find(|column| column.name.as_str() == name)
    }

    /// The name that `column` is about to take, if a rebuild stopped just short of that.
    pub fn rebuilt_name<'c>(&self, column: &'c TableColumn) -> Option<&'c str> {
        column
            .name
            .as_str()
            .strip_prefix(REBUILDING_PREFIX)
            .filter(|name| self.named(name).is_none())
    }

    /// The columns that records can go to, as they will be once any rebuild is finished.
    pub fn settled(&self) -> Self {
        let settle = |column: &TableColumn| match self.rebuilt_name(column) {
            Some(name) => Some(TableColumn { name: Ident::own(name), ..column.clone() }),
            None => {
                let ours = [REBUILDING_PREFIX, RETIRED_PREFIX]
                    .map(|own| column.name.as_str().starts_with(own));
                (!ours.contains(&true)).then(|| column.clone())
            }
        };
        self.columns.iter().filter_map(settle).collect()
    }

    /// The column with this very name, else the one that has it in another case.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let folded = name.to_uppercase();
        let Some(alike) = self.by_folded_name.get(&folded) else {
            return if is_refused(&folded) { self.find(&format!("_{name}")) } else { Ok(None) };
        };
        let exact = alike.iter().find(|at| self.columns[**at].name.as_str() == name);
        match (exact, &alike[..]) {
            (Some(at), _) | (None, [at]) => Ok(Some(*at)),
            (None, _) => {
                let [a, b] = [0, 1].map(|index| &self.columns[alike[index]].name);
                let error =
                    Error::bad_record(format!("field {name:?} matches both columns {a} and {b}"));
                Err(error.advise("choose one with `rename` under `columns`"))
            }
        }
    }
}

impl FromIterator<TableColumn> for Description {
    fn from_iter<I: IntoIterator<Item = TableColumn>>(columns: I) -> Self {
        let mut description = Self::default();
        columns.into_iter().for_each(|column| _ = description.push(column));
        description
    }
}

pub fn is_refused(name: &str) -> bool {
    REFUSED_NAMES.iter().any(|refused| refused.eq_ignore_ascii_case(name))
}

/// The name to give a new column for `field`.
pub fn new_name(field: &str, case: ColumnCase) -> Result<Ident> {
    let prefix = if is_refused(field) { "_" } else { "" };
    let name = match case {
        ColumnCase::Upper => format!("{prefix}{}", field.to_uppercase()),
        ColumnCase::Preserve => format!("{prefix}{field}"),
    };
    Ident::exact(name).map_err(|cause| {
        Error::bad_record(format!("a field cannot become a column: {cause}"))
            .advise("use `rename` or `skip` under `columns`")
    })
}
