//! The drivers' protocol, which alone has PUT and passwords. It is not documented; this follows
//! `auth.go` and `restful.go` of <https://github.com/snowflakedb/gosnowflake>.

mod query;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

pub use query::{describe_put, run};

use super::fault::{self, Fault};
use super::{Client, as_typed};
use crate::base::{Error, Kind, Method, Pending, Result, Secret, TransportError};
use crate::config::connection::RetryPolicy;
use crate::http::{self, Exchange, header};

const TOKEN_EXPIRED: &str = "390112";
/// The session, or the master token that could renew it, is no more.
const GONE: [&str; 5] = ["390104", "390111", "390113", "390114", "390115"];
/// The shortest period that Snowflake allows.
const HEARTBEAT_PERIOD: Duration = Duration::from_secs(900);

/// Every statement stands alone, so a session can be replaced between any two.
#[derive(Default)]
pub struct Session {
    tokens: RefCell<Option<Tokens>>,
    /// A login that was sent before it was needed.
    ahead: RefCell<Option<Box<dyn Pending>>>,
    last_heartbeat: Cell<Duration>,
    statements: Cell<u64>,
}

#[derive(Clone)]
struct Tokens {
    token: Secret,
    master_token: Secret,
}

/// Failures too arrive as HTTP 200.
#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    success: bool,
    #[serde(flatten)]
    fault: Fault,
    #[serde(default)]
    data: Value,
}

impl Reply {
    fn has_code(&self, codes: &[&str]) -> bool {
        self.fault.code().is_some_and(|code| codes.contains(&code.as_str()))
    }

    fn tokens(&self) -> Result<Tokens> {
        Ok(Tokens { token: self.token("token")?, master_token: self.token("masterToken")? })
    }

    fn token(&self, name: &str) -> Result<Secret> {
        let missing = || Error::failed(format!("Snowflake's reply to a login has no {name}"));
        self.data[name].as_str().map(Secret::new).ok_or_else(missing)
    }
}

/// One request. `path` is given the number of earlier attempts.
struct Call<'a> {
    method: Method,
    path: &'a dyn Fn(u32) -> String,
    body: &'a [u8],
}

impl Call<'_> {
    fn send(
        &self,
        client: &Client,
        exchange: &mut Exchange,
        token: Option<&Secret>,
    ) -> Result<Reply> {
        let response = exchange.send(|sent| {
            let mut request = client.request(self.method, &(self.path)(sent), self.body);
            let authorization = |token: &Secret| format!("Snowflake Token=\"{}\"", token.expose());
            request
                .headers
                .extend(token.map(|token| header("authorization", authorization(token))));
            Ok(request)
        })?;
        if response.status == 200 {
            // Whatever sent a reply that cannot be read may have done the work.
            return response.json().inspect_err(|_| exchange.in_doubt = true);
        }
        let is_about_session =
            |reply: &Reply| reply.has_code(&[TOKEN_EXPIRED]) || reply.has_code(&GONE);
        response.json().ok().filter(is_about_session).ok_or_else(|| fault::refusal(&response))
    }
}

/// Runs a request that upkeep needs, apart from the statement's own, but passes an interrupt on.
fn aside<T>(
    client: &Client,
    exchange: &mut Exchange,
    work: impl FnOnce(&mut Exchange) -> Result<T>,
) -> Result<T> {
    let mut own = client.exchange();
    let result = work(&mut own);
    exchange.interrupted |= own.interrupted;
    result
}

impl Session {
    /// Logs in or renews as needed. With `may_move` false, a request that may have been acted on is
    /// not sent again in a new session, where its request id might not be known.
    fn call(
        &self,
        client: &Client,
        exchange: &mut Exchange,
        call: &Call,
        may_move: bool,
    ) -> Result<Reply> {
        let mut failure = None;
        // Enough for an expired token, then a session that has ended, then the request.
        for _ in 0..3 {
            let tokens = match self.tokens.take() {
                Some(tokens) => tokens,
                None if exchange.in_doubt && !may_move => break,
                None => aside(client, exchange, |exchange| self.log_in(client, exchange))?,
            };
            self.tokens.replace(Some(tokens.clone()));
            let reply = call.send(client, exchange, Some(&tokens.token))?;
            if reply.has_code(&[TOKEN_EXPIRED]) {
                self.tokens
                    .replace(aside(client, exchange, |exchange| renew(client, exchange, &tokens))?);
            } else if reply.has_code(&GONE) {
                self.tokens.take();
            } else {
                return Ok(reply);
            }
            failure = Some(reply.fault.into_error(None));
        }
        Err(failure
            .unwrap_or_else(|| Error::failed("the session has ended"))
            .with_kind(Kind::Retryable))
    }

    /// Sends a login, unless there is one, and leaves its answer for whatever needs the session.
    pub fn log_in_ahead(&self, client: &Client) {
        if self.tokens.borrow().is_none() && self.ahead.borrow().is_none() {
            let start = |body: String| {
                let request = client.request(Method::Post, &login_path(client), body.as_bytes());
                http::start(client.platform(), request)
            };
            self.ahead.replace(login_body(client).and_then(start).ok());
        }
    }

    /// What a login that was sent ahead gave. Its failure does not count, since the credentials may
    /// have changed since, but an interrupt does.
    fn take_ahead(&self, exchange: &mut Exchange) -> Result<Option<Tokens>> {
        match self.ahead.take().map(Pending::wait) {
            Some(Ok(response)) => Ok(response.json().and_then(|reply: Reply| reply.tokens()).ok()),
            Some(Err(TransportError::Interrupted)) => Err(exchange.interruption()),
            _ => Ok(None),
        }
    }

    fn log_in(&self, client: &Client, exchange: &mut Exchange) -> Result<Tokens> {
        self.last_heartbeat.set(client.platform().now());
        if let Some(tokens) = self.take_ahead(exchange)? {
            return Ok(tokens);
        }
        let (path, body) = (login_path(client), login_body(client)?);
        let call = Call { method: Method::Post, path: &|_| path.clone(), body: body.as_bytes() };
        let reply =
            call.send(client, exchange, None).map_err(|error| error.during("logging in"))?;
        if !reply.success {
            let error = reply.fault.into_error(None).during("logging in");
            return Err(if error.kind == Kind::Failed {
                client.credentials.refused(error)
            } else {
                error
            });
        }
        reply.tokens()
    }

    /// A guest has no timer, so this is called whenever there is work.
    pub fn keep_alive(&self, client: &Client) -> Result<()> {
        let now = client.platform().now();
        let is_due = now >= self.last_heartbeat.get() + HEARTBEAT_PERIOD;
        if client.connection().keep_alive && is_due && self.tokens.borrow().is_some() {
            self.last_heartbeat.set(now);
            let path = |_| format!("/session/heartbeat?requestId={}", client.new_uuid());
            let call = Call { method: Method::Post, path: &path, body: &[] };
            self.call(client, &mut client.exchange(), &call, true)?;
        }
        Ok(())
    }

    /// Tries once, since a session that is left behind only expires.
    pub fn log_out(&self, client: &Client) {
        let mut exchange = Exchange::new(client.platform(), RetryPolicy::ONCE);
        if let Some(tokens) = self.tokens.take().or_else(|| self.take_ahead(&mut exchange).ok()?) {
            let call = Call {
                method: Method::Post,
                path: &|_| "/session?delete=true".to_owned(),
                body: &[],
            };
            call.send(client, &mut exchange, Some(&tokens.token)).ok();
        }
    }
}

fn login_path(client: &Client) -> String {
    let context = &client.connection().context;
    let names = [
        ("roleName", &context.role),
        ("warehouse", &context.warehouse),
        ("databaseName", &context.database),
    ];
    let mut query = vec![("requestId", client.new_uuid())];
    query.extend(names.iter().filter_map(|(key, name)| Some((*key, as_typed(name.as_ref()?)))));
    format!("/session/v1/login-request{}", http::query(&query))
}

fn login_body(client: &Client) -> Result<String> {
    let connection = client.connection();
    let mut data = client.credentials.login_fields(client.platform())?;
    data["CLIENT_APP_ID"] = json!(connection.client_id.name);
    data["CLIENT_APP_VERSION"] = json!(connection.client_id.version);
    data["CLIENT_ENVIRONMENT"] =
        json!({"APPLICATION": "snowsink", "OS": "WASI", "OS_VERSION": "0.2"});
    data["ACCOUNT_NAME"] = json!(connection.account.name());
    if let Some(user) = connection.login.user() {
        data["LOGIN_NAME"] = json!(user);
    }
    data["SESSION_PARAMETERS"] = json!({
        "TIMEZONE": "UTC",
        "CLIENT_VALIDATE_DEFAULT_PARAMETERS": true,
        "CLIENT_SESSION_KEEP_ALIVE": connection.keep_alive,
        // An account may turn this off, and a statement that stands alone would be rolled back.
        "AUTOCOMMIT": true,
        "ROWS_PER_RESULTSET": 0,
    });
    if let Some(seconds) = client.timeout_seconds() {
        data["SESSION_PARAMETERS"]["STATEMENT_TIMEOUT_IN_SECONDS"] = json!(seconds);
    }
    Ok(json!({"data": data}).to_string())
}

/// `None` if only a new login can help.
fn renew(client: &Client, exchange: &mut Exchange, old: &Tokens) -> Result<Option<Tokens>> {
    let path = format!("/session/token-request?requestId={}", client.new_uuid());
    let body = json!({"oldSessionToken": old.token.expose(), "requestType": "RENEW"}).to_string();
    let call = Call { method: Method::Post, path: &|_| path.clone(), body: body.as_bytes() };
    let reply = call.send(client, exchange, Some(&old.master_token))?;
    if !reply.success {
        return Ok(None);
    }
    let master_token = reply.token("masterToken").unwrap_or_else(|_| old.master_token.clone());
    Ok(Some(Tokens { token: reply.token("sessionToken")?, master_token }))
}
