//! The `sink:` settings, from JSON to validated types.

pub mod connection;
mod files;
mod load;
mod method;
mod read;
mod rules;

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use schemars::JsonSchema;

use crate::base::{Error, Ident, Result, SqlType, TableName};
use connection::{Connection, ConnectionSettings};
pub use files::{Compression, FileRoute, FilesSettings};
pub use load::*;
pub use rules::TableRules;

/// Where and how snowsink loads.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used; the groups are read one by one")]
struct SinkSettings {
    #[serde(flatten)]
    connection: ConnectionSettings,
    #[serde(flatten)]
    load: LoadSettings,
    #[serde(flatten)]
    files: FilesSettings,
}

pub struct Config {
    /// An error here means that none is configured, which a dry run allows.
    pub connection: Result<Connection>,
    pub load: LoadSettings,
    pub files: FilesSettings,
    /// The table that the user named.
    pub table: Option<TableName>,
    pub timezone: Option<TimeZone>,
    database: Ident,
    schema: Ident,
    tables: BTreeMap<TableName, TableRules>,
}

impl Config {
    pub fn parse(json: &str) -> Result<Self> {
        let mut settings = read::object(json)?;
        let connection = read::take::<ConnectionSettings>(&mut settings);
        let load = read::take::<LoadSettings>(&mut settings);
        let files = read::take::<FilesSettings>(&mut settings);
        let given = method::Given::new(&load, &files);
        if let Some(key) = settings.keys().next() {
            let known = [
                read::keys::<ConnectionSettings>(),
                read::keys::<LoadSettings>(),
                read::keys::<FilesSettings>(),
            ]
            .concat();
            return Err(read::unknown_key("sink", key, known.into_iter()));
        }
        let configured = ["account", "dsn", "auth"].iter().any(|key| connection.contains_key(*key));
        let table = load.get("table").and_then(|table| table.as_str());
        let connection = read::parse::<ConnectionSettings>(connection)?.validate(table);
        let (database, schema) = match &connection {
            Ok(connection) => (connection.database.clone(), connection.schema.clone()),
            Err(error) if configured => return Err(error.clone()),
            Err(_) => (Ident::own("DB"), Ident::own("PUBLIC")),
        };
        let load: LoadSettings = read::parse(load)?;
        let timezone = load.timezone.as_deref().map(timezone).transpose()?;
        let (files, tables) = (read::parse(files)?, BTreeMap::new());
        let mut config =
            Self { connection, load, files, table: None, timezone, database, schema, tables };
        config.table =
            config.load.table.as_deref().map(|name| config.table_name(name)).transpose()?;
        for (name, own) in &config.load.tables {
            let rules = TableRules::new(&config.load, own);
            rules.validate().map_err(|error| error.during(format!("`sink.tables.{name}`")))?;
            config.tables.insert(config.table_name(name)?, rules);
        }
        given.check(&config)?;
        config.validate()?;
        Ok(config)
    }

    pub fn json_schema() -> serde_json::Value {
        read::schema::<SinkSettings>()
    }

    pub fn table_name(&self, text: &str) -> Result<TableName> {
        TableName::parse(text, &self.database, &self.schema)
            .map_err(|cause| Error::config(format!("the table's name is wrong: {cause}")))
    }

    /// The table for a name that is not written as SQL, such as a file's stem.
    pub fn table_called(&self, name: &str) -> Result<TableName> {
        let listed = self.tables.keys().find(|table| table.name.as_str() == name);
        let name = Ident::exact(name.to_uppercase())
            .map_err(|cause| Error::config(cause).advise("name a table with `table` (--table)"))?;
        let by_name = self.tables.keys().find(|table| table.name == name);
        let default = || TableName {
            database: self.database.clone(),
            schema: self.schema.clone(),
            name: name.clone(),
        };
        Ok(listed.or(by_name).cloned().unwrap_or_else(default))
    }

    /// A table of our own, which lives beside the user's.
    pub fn own_table(&self, name: String) -> TableName {
        let (database, schema) = match &self.table {
            Some(table) => (table.database.clone(), table.schema.clone()),
            None => (self.database.clone(), self.schema.clone()),
        };
        TableName { database, schema, name: Ident::own(name) }
    }

    pub fn rules(&self, table: &TableName) -> Result<TableRules> {
        let rules = self.tables.get(table).cloned().unwrap_or_else(|| self.shared_rules());
        rules.validate().map_err(|error| error.during(format!("table {}", table.label())))?;
        Ok(rules)
    }

    /// The rules of every table that a load may write.
    pub fn all_rules(&self) -> impl Iterator<Item = TableRules> {
        self.tables.values().cloned().chain([self.shared_rules()])
    }

    pub fn evolves(&self) -> bool {
        self.load.evolve.unwrap_or(true)
    }

    pub fn widens(&self) -> bool {
        self.load.on_type_conflict == OnTypeConflict::Widen
    }

    fn shared_rules(&self) -> TableRules {
        TableRules::new(&self.load, &TableSettings::default())
    }

    fn validate(&self) -> Result<()> {
        if self.tables.is_empty() {
            self.shared_rules().validate()?;
        }
        if self.widens() && !self.evolves() {
            return Err(Error::config(
                "`on_type_conflict: widen` cannot be used with `evolve: false`",
            ));
        }
        if self.load.op_field.is_some() && !self.all_rules().any(|rules| rules.mode.takes_changes())
        {
            return Err(Error::config("`op_field` needs mode cdc or cdc_append"));
        }
        self.load.columns.iter().try_for_each(|(field, settings)| {
            column_fault(settings).map_or(Ok(()), |fault| {
                Err(Error::config(format!("`sink.columns.{field}`: {fault}")))
            })
        })
    }
}

fn timezone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        Error::config(format!("`sink.timezone`: {name:?} is not a zone such as UTC or Europe/Oslo"))
    })
}

fn column_fault(settings: &ColumnSettings) -> Option<&'static str> {
    let pattern = settings.format.as_deref().filter(|format| *format != "base64");
    let temporal = settings.declared.as_ref().is_none_or(|declared| {
        matches!(declared, SqlType::Date | SqlType::Time(_) | SqlType::Timestamp(..))
    });
    if settings.format.is_some() && settings.epoch.is_some() {
        Some("give `format` or `epoch`, not both")
    } else if pattern.is_some_and(|pattern| !pattern.contains('%')) {
        Some("`format` must be `base64`, or a strftime pattern such as %d/%m/%Y")
    } else if (pattern.is_some() || settings.epoch.is_some()) && !temporal {
        Some("a date `format` or an `epoch` needs a date, time or timestamp `type`")
    } else {
        None
    }
}
