//! The world's writer, in an instance of its own. Every call blocks.

use std::mem::take;
use std::sync::Arc;

use arrow_array::RecordBatch;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use wasmtime::component::ResourceAny;

use super::instance::Instance;
use super::wit::{self, Load};
use super::{Activity, Sink};
use crate::page::{Body, Change, Error, Op, Page, Result, RowGroups, arrow_stream};

pub(crate) struct Writer {
    instance: Instance,
    handle: ResourceAny,
    skip_bad: bool,
}

impl Writer {
    /// Its calls add to `activity`.
    pub fn open(
        sink: &Sink,
        skip_bad: bool,
        interrupt: CancellationToken,
        activity: watch::Sender<Activity>,
    ) -> Result<Self> {
        let mut instance = sink.instance()?;
        (instance.interrupt, instance.activity) = (interrupt, activity);
        let handle = instance.call(async |loader, store| {
            loader.writer().call_open(store, sink.settings(), skip_bad, sink.is_dry_run()).await
        })?;
        Ok(Self { instance, handle, skip_bad })
    }

    pub fn is_alive(&self) -> bool {
        self.instance.alive
    }

    /// The page's body is lent to the call, to spare a copy. What dead letters need is back on return.
    pub fn write(&mut self, load: &Load, sequence: u64, page: &mut Page) -> Result<wit::Written> {
        // A slice keeps its whole batch in memory, for as long as an upload may take. Only a dead
        // letter needs it again.
        if let (Body::Arrow(batch), false) = (&page.body, self.skip_bad) {
            page.body = Body::ArrowStream { stream: arrow_stream(batch)?, rows: batch.num_rows() };
        }
        let body = match &mut page.body {
            Body::JsonLines(text) => wit::Body::JsonLines(take(text)),
            Body::Debezium(text) => wit::Body::Debezium(take(text)),
            Body::Csv(rows) => {
                // Only dead letters need the originals, which would force a copy of the text.
                if !self.skip_bad {
                    page.originals = None;
                }
                wit::Body::Csv(wit::CsvRows {
                    separator: rows.delimiter,
                    names: rows.names.to_vec(),
                    text: Arc::unwrap_or_clone(take(&mut rows.text)),
                    bounds: take(&mut rows.bounds).into_flattened(),
                })
            }
            Body::Arrow(batch) => wit::Body::Arrow(arrow_stream(batch)?),
            Body::ArrowStream { stream, .. } => wit::Body::Arrow(take(stream)),
            Body::Parquet(groups) => parquet(&page.source, groups, groups.to_file())?,
            Body::Messages(messages) => wit::Body::Messages(take(messages)),
        };
        let lent = wit_page(sequence, page, body);
        let handle = self.handle;
        let written = self.instance.call(async |loader, store| {
            loader.writer().call_write(store, handle, load, &lent).await
        });
        match lent.body {
            wit::Body::JsonLines(text) => page.body = Body::JsonLines(text),
            wit::Body::Debezium(text) => page.body = Body::Debezium(text),
            wit::Body::Messages(messages) => page.body = Body::Messages(messages),
            wit::Body::Arrow(_)
            | wit::Body::Csv(_)
            | wit::Body::Parquet(_)
            | wit::Body::JsonText(_) => {}
        }
        let written = written?;
        if written.rejects.iter().any(|reject| reject.index as usize >= page.len()) {
            return Err(Error::failed("the component rejected a record that it was not given"));
        }
        Ok(written)
    }

    /// Why the sink cannot take the page undecoded, if it cannot.
    pub fn needs_decoding(&mut self, load: &Load, page: &Page) -> Result<Option<String>> {
        let Body::Parquet(groups) = &page.body else { return Ok(None) };
        let (handle, body) = (self.handle, parquet(&page.source, groups, groups.footer())?);
        let page = wit_page(0, page, body);
        self.instance.call(async |loader, store| {
            loader.writer().call_needs_decoding(store, handle, load, &page).await
        })
    }

    pub fn prepare(&mut self, load: &Load) -> Result<Vec<u8>> {
        let handle = self.handle;
        self.instance
            .call(async |loader, store| loader.writer().call_prepare(store, handle, load).await)
    }

    /// Drops what it holds and sees its uploads out, by preparing a load that it has no part in.
    /// That needs no token, so it works when none can be had.
    pub fn give_up(&mut self, other_load: &Load) {
        let handle = self.handle;
        let prepared = self.instance.enter(async |loader, store| {
            loader.writer().call_prepare(store, handle, other_load).await
        });
        prepared.ok();
    }

    pub fn close(self) {
        self.instance.close(self.handle);
    }
}

fn wit_page(sequence: u64, page: &Page, body: wit::Body) -> wit::Page {
    wit::Page {
        sequence,
        start: wit::Place { source: page.source.clone(), line: page.line(0) },
        lines: page.lines.clone(),
        name: page.name.clone(),
        route: page.route.clone(),
        changes: page.changes.iter().map(change).collect(),
        constants: page.constants.clone(),
        is_replay: page.is_replay,
        body,
    }
}

fn parquet(
    source: &str,
    groups: &RowGroups,
    file: parquet::errors::Result<Vec<u8>>,
) -> Result<wit::Body> {
    Ok(wit::Body::Parquet(wit::RowGroups {
        file: file
            .map_err(|cause| Error::bad_data(format!("{source}: cannot be read: {cause}")))?,
        schema: arrow_stream(&RecordBatch::new_empty(groups.schema.clone()))?,
        max_value_bytes: groups.max_value_bytes,
    }))
}

fn change(change: &Change) -> wit::Change {
    let op = match change.op {
        Op::Insert => wit::Op::Insert,
        Op::Update => wit::Op::Update,
        Op::Delete => wit::Op::Delete,
        Op::Truncate => wit::Op::Truncate,
    };
    wit::Change { op, position: change.position.clone(), unchanged: change.unchanged.clone() }
}
