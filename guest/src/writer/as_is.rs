//! Stages Parquet unread, where its footer shows that decoding it would give the same table.

use super::{Route, Writer};
use crate::base::{Error, Kind, LoadId, Result};
use crate::columns::{Batch, Summary};
use crate::config::{Method, Mode};
use crate::decode::{Page, Parquet, Pass, Written};
use crate::destination::fits_one_request;
use crate::encode::relabel::relabel;

/// What the rows sum up to and the names of their staged fields, or why they must be decoded.
type Verdict = std::result::Result<(Summary, Vec<String>), String>;

impl Writer {
    pub fn needs_decoding(
        &mut self,
        load: &LoadId,
        route: &Route,
        page: &Page,
        file: &Parquet,
    ) -> Result<Option<String>> {
        let rows = file.footer.file_metadata().num_rows() as u64;
        let bytes = file.footer.row_groups().iter().map(|group| group.total_byte_size() as u64);
        // No value takes less than a byte as JSON, however well it is packed.
        if fits_one_request(&self.destination.config, rows, rows.max(bytes.sum())) {
            return Ok(Some("its rows may fit one request".to_owned()));
        }
        Ok(self.judge(load, route, page, file)?.err())
    }

    pub fn write_as_is(
        &mut self,
        load: &LoadId,
        route: &Route,
        page: &Page,
        mut file: Parquet,
    ) -> Result<Written> {
        let (summary, names) = self.judge(load, route, page, &file)?.map_err(|why| {
            let error = Error::new(Kind::Retryable, format!("the file must be decoded: {why}"));
            error.advise("its table may have changed during the load").at(page.origin.start.clone())
        })?;
        relabel(&mut file.chunks, &file.footer, &names)
            .map_err(|cause| Error::failed(format!("cannot write Parquet: {cause}")))?;
        let file = self.destination.upload_file(load, &file.chunks, summary.rows)?;
        let written = Written { accepted: summary.rows as u32, ..Written::default() };
        let tables = self.tables.as_mut().expect("judging has opened the load");
        let (.., staged) = tables.routed(&self.destination, route)?;
        staged.summary.merge(summary);
        staged.files.push(file);
        Ok(written)
    }

    fn judge(
        &mut self,
        load: &LoadId,
        route: &Route,
        page: &Page,
        file: &Parquet,
    ) -> Result<Verdict> {
        let config = self.destination.config.clone();
        if self.dry_run || !matches!(config.load.method, Method::Auto | Method::Copy) {
            return Ok(Err("this method stages no Parquet".to_owned()));
        }
        self.keep_to(load);
        let tables = Self::begin(&mut self.tables, &self.destination, load)?;
        let (name, open, _) = tables.routed(&self.destination, route)?;
        // A batch of its own, so that a refusal leaves no trace.
        let mut batch = Batch::new(config, name, open.description().cloned(), load)?;
        let only_adds = matches!(batch.mode(), Mode::Append | Mode::Replace);
        let is_plain = page.changes.is_empty() && page.origin.constants.is_empty();
        if !only_adds || !batch.takes_columns() || !is_plain {
            return Ok(
                Err("the mode, `metadata` or the file's folder adds to each row".to_owned()),
            );
        }
        let names = file.outline(&Pass::new(page, false, false, []), &mut batch);
        Ok(names.map(|names| (batch.into_summary(), names)).map_err(|why| why.message))
    }
}
