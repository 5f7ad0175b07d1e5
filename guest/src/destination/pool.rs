//! Stages the rows of many small tables together, so that none costs a request of its own.

use std::borrow::Cow;

use super::{Courier, Destination, FEW_TABLES, Spool};
use crate::base::{LoadId, Result, TableName};
use crate::columns::{Item, Lane, LaneKind, Rows};
use crate::config::{Config, Method};
use crate::encode::json;
use crate::part::{Staged, StagedFile};
use crate::sql::Pool;

/// Rows that are longer as JSON get a file of their own: every table's statement scans the pool.
pub const POOLED_BYTES: usize = 2 << 20;
/// So much JSON is made at a time.
const GROUP_BYTES: usize = 6 << 20;

/// Whether so many tables, each with few rows, had better be pooled.
pub fn is_worth_pooling(config: &Config, tables: usize) -> bool {
    tables > FEW_TABLES && !config.load.keeps_pages_apart()
}

impl Destination {
    /// Returns where each table's rows are. What an error leaves is never read, so the call can be repeated.
    pub fn pool(
        &self,
        load: &LoadId,
        courier: &mut Courier,
        mut tables: &[(&TableName, Rows<'_>)],
    ) -> Result<Vec<Staged>> {
        let mut shares = Vec::new();
        while !tables.is_empty() {
            let mut bytes = 0;
            let fitting = tables.iter().take_while(|(_, rows)| {
                bytes += json::size(rows);
                bytes <= GROUP_BYTES
            });
            let group;
            (group, tables) = tables.split_at(fitting.count().max(1));
            shares.extend(match self.config.load.method {
                Method::Insert => self.pool_in_work_table(load, group)?,
                _ => self.pool_in_file(load, courier, group)?,
            });
        }
        Ok(shares)
    }

    fn pool_in_work_table(
        &self,
        load: &LoadId,
        tables: &[(&TableName, Rows<'_>)],
    ) -> Result<Vec<Staged>> {
        let (mut spool, mut shares) = (Spool::new(self), Vec::new());
        for (at, (_, rows)) in tables.iter().enumerate() {
            let tag = format!("{}_{at}", spool.tag);
            spool.enqueue_as(&self.config, &tag, rows);
            shares.push(Staged { spools: vec![tag], ..Staged::default() });
        }
        spool.send(self, load).map(|()| shares)
    }

    /// The tables' columns have nothing in common, so the file holds each row as JSON.
    fn pool_in_file(
        &self,
        load: &LoadId,
        courier: &mut Courier,
        tables: &[(&TableName, Rows<'_>)],
    ) -> Result<Vec<Staged>> {
        let (mut tags, mut texts) = (Lane::new(LaneKind::Text), Lane::new(LaneKind::Text));
        for (table, rows) in tables {
            let tag = table.to_string();
            json::for_each_object(rows, |object| {
                tags.push(tags.count(), Item::Text(tag.as_bytes()));
                texts.push(texts.count(), Item::Text(object.as_bytes()));
            });
        }
        let count = tags.count();
        let lanes = [(Pool::TAG, tags), (Pool::ROW, texts)]
            .map(|(field, lane)| (field.to_owned(), Cow::Owned(lane)));
        let file = courier.deliver(self, load, &Rows { count, lanes: lanes.into() })?;
        let share = |(_, rows): &(_, Rows<'_>)| Staged {
            pooled: vec![StagedFile { rows: rows.count.into(), ..file.clone() }],
            ..Staged::default()
        };
        Ok(tables.iter().map(share).collect())
    }
}
