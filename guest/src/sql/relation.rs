//! Typed rows for SQL to read, wherever a method has put them.

use super::{Expect, Plan, Step, ddl, list};
use crate::base::{SqlType, TableName, literal};
use crate::part::StagedFile;

/// <https://docs.snowflake.com/en/sql-reference/sql/copy-into-table#optional-parameters>
const FILES_PER_COPY: usize = 1000;
pub const SPOOL_COLUMNS: &str = "PART VARCHAR, V VARIANT";

pub enum Source {
    /// A JSON array of rows, which travels with the statement.
    Json(String),
    /// Rows that were inserted into a work table under these tags.
    Spool(TableName, Vec<String>),
    /// Parquet files in the folder that the quoted stage reference names.
    Files(String, Vec<StagedFile>),
}

/// One column of a relation.
pub struct Output {
    pub name: String,
    pub ty: SqlType,
    pub sql: String,
    /// That of the table's column, so that keys are told apart as they are there.
    pub collation: Option<String>,
}

impl Output {
    pub fn new(name: String, ty: SqlType, sql: String) -> Self {
        Self { name, ty, sql, collation: None }
    }

    fn selected(&self) -> String {
        match &self.collation {
            Some(collation) => {
                format!("COLLATE({}, {}) AS {}", self.sql, literal(collation), self.name)
            }
            None => format!("{} AS {}", self.sql, self.name),
        }
    }

    /// Text that names no collation would get the account's default one.
    fn declared(&self) -> String {
        let collation =
            matches!(self.ty, SqlType::Text(_)).then(|| self.collation.as_deref().unwrap_or(""));
        format!("{} {}{}", self.name, self.ty, ddl::collate(collation))
    }
}

/// What follows FROM, and the values of its binds.
pub struct Relation {
    pub sql: String,
    pub binds: Vec<String>,
}

/// Adds a bound JSON array, the second bind, to a work table under the tag that is the first.
pub fn spool_insert(table: &TableName) -> String {
    format!(
        "INSERT INTO {table} (PART, V) SELECT ?, VALUE FROM TABLE(FLATTEN(INPUT => PARSE_JSON(?)))"
    )
}

impl Source {
    /// How SQL refers to a staged row.
    pub fn row(&self) -> &'static str {
        match self {
            Self::Json(_) => "VALUE",
            Self::Spool(..) => "V",
            Self::Files(..) => "$1",
        }
    }

    /// The rows as they were staged; `None` for files, which only COPY reads.
    pub fn raw(&self, plan: &Plan) -> Option<Relation> {
        let flatten = |json: &str| format!("TABLE(FLATTEN(INPUT => PARSE_JSON({json})))");
        let (sql, binds) = match self {
            Self::Json(json) if plan.takes_binds => (flatten("?"), vec![json.clone()]),
            Self::Json(json) => (flatten(&literal(json)), Vec::new()),
            Self::Spool(table, tags) => (
                format!("{table} WHERE PART IN ({})", list(tags.iter().map(|tag| literal(tag)))),
                Vec::new(),
            ),
            Self::Files(..) => return None,
        };
        Some(Relation { sql, binds })
    }

    /// The steps that load the files straight into `columns` of `table`.
    pub fn copies(&self, table: &TableName, columns: &str, values: &str, force: bool) -> Vec<Step> {
        let Self::Files(location, files) = self else { return Vec::new() };
        let copy = |files: &[StagedFile]| {
            let names = list(files.iter().map(|file| literal(&file.name)));
            let sql = format!(
                "COPY INTO {table} ({columns}) FROM (SELECT {values} FROM {location}) FILES = ({names}) \
                 FILE_FORMAT = (TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE) ON_ERROR = ABORT_STATEMENT{}",
                if force { " FORCE = TRUE" } else { "" }
            );
            Step::new(sql).expecting(Expect::Loaded(files.iter().map(|file| file.rows).sum()))
        };
        files.chunks(FILES_PER_COPY).map(copy).collect()
    }

    /// A relation of `outputs`. Files are first copied into `work_table`.
    pub fn typed(&self, plan: &mut Plan, outputs: &[Output], work_table: &TableName) -> Relation {
        if let Some(Relation { sql, binds }) = self.raw(plan) {
            let outputs = list(outputs.iter().map(Output::selected));
            return Relation { sql: format!("(SELECT {outputs} FROM {sql})"), binds };
        }
        let columns = list(outputs.iter().map(Output::declared));
        let (names, values) =
            (list(outputs.iter().map(|o| &o.name)), list(outputs.iter().map(|o| &o.sql)));
        plan.work_tables.push(work_table.clone());
        plan.setup.push(Step::new(ddl::create_work_table(work_table, &columns)));
        plan.setup.extend(self.copies(work_table, &names, &values, false));
        Relation { sql: work_table.to_string(), binds: Vec::new() }
    }
}
