//! Takes pages, stages their rows as they pile up, and hands over a part.

mod any;
mod as_is;
mod files;
mod tables;

use crate::base::{Error, LoadId, Result};
use crate::decode::{Body, Page, Pass, Schemas, Written};
use crate::destination::{Courier, Destination};
use crate::part::Part;
pub use any::AnyWriter;
pub use files::FileWriter;
use tables::{OpenTables, Stager};

pub struct Writer {
    destination: Destination,
    skip_bad: bool,
    dry_run: bool,
    tables: Option<OpenTables>,
    courier: Courier,
    schemas: Schemas,
}

/// Which table a page is for, as far as its host knows.
pub struct Route {
    pub table: Option<String>,
    /// What the source calls itself.
    pub name: Option<String>,
}

impl Writer {
    pub fn open(destination: Destination, skip_bad: bool, dry_run: bool) -> Result<Self> {
        if !dry_run {
            destination.client()?;
        }
        let replaces =
            destination.config.all_rules().any(|rules| rules.mode == crate::config::Mode::Replace);
        if skip_bad && replaces {
            return Err(Error::config(
                "mode replace cannot be used with dead letters: the table would lose those rows",
            ));
        }
        Ok(Self {
            destination,
            skip_bad,
            dry_run,
            tables: None,
            courier: Courier::default(),
            schemas: Schemas::default(),
        })
    }

    /// Drops what is held for any other load.
    fn keep_to(&mut self, load: &LoadId) {
        self.tables.take_if(|tables| tables.load != *load);
        self.courier.keep_to(load);
    }

    /// The load's tables. Call [`keep_to`](Self::keep_to) first.
    fn begin<'t>(
        tables: &'t mut Option<OpenTables>,
        destination: &Destination,
        load: &LoadId,
    ) -> Result<&'t mut OpenTables> {
        destination.check_age(load)?;
        Ok(tables.get_or_insert_with(|| {
            destination.tag(Some(load));
            OpenTables::new(load.clone())
        }))
    }

    pub fn write(
        &mut self,
        load: &LoadId,
        route: &Route,
        page: &Page,
        body: &Body,
    ) -> Result<Written> {
        self.keep_to(load);
        let Self { destination, courier, dry_run, .. } = self;
        let tables = Self::begin(&mut self.tables, destination, load)?;
        tables.is_leading |= page.origin.sequence == 0;
        let stager = &mut Stager { destination, courier, dry_run: *dry_run };
        // What cannot be undone comes before the page, so that a call which fails can be repeated.
        tables.stage_full(stager)?;

        let (mut known_bad, mut repeated) = (body.faults(), false);
        loop {
            let mut pass =
                Pass::new(page, self.skip_bad, std::mem::replace(&mut repeated, true), known_bad);
            let mut attempt = tables.attempt(destination, route);
            let decoded = body.decode(&mut pass, &mut attempt, &mut self.schemas);
            let (written, clean) = pass.finish();
            if decoded.is_ok() && clean {
                let uploaded = attempt.upload_if_full(stager);
                return uploaded.map(|()| written).inspect_err(|_| attempt.undo());
            }
            attempt.undo();
            decoded.map_err(|error| match error.kind {
                crate::base::Kind::BadRecord if error.at.is_none() => {
                    error.at(page.origin.start.clone())
                }
                _ => error,
            })?;
            known_bad = written.rejects.into_iter().collect();
        }
    }

    pub fn prepare(&mut self, load: &LoadId) -> Result<Vec<u8>> {
        self.keep_to(load);
        let Self { destination, courier, dry_run, .. } = self;
        if let Some(tables) = &mut self.tables {
            tables.stage_rest(&mut Stager { destination, courier, dry_run: *dry_run })?;
        }
        courier.confirm(destination)?;
        let tables = self.tables.take().map_or_default(OpenTables::into_staged);
        Part::new(&destination.config, load, *dry_run, tables).into_bytes()
    }
}
