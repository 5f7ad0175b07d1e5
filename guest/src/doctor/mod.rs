//! Tries a connection step by step, without loading a row or waking a warehouse.

mod grants;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use grants::Role;

use crate::base::{Error, Ident, Method, Platform, Request, Result, Secret, TableName, literal};
use crate::config::connection::{Connection, Context, Login, StageName};
use crate::http::{self, Exchange};
use crate::snowflake::key::PrivateKey;
use crate::snowflake::{Client, Rows, Statement};
use crate::stage::Stage;

/// Snowflake can refuse a JWT that seems a minute old, and a request takes some of that.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(45);
/// The user is waiting, and can ask again.
const MAX_ATTEMPTS: u32 = 3;

pub struct Finding {
    pub name: String,
    pub ok: bool,
    pub advice: String,
}

/// What the configured method uses.
#[derive(Clone, Copy)]
pub struct Needs {
    pub stage: bool,
    pub warehouse: bool,
}

/// Stops at the first failure that later steps depend on.
pub fn check(
    platform: Rc<dyn Platform>,
    mut connection: Connection,
    fresh_token: Rc<RefCell<Option<Secret>>>,
    table: Option<&TableName>,
    needs: Needs,
) -> Vec<Finding> {
    connection.retry.attempts = connection.retry.attempts.min(MAX_ATTEMPTS);
    let mut doctor = Doctor { platform, connection, fresh_token, findings: Vec::new() };
    doctor
        .reach()
        .and_then(|()| doctor.log_in())
        .and_then(|role| doctor.inspect(&role, table, needs));
    doctor.findings
}

struct Doctor {
    platform: Rc<dyn Platform>,
    connection: Connection,
    fresh_token: Rc<RefCell<Option<Secret>>>,
    findings: Vec<Finding>,
}

impl Doctor {
    fn note(&mut self, name: &str, result: Result<String>) -> Option<()> {
        let ok = result.is_ok();
        let advice = result.unwrap_or_else(|error| match &error.code {
            Some(code) => format!("{error} (Snowflake's code {code})"),
            None => error.message,
        });
        self.findings.push(Finding { name: name.to_owned(), ok, advice });
        ok.then_some(())
    }

    /// Notes a step that later ones take a value from.
    fn learn<T>(&mut self, name: &str, result: Result<(T, String)>) -> Option<T> {
        match result {
            Ok((value, found)) => self.note(name, Ok(found)).map(|()| value),
            Err(error) => self.note(name, Err(error)).and(None),
        }
    }

    fn reach(&mut self) -> Option<()> {
        if let Login::KeyPair { key, passphrase, .. } = &self.connection.login {
            let key = PrivateKey::parse(key, passphrase.as_ref());
            self.note(
                "key",
                key.map(|key| format!("an RSA key with the fingerprint {}", key.fingerprint())),
            )?;
        }
        let origin = self.connection.origin.clone();
        let url = Secret::new(format!("{origin}/"));
        let response = Exchange::new(self.platform.as_ref(), self.connection.retry)
            .send(|_| {
                Ok(Request {
                    method: Method::Get,
                    url: url.clone(),
                    headers: Vec::new(),
                    body: &[],
                })
            })
            .map_err(|error| {
                error.advise("check `account`, and HTTPS_PROXY if this network needs a proxy")
            });
        // Only the server's reply can tell that the clock is wrong.
        if let Some(theirs) =
            response.as_ref().ok().and_then(|reply| http::parse_date(reply.header("date")?))
        {
            self.note("clock", clock(self.platform.now(), theirs));
        }
        self.note("network", response.map(|_| format!("{origin} answers")))
    }

    /// Adds one part of the context at a time, so that a refusal has one cause.
    fn log_in(&mut self) -> Option<Role> {
        let user = self.ask(Context::default(), "CURRENT_USER()").and_then(|(_, user)| {
            let user = user.ok_or_else(|| Error::failed("Snowflake did not say who logged in"))?;
            let found = format!("logged in as {}", user.as_str());
            Ok((user, found))
        });
        let user = self.learn("login", user)?;

        let wanted = self.connection.context.role.clone();
        let role = match self
            .ask(Context { role: wanted.clone(), ..Context::default() }, "CURRENT_ROLE()")
        {
            Ok((client, Some(name))) => Role::read(client, name).map(|role| {
                let found = format!("using the role {}", role.name.as_str());
                (role, found)
            }),
            Ok((_, None)) => Err(Error::config("the user has no default role; set `role`")),
            Err(error) => Err(match wanted {
                Some(role) => {
                    error.advise(format!("to grant it, run GRANT ROLE {role} TO USER {user}"))
                }
                None => error,
            }),
        };
        self.learn("role", role)
    }

    fn ask(&self, context: Context, function: &str) -> Result<(Rc<Client>, Option<Ident>)> {
        let connection = Connection { context, ..self.connection.clone() };
        let client = Client::new(self.platform.clone(), connection, self.fresh_token.clone())?;
        let name = current(&client, function)?;
        Ok((Rc::new(client), name))
    }

    fn inspect(&mut self, role: &Role, table: Option<&TableName>, needs: Needs) -> Option<()> {
        if needs.warehouse || self.connection.context.warehouse.is_some() {
            self.note("warehouse", warehouse(role, self.connection.context.warehouse.as_ref()));
        }
        let (database, schema) = match table {
            Some(table) => (table.database.clone(), table.schema.clone()),
            None => (self.connection.database.clone(), self.connection.schema.clone()),
        };
        self.note("database", self::database(role, &database))?;
        let has_schema = self.learn("schema", self::schema(role, &database, &schema))?;
        if let Some(table) = table {
            self.note("table", self::table(role, table, has_schema));
        }
        if needs.stage {
            self.note("stage", stage(role));
        }
        Some(())
    }
}

fn current(client: &Client, function: &str) -> Result<Option<Ident>> {
    let rows = client.run(&Statement::new(format!("SELECT {function} AS \"NAME\"")))?;
    Ok(rows.get(0, "name").map(Ident::own))
}

/// The row of `SHOW <kind>` for one name, if the role can see it.
fn show(role: &Role, kind: &str, name: &Ident, within: &str) -> Result<Option<Rows>> {
    // LIKE has wildcards, and ignores case.
    let pattern = literal(&name.as_str().replace('\\', "_"));
    let mut rows =
        role.client.run(&Statement::new(format!("SHOW {kind} LIKE {pattern}{within}")))?;
    let found = (0..rows.rows.len()).find(|&row| rows.get(row, "name") == Some(name.as_str()));
    Ok(found.map(|row| Rows { rows: vec![rows.rows.swap_remove(row)], ..rows }))
}

fn clock(ours: Duration, theirs: Duration) -> Result<String> {
    let seconds = ours.abs_diff(theirs).as_secs();
    if ours.abs_diff(theirs) <= MAX_CLOCK_SKEW {
        return Ok(format!("within {} s of Snowflake's", seconds + 1));
    }
    let side = if ours < theirs { "behind" } else { "ahead of" };
    Err(Error::config(format!(
        "this machine's clock is {seconds} s {side} Snowflake's, which breaks logins and uploads; set it by NTP"
    )))
}

fn warehouse(role: &Role, configured: Option<&Ident>) -> Result<String> {
    let name = match configured {
        Some(name) => name.clone(),
        None => current(&role.client, "CURRENT_WAREHOUSE()")?
            .ok_or_else(|| Error::config("the user has no default warehouse; set `warehouse`"))?,
    };
    let found =
        show(role, "WAREHOUSES", &name, "")?.ok_or_else(|| role.unseen("WAREHOUSE", &name))?;
    role.require(&["USAGE"], "WAREHOUSE", &name.to_string())?;
    let state = found.get(0, "state").unwrap_or("in an unknown state").to_lowercase();
    if state == "suspended" && found.get(0, "auto_resume") == Some("false") {
        return Err(Error::config(format!(
            "{name} is suspended and does not resume; run ALTER WAREHOUSE {name} SET AUTO_RESUME = TRUE"
        )));
    }
    Ok(format!("{} is {state}", name.as_str()))
}

fn database(role: &Role, name: &Ident) -> Result<String> {
    show(role, "DATABASES", name, "")?.ok_or_else(|| role.unseen("DATABASE", name))?;
    role.require(&["USAGE"], "DATABASE", &name.to_string())?;
    Ok(format!("{} exists", name.as_str()))
}

/// Also tells whether it exists.
fn schema(role: &Role, database: &Ident, name: &Ident) -> Result<(bool, String)> {
    let path = format!("{database}.{name}");
    if show(role, "SCHEMAS", name, &format!(" IN DATABASE {database}"))?.is_some() {
        role.require(&["USAGE"], "SCHEMA", &path)?;
        return Ok((true, format!("{} exists", name.as_str())));
    }
    role.require(&["CREATE SCHEMA"], "DATABASE", &database.to_string())
        .map_err(|error| error.during(role.unseen("SCHEMA", &path)))?;
    Ok((false, format!("{} will be created", name.as_str())))
}

fn table(role: &Role, table: &TableName, has_schema: bool) -> Result<String> {
    let schema = table.schema_sql();
    if has_schema && show(role, "TABLES", &table.name, &format!(" IN SCHEMA {schema}"))?.is_some() {
        role.require(&["INSERT"], "TABLE", &table.to_string())?;
        return Ok(format!("{} exists", table.label()));
    }
    if has_schema {
        role.require(&["CREATE TABLE"], "SCHEMA", &schema)?;
    }
    Ok(format!("{} will be created", table.label()))
}

/// Uploads a few bytes and removes them, since only that tries the way to the storage.
fn stage(role: &Role) -> Result<String> {
    let connection = role.client.connection();
    if let (StageName::Named(name), None) = (&connection.stage, &connection.external) {
        let schema = name.schema_sql();
        if show(role, "SCHEMAS", &name.schema, &format!(" IN DATABASE {}", name.database))?
            .is_none()
        {
            return Ok(format!("{} will be created, with its schema", name.label()));
        } else if show(role, "STAGES", &name.name, &format!(" IN SCHEMA {schema}"))?.is_none() {
            role.require(&["CREATE STAGE"], "SCHEMA", &schema)?;
            return Ok(format!("{} will be created", name.label()));
        }
        role.require(&["READ", "WRITE"], "STAGE", &name.to_string())?;
    }
    let stage = Stage::new(role.client.clone());
    // Named like a load, so that a sweep takes what a failure here leaves.
    let folder = format!(
        "{}-{}",
        role.client.platform().now().as_millis(),
        role.client.new_uuid().replace('-', "")
    );
    let dir = format!("snowsink/{folder}/");
    stage.upload(&dir, "doctor", b"doctor")?;
    let is_listed = stage.directories("snowsink/")?.contains(&folder);
    if !is_listed {
        return Err(Error::config(format!(
            "a file was uploaded to {dir}, but {} does not list it; with `bulk_load`, `url` must be the stage's own URL",
            connection.stage
        )));
    }
    stage.remove(&dir)?;
    Ok(format!("{} takes files", connection.stage))
}
