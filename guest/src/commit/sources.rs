//! Decides how the rows that came inline reach Snowflake.

use std::collections::BTreeMap;

use super::Report;
use crate::base::{LoadId, Result, TableName};
use crate::columns::Rows;
use crate::config::{Config, Method};
use crate::destination::{Destination, Spool, fits_one_request};
use crate::encode::json;
use crate::encode::parquet::Encoder;
use crate::part::Staged;
use crate::sql::{Layout, Source};

/// Whether all of the commit's rows can travel with its statement.
pub fn fits_inline(config: &Config, tables: &BTreeMap<TableName, Staged>) -> bool {
    let inline = || tables.values().flat_map(|staged| &staged.inline);
    let bytes = inline()
        .map(|rows| (json::size(rows) + json::escape_size(rows)) as u64)
        .chain(tables.values().map(|staged| staged.discarded_bytes));
    let rows = tables.values().map(|staged| staged.summary.rows);
    // Each barrier would repeat the rows in the statement.
    let few_barriers =
        |staged: &Staged| staged.summary.barriers.len() as u64 * staged.summary.rows < 1000;
    let pages_stay_apart = config.load.batch_size == Some(0)
        && config.load.method == Method::Insert
        && inline().count() > tables.len();
    tables
        .values()
        .all(|staged| staged.files.is_empty() && staged.spools.is_empty() && few_barriers(staged))
        && fits_one_request(config, rows.sum(), bytes.sum())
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
    let (config, mut encoder, mut sources) = (&destination.config, Encoder::default(), Vec::new());
    let inline = fits_inline(config, tables);
    let inserts = inline || config.load.method == Method::Insert;
    report.method = Some(if inserts { Method::Insert } else { Method::Copy });
    (report.files, report.bytes_staged) = (0, 0);
    for layout in layouts {
        let Staged { mut files, mut spools, inline: pieces, .. } =
            tables.remove(&layout.table).unwrap_or_default();
        let joined = || {
            let mut rows = Rows::default();
            pieces.iter().for_each(|piece| rows.append(piece));
            rows
        };
        sources.push(if inline || layout.summary.rows == 0 {
            Source::Json(
                json::chunks(&joined(), u64::MAX, usize::MAX)
                    .pop()
                    .map(|chunk| chunk.json)
                    .unwrap_or_default(),
            )
        } else if inserts {
            let mut spool = Spool::new(destination);
            pieces.iter().for_each(|piece| spool.enqueue(config, piece));
            spool.send(destination, load)?;
            spools.push(spool.tag);
            Source::Spool(destination.spool_table(load), spools)
        } else {
            if !pieces.is_empty() {
                files.push(destination.upload(load, &mut encoder, &joined())?);
            }
            report.files += files.len() as u64;
            report.bytes_staged += files.iter().map(|file| file.bytes).sum::<u64>();
            Source::Files(destination.location(load)?, files)
        });
    }
    Ok(sources)
}
