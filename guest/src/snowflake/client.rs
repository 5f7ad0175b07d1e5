use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::credentials::Credentials;
use super::session::{self, Session};
use super::{Rows, Statement, fault, sql_api};
use crate::base::{Error, Kind, Method, Platform, Request, Response, Result, Secret, TableName};
use crate::config::connection::{Connection, Login};
use crate::http::{self, Exchange, header};

/// The SQL API's answer to a command that it does not run.
const NOT_SUPPORTED: &str = "391911";
/// Its answer to every request of a user or an account that has AUTOCOMMIT off.
const NEEDS_AUTOCOMMIT: &str = "391913";
/// The most that Snowflake takes for STATEMENT_TIMEOUT_IN_SECONDS.
const MAX_TIMEOUT_SECONDS: u64 = 604_800;

/// One login's way to one account. It logs out when dropped.
pub struct Client {
    platform: Rc<dyn Platform>,
    connection: Connection,
    query_tag: RefCell<String>,
    pub(super) credentials: Credentials,
    pub(super) session: Session,
    pub(super) outlived_interrupt: Cell<bool>,
}

impl Client {
    /// Makes no request. A token in `fresh_token` replaces the config's.
    pub fn new(
        platform: Rc<dyn Platform>,
        connection: Connection,
        fresh_token: Rc<RefCell<Option<Secret>>>,
    ) -> Result<Self> {
        Ok(Self {
            credentials: Credentials::new(&connection, fresh_token)?,
            platform,
            connection,
            query_tag: RefCell::new("snowsink".to_owned()),
            session: Session::default(),
            outlived_interrupt: Cell::new(false),
        })
    }

    pub fn platform(&self) -> &dyn Platform {
        self.platform.as_ref()
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn set_query_tag(&self, tag: String) {
        self.query_tag.replace(tag);
    }

    /// Runs a statement to its end, in UTC. No state carries over from one to the next.
    pub fn run(&self, statement: &Statement) -> Result<Rows> {
        // A heartbeat that fails says nothing of a statement that an earlier call sent.
        if !statement.once.as_ref().is_some_and(|once| once.resumed) {
            self.keep_alive()?;
        }
        let rows = match self.connection.login {
            Login::Password { .. } => session::run(self, statement),
            _ => sql_api::run(self, statement).or_else(|error| {
                if is_turned_away(&error) { session::run(self, statement) } else { Err(error) }
            }),
        };
        let interrupted = self.outlived_interrupt.take();
        Ok(Rows { interrupted, ..rows? })
    }

    /// Runs `create`, making the schema of `object` if that is missing. Asking for a schema that
    /// exists would need a privilege that the role may lack.
    pub fn create(&self, object: &TableName, create: &str) -> Result<Rows> {
        let run = |sql: &str| self.run(&Statement::new(sql));
        match run(create) {
            Err(error) if fault::is_missing(&error) => {
                run(&format!("CREATE SCHEMA IF NOT EXISTS {}", object.schema_sql()))?;
                run(create)
            }
            created => created,
        }
    }

    /// Sends a PUT, whose reply says where and how to upload.
    pub fn describe_put(&self, statement: &Statement) -> Result<serde_json::Value> {
        session::describe_put(self, statement)
    }

    /// Starts the login that a PUT will need.
    pub fn expect_put(&self) {
        self.session.log_in_ahead(self);
    }

    /// Sends the session's heartbeat, if one is wanted and due.
    pub fn keep_alive(&self) -> Result<()> {
        self.session.keep_alive(self)
    }

    /// Ends the session, and with it any transaction that a block has left open.
    pub fn log_out(&self) {
        self.session.log_out(self);
    }

    pub fn exchange(&self) -> Exchange<'_> {
        Exchange::new(self.platform(), self.connection.retry)
    }

    pub fn new_uuid(&self) -> String {
        http::uuid(http::random(self.platform()))
    }

    pub(super) fn query_tag(&self) -> String {
        self.query_tag.borrow().clone()
    }

    /// `poll_timeout`, as Snowflake is told of it.
    pub(super) fn timeout_seconds(&self) -> Option<u64> {
        self.connection.poll_timeout.map(|limit| limit.as_secs().min(MAX_TIMEOUT_SECONDS))
    }

    /// A JSON request to the account, without credentials.
    pub(super) fn request<'a>(&self, method: Method, path: &str, body: &'a [u8]) -> Request<'a> {
        Request {
            method,
            url: Secret::new(format!("{}{path}", self.connection.origin)),
            headers: vec![
                header("content-type", "application/json"),
                header("accept", "application/json"),
            ],
            body,
        }
    }

    /// Calls a REST service of the account. `path` is given the number of earlier attempts.
    pub(super) fn call(
        &self,
        exchange: &mut Exchange,
        method: Method,
        path: impl Fn(u32) -> String,
        body: &[u8],
    ) -> Result<Response> {
        self.authorized(exchange, |sent| self.request(method, &path(sent), body))
    }

    /// Sends with the login's bearer token. A refusal of that is an error; no other status is.
    pub(super) fn authorized<'a>(
        &self,
        exchange: &mut Exchange,
        build: impl Fn(u32) -> Request<'a>,
    ) -> Result<Response> {
        let mut send = || {
            exchange.send(|sent| {
                let mut request = build(sent);
                request.headers.extend(self.credentials.rest_headers(self.platform())?);
                Ok(request)
            })
        };
        let mut response = send()?;
        if response.status == 401 && self.credentials.renew() {
            response = send()?;
        }
        if response.status == 401 {
            return Err(self.credentials.refused(fault::refusal(&response)));
        }
        Ok(response)
    }
}

/// Whether the SQL API ran none of a statement that a session would run. It has no way to turn
/// AUTOCOMMIT on, and promises BEGIN and ALTER SESSION only in a request of several statements:
/// <https://docs.snowflake.com/en/developer-guide/sql-api/intro#limitations-of-the-sql-api>.
fn is_turned_away(error: &Error) -> bool {
    error.kind == Kind::Failed
        && (error.has_code(NOT_SUPPORTED) || error.has_code(NEEDS_AUTOCOMMIT))
}

impl Drop for Client {
    fn drop(&mut self) {
        self.log_out();
    }
}
