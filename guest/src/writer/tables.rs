//! The tables that one writer has rows for in one load.

use foldhash::HashMap;

use super::Route;
use crate::base::{Error, LoadId, Result, TableName};
use crate::columns::{Batch, Checkpoint};
use crate::config::Method;
use crate::decode::Tables;
use crate::destination::{
    Courier, Destination, POOLED_BYTES, Spool, Survey, fits_one_request, is_worth_pooling,
};
use crate::encode::json;
use crate::part::Staged;

/// Rows are staged at about this size. Larger files would load no quicker, since Snowflake reads
/// files side by side, and the last upload could overlap with less.
const FILE_BYTES: usize = 8 << 20;
/// The very first file is smaller, so that the network has work early. The other writers compute
/// while this one logs in.
const FIRST_FILE_BYTES: usize = 3 << 20;
/// Rows take several times as much room once they are JSON.
const SPOOL_BYTES: usize = 4 << 20;
/// For all tables together.
const HELD_BYTES: usize = 32 << 20;
const MAX_TABLES: usize = 10_000;

pub struct Stager<'w> {
    pub destination: &'w Destination,
    pub courier: &'w mut Courier,
    pub dry_run: bool,
}

impl Stager<'_> {
    /// Streamed rows all travel in the part. The host keeps such commits small.
    fn keeps_rows(&self) -> bool {
        self.destination.config.load.method == Method::Streaming && !self.dry_run
    }
}

struct OpenTable {
    name: TableName,
    batch: Batch,
    /// What the batch held when it was last measured.
    bytes: usize,
    staged: Staged,
    spool: Option<Spool>,
}

pub struct OpenTables {
    pub load: LoadId,
    tables: Vec<OpenTable>,
    by_name: HashMap<TableName, usize>,
    by_source_table: HashMap<String, usize>,
    /// Those that the last page went to, each as it was before the page.
    touched: HashMap<usize, Checkpoint>,
    survey: Survey,
    /// This writer got the run's first page.
    pub is_leading: bool,
}

/// Lends batches to one reading of a page.
pub struct Attempt<'t> {
    open: &'t mut OpenTables,
    destination: &'t Destination,
    route: &'t Route,
    tables_before: usize,
    /// The table for records that name none.
    fallback: Option<usize>,
}

impl OpenTables {
    pub fn new(load: LoadId) -> Self {
        let (tables, by_name, by_source_table, touched, survey) = Default::default();
        Self { load, tables, by_name, by_source_table, touched, survey, is_leading: false }
    }

    pub fn attempt<'t>(
        &'t mut self,
        destination: &'t Destination,
        route: &'t Route,
    ) -> Attempt<'t> {
        Attempt { tables_before: self.tables.len(), open: self, destination, route, fallback: None }
    }

    /// The table that a page goes to, with what it holds and what it has staged.
    pub fn routed(
        &mut self,
        destination: &Destination,
        route: &Route,
    ) -> Result<(&TableName, &Batch, &mut Staged)> {
        let name = self.attempt(destination, route).fallback_name()?;
        let at = self.open(destination, name)?;
        let OpenTable { name, batch, staged, .. } = &mut self.tables[at];
        Ok((name, batch, staged))
    }

    /// Stages the tables that hold enough, and the largest while all of them hold too much.
    pub fn stage_full(&mut self, stager: &mut Stager<'_>) -> Result<()> {
        for (at, _) in self.touched.drain() {
            self.tables[at].bytes = self.tables[at].batch.bytes();
        }
        if stager.keeps_rows() {
            return Ok(());
        }
        let full = self.full_bytes(stager);
        loop {
            let several = self.tables.len() > 1;
            let held: usize = self.tables.iter().map(|table| table.bytes).sum();
            match self.tables.iter_mut().max_by_key(|table| table.bytes) {
                Some(table) if table.bytes >= full || held > HELD_BYTES => {
                    table.stage(stager, &self.load)?;
                    if several {
                        table.batch.release();
                    }
                }
                _ if stager.dry_run => return Ok(()),
                _ => {
                    stager.destination.expect_rows(held);
                    return Ok(());
                }
            }
        }
    }

    /// How much a table holds when it is due to be staged.
    fn full_bytes(&self, stager: &Stager<'_>) -> usize {
        let settings = &stager.destination.config.load;
        let is_first = || self.tables.iter().all(|table| table.staged.files.is_empty());
        match settings.method {
            _ if settings.keeps_pages_apart() => 1,
            Method::Insert => SPOOL_BYTES,
            _ if self.is_leading && is_first() => FIRST_FILE_BYTES,
            _ => FILE_BYTES,
        }
    }

    /// Stages what is left, but for rows so few that the committer may send them with its statement.
    pub fn stage_rest(&mut self, stager: &mut Stager<'_>) -> Result<()> {
        if !stager.keeps_rows() && !stager.dry_run {
            self.pool_small(stager)?;
        }
        for table in &mut self.tables {
            let rows = table.batch.rows();
            let untouched = table.has_staged_nothing() && !stager.dry_run;
            if stager.keeps_rows()
                || untouched
                    && fits_one_request(
                        &stager.destination.config,
                        rows.count.into(),
                        json::size(&rows) as u64,
                    )
            {
                table.staged.inline.extend((rows.count > 0).then(|| rows.into_owned()));
                table.batch.clear();
            } else {
                table.stage(stager, &self.load)?;
            }
        }
        Ok(())
    }

    /// Stages the tables with few rows together, unless all of those fit one request.
    fn pool_small(&mut self, Stager { destination, courier, .. }: &mut Stager<'_>) -> Result<()> {
        let is_small = |table: &&mut OpenTable| {
            let rows = table.batch.rows();
            table.has_staged_nothing() && rows.count > 0 && json::size(&rows) <= POOLED_BYTES
        };
        let small: Vec<_> = self.tables.iter_mut().filter(is_small).collect();
        let rows: Vec<_> = small.iter().map(|table| (&table.name, table.batch.rows())).collect();
        let count = rows.iter().map(|(_, rows)| u64::from(rows.count)).sum();
        let bytes = rows.iter().map(|(_, rows)| json::size(rows) as u64).sum();
        let config = &destination.config;
        if is_worth_pooling(config, small.len()) && !fits_one_request(config, count, bytes) {
            let shares = destination.pool(&self.load, courier, &rows)?;
            for (table, share) in small.into_iter().zip(shares) {
                table.staged.join(share);
                table.batch.clear();
            }
        }
        Ok(())
    }

    pub fn into_staged(self) -> Vec<(TableName, Staged)> {
        let finish = |OpenTable { name, batch, mut staged, spool, .. }| {
            let table_missing = !batch.table_exists();
            staged.spools.extend(spool.map(|spool| spool.tag));
            staged.summary.merge(batch.into_summary());
            (name, Staged { table_missing, ..staged })
        };
        self.tables.into_iter().map(finish).collect()
    }

    fn open(&mut self, destination: &Destination, name: TableName) -> Result<usize> {
        if let Some(at) = self.by_name.get(&name) {
            return Ok(*at);
        } else if self.tables.len() == MAX_TABLES {
            return Err(Error::config(format!("one commit may write {MAX_TABLES} tables at most")));
        }
        destination.config.rules(&name)?;
        let description = if destination.client().is_ok() {
            self.survey.describe(destination, &name)?
        } else {
            None
        };
        let description = description.map(|description| description.settled());
        let batch = Batch::new(destination.config.clone(), &name, description, &self.load)?;
        self.by_name.insert(name.clone(), self.tables.len());
        self.tables.push(OpenTable {
            name,
            batch,
            bytes: 0,
            staged: Staged::default(),
            spool: None,
        });
        Ok(self.tables.len() - 1)
    }
}

impl OpenTable {
    fn has_staged_nothing(&self) -> bool {
        self.staged.files.is_empty() && self.spool.is_none()
    }

    fn stage(
        &mut self,
        Stager { destination, courier, dry_run }: &mut Stager<'_>,
        load: &LoadId,
    ) -> Result<()> {
        let rows = self.batch.rows();
        match destination.config.load.method {
            _ if rows.count == 0 => {}
            _ if *dry_run => self.staged.discarded_bytes += json::size(&rows) as u64,
            Method::Insert => self
                .spool
                .get_or_insert_with(|| Spool::new(destination))
                .enqueue(&destination.config, &rows),
            _ => self.staged.files.push(courier.start(destination, load, &rows)?),
        }
        self.batch.clear();
        if let Some(spool) = &mut self.spool {
            spool.send(destination, load)?;
        }
        self.bytes = 0;
        Ok(())
    }
}

impl Attempt<'_> {
    /// Uploads a lone table that the page has filled. If that waited for the next page, the last page
    /// could need an upload of its own. After an error the page can still be undone, which it cannot
    /// once some of its rows are staged or in a spool.
    pub fn upload_if_full(&mut self, stager: &mut Stager<'_>) -> Result<()> {
        let full = self.open.full_bytes(stager);
        let has_files =
            matches!(stager.destination.config.load.method, Method::Auto | Method::Copy);
        match &mut self.open.tables[..] {
            [table] if has_files && table.batch.bytes() >= full => {
                table.stage(stager, &self.open.load)
            }
            _ => Ok(()),
        }
    }

    /// Puts every table back as it was before the page.
    pub fn undo(self) {
        let open = self.open;
        for (at, checkpoint) in open.touched.drain() {
            open.tables[at].batch.restore(checkpoint);
        }
        open.tables.truncate(self.tables_before);
        open.by_name.retain(|_, at| *at < self.tables_before);
        open.by_source_table.retain(|_, at| *at < self.tables_before);
    }

    fn fallback_name(&self) -> Result<TableName> {
        let config = &self.destination.config;
        match (&self.route.table, &config.table, &self.route.name) {
            (Some(routed), ..) => config.table_name(routed),
            (_, Some(named), _) => Ok(named.clone()),
            (.., Some(source)) => config.table_called(source),
            _ => Err(Error::config("the input has no name to give its table")
                .advise("set `table` (--table)")),
        }
    }
}

impl Tables for Attempt<'_> {
    fn batch(&mut self, source_table: Option<&str>) -> Result<&mut Batch> {
        let at = match (source_table.filter(|_| self.follows_source()), self.fallback) {
            (None, Some(at)) => at,
            (None, None) => {
                *self.fallback.insert(self.open.open(self.destination, self.fallback_name()?)?)
            }
            (Some(name), _) if let Some(at) = self.open.by_source_table.get(name) => *at,
            (Some(name), _) => {
                let at = self
                    .open
                    .open(self.destination, self.destination.config.table_called(name)?)?;
                *self.open.by_source_table.entry(name.to_owned()).or_insert(at)
            }
        };
        let batch = &mut self.open.tables[at].batch;
        self.open.touched.entry(at).or_insert_with(|| batch.checkpoint());
        Ok(batch)
    }

    fn follows_source(&self) -> bool {
        self.route.table.is_none() && self.destination.config.table.is_none()
    }
}
