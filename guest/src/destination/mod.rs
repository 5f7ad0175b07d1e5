//! The account that a config names, as writers and committers both use it.

mod catalog;
mod chain;
mod courier;
mod definitions;
mod leftovers;
mod listing;
mod policies;
mod pool;
mod staging;
mod tags;
mod traits;

use std::cell::RefCell;
use std::rc::Rc;

use crate::base::{Error, Kind, LoadId, Platform, Result, Secret};
use crate::config::connection::StageName;
use crate::config::{Config, Method};
use crate::snowflake::{Client, Rows, Statement, is_missing, was_cut_off};
use crate::stage::Stage;
pub use catalog::Facts;
pub use courier::Courier;
pub use leftovers::{folder, new_load};
pub use listing::{SHOWN_ROWS, Survey};
pub use pool::{POOLED_BYTES, is_worth_pooling};
pub use staging::{Spool, fits_one_request};
pub use traits::Traits;

/// So many tables are dealt with one by one. More share their requests.
pub const FEW_TABLES: usize = 3;

/// Whether Snowflake ran a statement and refused it, so that another way may still work.
fn is_refusal(error: &Error) -> bool {
    error.code.is_some() && matches!(error.kind, Kind::Failed | Kind::Config) && !was_cut_off(error)
}

/// What an instance has from its host.
#[derive(Clone)]
pub struct Host {
    pub platform: Rc<dyn Platform>,
    /// What `set-token` last gave.
    pub token: Rc<RefCell<Option<Secret>>>,
}

pub struct Destination {
    pub config: Rc<Config>,
    pub platform: Rc<dyn Platform>,
    link: Result<(Rc<Client>, Stage)>,
    /// The schemas whose columns have proved too many to list.
    crowded: RefCell<Vec<String>>,
}

impl Destination {
    /// Makes no request.
    pub fn open(host: &Host, config: &str) -> Result<Self> {
        let config = Rc::new(Config::parse(config)?);
        let link = match config.connection.clone() {
            Err(unconfigured) => Err(unconfigured),
            Ok(connection) => {
                if matches!(connection.stage, StageName::Table(_))
                    && matches!(config.load.method, Method::Auto | Method::Copy)
                {
                    let error =
                        Error::config("COPY cannot convert the values of a file in a table stage");
                    return Err(error.advise("set `stage` to @~ or to a named stage"));
                }
                let client =
                    Rc::new(Client::new(host.platform.clone(), connection, host.token.clone())?);
                Ok((client.clone(), Stage::new(client)))
            }
        };
        let destination =
            Self { config, platform: host.platform.clone(), link, crowded: RefCell::default() };
        destination.tag(None);
        Ok(destination)
    }

    pub fn client(&self) -> Result<&Client> {
        self.link.as_ref().map(|(client, _)| &**client).map_err(Error::clone)
    }

    pub fn shared_client(&self) -> Result<Rc<Client>> {
        self.link.as_ref().map(|(client, _)| client.clone()).map_err(Error::clone)
    }

    pub fn stage(&self) -> Result<&Stage> {
        self.link.as_ref().map(|(_, stage)| stage).map_err(Error::clone)
    }

    /// Names the load in the query tag of the statements that follow.
    pub fn tag(&self, load: Option<&LoadId>) {
        let members = [
            ("app", Some("snowsink".to_owned())),
            ("load", load.map(LoadId::to_string)),
            ("tag", self.config.load.query_tag.clone()),
        ];
        let tag: serde_json::Value =
            members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        if let Ok(client) = self.client() {
            client.set_query_tag(tag.to_string());
        }
    }

    /// Runs a statement that is safe to repeat.
    pub fn run(&self, sql: impl Into<String>) -> Result<Rows> {
        self.client()?.run(&Statement::new(sql))
    }

    /// Random hex digits, in upper case so that they suit a name.
    pub fn random_name(&self) -> String {
        hex::encode_upper(crate::http::random::<8>(&*self.platform))
    }
}
