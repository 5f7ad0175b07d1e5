use std::fmt::Write;

use crate::base::{Error, Ident, TableName, literal};

/// Whether a block ended with its `fenced` exception. Snowflake spells the number with or without
/// its sign and padding.
pub fn is_fenced(error: &Error) -> bool {
    error.code.as_deref().is_some_and(|code| code.trim_start_matches(['-', '0']) == "20001")
}

/// Whether a block was stopped from outside: cancelled, timed out, or ended by an incident. Its
/// COMMIT is a statement of its own, which may have run just before.
pub fn was_cut_off(error: &Error) -> bool {
    let stopped = ["000603", "000604", "000630"].iter().any(|code| error.has_code(code));
    stopped && !error.message.contains("Uncaught exception")
}

/// What Snowflake must report of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    Anything,
    Affected(u64),
    /// The sum of a COPY's `rows_loaded`.
    Loaded(u64),
    /// That it moved the scope's one row.
    Fence,
}

#[derive(Clone)]
pub struct Step {
    pub sql: String,
    pub binds: Vec<String>,
    pub expect: Expect,
}

impl Step {
    pub fn new(sql: String) -> Self {
        Self { sql, binds: Vec::new(), expect: Expect::Anything }
    }

    pub fn expecting(self, expect: Expect) -> Self {
        Self { expect, ..self }
    }
}

/// Everything that a commit runs once its tables are ready.
#[derive(Default)]
pub struct Plan {
    /// Whether steps may have binds, which holds only for a statement that runs alone.
    pub takes_binds: bool,
    /// The fence rules out a second load, so COPY need not consult its load history; whether a
    /// rollback erases that history is not documented.
    pub is_fenced: bool,
    /// A table logs errors, and would set a bad row aside instead of failing the statement.
    pub logs_errors: bool,
    /// Fills work tables, outside the transaction.
    pub setup: Vec<Step>,
    pub transaction: Vec<Step>,
    /// The columns of each table whose stored values the transaction relies on.
    pub stored_reads: Vec<(TableName, Vec<Ident>)>,
    /// To drop afterwards.
    pub work_tables: Vec<TableName>,
}

impl Plan {
    pub fn runs_alone(&self) -> bool {
        self.transaction.len() == 1 && !self.is_fenced && !self.logs_errors
    }

    /// The transaction as one statement, so that a client that dies holds no lock.
    pub fn request(&self) -> Step {
        match &self.transaction[..] {
            [only] if self.runs_alone() => only.clone(),
            _ => self.request_after([]),
        }
    }

    /// As [`Plan::request`], with other steps at the start of the transaction.
    pub fn request_after(&self, first: impl IntoIterator<Item = Step>) -> Step {
        // The block is a literal, not `$$`-quoted, because a name or a value may hold `$$`.
        Step::new(format!("EXECUTE IMMEDIATE {}", literal(&self.block(&Vec::from_iter(first)))))
    }

    pub fn block(&self, first: &[Step]) -> String {
        let mut block = String::from(
            "DECLARE\n  loaded INTEGER;\n  \
             fenced EXCEPTION (-20001, 'snowsink: another writer has the scope');\n  \
             miscounted EXCEPTION (-20002, 'snowsink: the rows loaded are not as many as the rows sent');\n\
             BEGIN\n",
        );
        if self.logs_errors {
            block += "  ALTER SESSION SET OPT_OUT_ERROR_LOGGING = TRUE;\n";
        }
        block += "  BEGIN TRANSACTION;\n";
        for Step { sql, expect, .. } in first.iter().chain(&self.transaction) {
            let _ = writeln!(block, "  {sql};");
            let _ = match expect {
                Expect::Anything => Ok(()),
                Expect::Fence => {
                    writeln!(block, "  IF (SQLROWCOUNT <> 1) THEN RAISE fenced; END IF;")
                }
                Expect::Affected(rows) => {
                    writeln!(block, "  IF (SQLROWCOUNT <> {rows}) THEN RAISE miscounted; END IF;")
                }
                // The column is `rows_loaded`, which an account that folds quoted names could not name.
                Expect::Loaded(rows) => writeln!(
                    block,
                    "  SELECT COALESCE(SUM($4), 0) INTO :loaded FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()));\n  \
                     IF (loaded <> {rows}) THEN RAISE miscounted; END IF;"
                ),
            };
        }
        block + "  COMMIT;\nEXCEPTION\n  WHEN OTHER THEN\n    ROLLBACK;\n    RAISE;\nEND"
    }
}
