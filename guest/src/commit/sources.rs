//! Decides how the rows that came inline reach Snowflake.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Report;
use crate::base::{LoadId, Result, TableName};
use crate::columns::Rows;
use crate::config::{Config, Method};
use crate::destination::{
    Courier, Destination, FEW_TABLES, Spool, fits_one_request, is_worth_pooling,
};
use crate::encode::json;
use crate::part::{Staged, StagedFile};
use crate::sql::{Layout, Pool, Source};

/// About how much a column adds to its table's statement. A request has room for a few tables' worth.
const SQL_BYTES_PER_COLUMN: u64 = 200;
/// The statements for a change of key each read the rows anew.
const COPIES_PER_BARRIER: u64 = 7;

/// Whether all of the commit's rows can travel with its statement.
pub fn fits_inline(config: &Config, tables: &BTreeMap<TableName, Staged>) -> bool {
    let inline = || tables.values().flat_map(|staged| &staged.inline);
    let json_bytes = |staged: &Staged| {
        let own =
            staged.inline.iter().map(|rows| (json::size(rows) + json::escape_size(rows)) as u64);
        let copies = 1 + COPIES_PER_BARRIER * staged.summary.barriers.len() as u64;
        (own.sum::<u64>() + staged.discarded_bytes) * copies
    };
    let bytes = tables.values().map(json_bytes).chain(
        tables
            .values()
            .skip(FEW_TABLES)
            .map(|staged| staged.summary.columns.len() as u64 * SQL_BYTES_PER_COLUMN),
    );
    let rows = tables.values().map(|staged| staged.summary.rows);
    let pages_stay_apart = config.load.keeps_pages_apart() && inline().count() > tables.len();
    tables.values().all(|staged| {
        staged.files.is_empty() && staged.pooled.is_empty() && staged.spools.is_empty()
    }) && fits_one_request(config, rows.sum(), bytes.sum())
        && !pages_stay_apart
}

/// A source for each layout. Rows that cannot stay inline join those that the writers staged.
pub fn gather(
    destination: &Destination,
    load: &LoadId,
    layouts: &[Layout],
    tables: &mut BTreeMap<TableName, Staged>,
    report: &mut Report,
) -> Result<Vec<Source>> {
    let (config, mut courier, mut sources) = (&destination.config, Courier::default(), Vec::new());
    let inline = fits_inline(config, tables);
    let inserts = inline || config.load.method == Method::Insert;
    report.method = Some(if inserts { Method::Insert } else { Method::Copy });
    (report.files, report.bytes_staged) = (0, 0);
    if !inline {
        pool_inline(destination, load, &mut courier, tables)?;
    }
    let shared = pooled_files(tables);
    report.note_files(&shared);
    let pool = match layouts.first().filter(|_| !shared.is_empty()) {
        Some(first) => {
            let (table, location) =
                (destination.pool_table(load, &first.table), destination.location(load)?);
            Some(Rc::new(Pool { table, location, files: shared }))
        }
        None => None,
    };
    for layout in layouts {
        let Staged { mut files, pooled, mut spools, inline: pieces, .. } =
            tables.remove(&layout.table).unwrap_or_default();
        sources.push(if inline || layout.summary.rows == 0 {
            Source::Json(
                json::chunks(&joined(&pieces), u64::MAX, usize::MAX)
                    .pop()
                    .map_or_default(|chunk| chunk.json),
            )
        } else if inserts {
            let mut spool = Spool::new(destination);
            pieces.iter().for_each(|piece| spool.enqueue(config, piece));
            spool.send(destination, load)?;
            spools.push(spool.tag);
            Source::Spool(destination.spool_table(load), spools)
        } else {
            if !pieces.is_empty() {
                files.push(courier.deliver(destination, load, &joined(&pieces))?);
            }
            report.note_files(&files);
            let (has_own, own) =
                (!files.is_empty(), Source::Files(destination.location(load)?, files));
            match pool.clone().filter(|_| !pooled.is_empty()) {
                Some(pool) => Source::Pooled {
                    pool,
                    table: layout.table.clone(),
                    rows: pooled.iter().map(|share| share.rows).sum(),
                    own: has_own.then(|| Box::new(own)),
                },
                None => own,
            }
        });
    }
    Ok(sources)
}

fn joined(pieces: &[Rows<'_>]) -> Rows<'static> {
    let mut rows = Rows::default();
    pieces.iter().for_each(|piece| rows.append(piece));
    rows
}

/// Stages the inline rows together, if many tables have some or are pooled already.
fn pool_inline(
    destination: &Destination,
    load: &LoadId,
    courier: &mut Courier,
    tables: &mut BTreeMap<TableName, Staged>,
) -> Result<()> {
    let small =
        tables.values().filter(|staged| !staged.inline.is_empty() || !staged.pooled.is_empty());
    if !is_worth_pooling(&destination.config, small.count()) {
        return Ok(());
    }
    let (rows, owners): (Vec<_>, Vec<_>) = tables
        .iter_mut()
        .filter(|(_, staged)| !staged.inline.is_empty())
        .map(|(table, staged)| ((table, joined(&std::mem::take(&mut staged.inline))), staged))
        .unzip();
    let shares = destination.pool(load, courier, &rows)?;
    owners.into_iter().zip(shares).for_each(|(staged, share)| staged.join(share));
    Ok(())
}

/// Each pooled file once, with the rows of all its tables.
fn pooled_files(tables: &BTreeMap<TableName, Staged>) -> Vec<StagedFile> {
    let mut files = BTreeMap::new();
    for share in tables.values().flat_map(|staged| &staged.pooled) {
        files.entry(&share.name).or_insert_with(|| StagedFile { rows: 0, ..share.clone() }).rows +=
            share.rows;
    }
    files.into_values().collect()
}
