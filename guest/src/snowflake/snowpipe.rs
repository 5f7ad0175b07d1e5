//! Snowpipe: <https://docs.snowflake.com/en/user-guide/data-load-snowpipe-rest-apis>.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Client, as_typed, fault};
use crate::base::{Error, Kind, Method, Result, TableName};
use crate::config::connection::escape;
use crate::http::{self, Exchange};

const MAX_FILES_A_REQUEST: usize = 5000;

pub struct Pipe<'a> {
    pub client: &'a Client,
    pub name: &'a TableName,
}

/// Loads that have ended, or are under way.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(default)]
    pub files: Vec<FileReport>,
    /// A boolean in a report, but text in the history.
    #[serde(default)]
    complete_result: serde_json::Value,
    pub next_begin_mark: Option<String>,
    range_end_time: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileReport {
    pub path: String,
    pub status: String,
    pub rows_inserted: Option<u64>,
    pub first_error: Option<String>,
    pub system_error: Option<String>,
}

impl Report {
    /// Events were missed, or are left out.
    pub fn has_gap(&self) -> bool {
        self.complete_result == false || self.complete_result == "false"
    }
}

impl Pipe<'_> {
    /// Queues files, given by their path from the stage's root. Safe to repeat, since a pipe
    /// ignores a path that it has seen.
    pub fn insert_files(
        &self,
        exchange: &mut Exchange,
        request_id: &str,
        paths: &[&str],
    ) -> Result<()> {
        for paths in paths.chunks(MAX_FILES_A_REQUEST) {
            let files: Vec<_> = paths.iter().map(|path| json!({"path": path})).collect();
            let body = json!({"files": files}).to_string();
            let query = [("requestId", request_id)];
            self.call::<serde::de::IgnoredAny>(
                exchange,
                Method::Post,
                "insertFiles",
                &query,
                body.as_bytes(),
            )?;
        }
        Ok(())
    }

    /// The events after `mark`, of the last ten minutes.
    pub fn insert_report(&self, mark: Option<&str>) -> Result<Report> {
        let request_id = self.client.new_uuid();
        let mut query = vec![("requestId", request_id.as_str())];
        query.extend(mark.map(|mark| ("beginMark", mark)));
        self.call(&mut self.client.exchange(), Method::Get, "insertReport", &query, &[])
    }

    /// Every event since a time. Snowflake limits how often this may be asked.
    pub fn load_history(&self, since: Duration) -> Result<Vec<FileReport>> {
        let mut start = http::format_time(since, "%FT%T.000Z");
        let mut files = Vec::new();
        loop {
            let request_id = self.client.new_uuid();
            let query = [("requestId", request_id.as_str()), ("startTimeInclusive", &start)];
            let report: Report = self.call(
                &mut self.client.exchange(),
                Method::Get,
                "loadHistoryScan",
                &query,
                &[],
            )?;
            let has_gap = report.has_gap();
            files.extend(report.files);
            match report.range_end_time {
                Some(end) if has_gap && end != start => start = end,
                _ => return Ok(files),
            }
        }
    }

    fn call<T: DeserializeOwned>(
        &self,
        exchange: &mut Exchange,
        method: Method,
        action: &str,
        query: &[(&str, &str)],
        body: &[u8],
    ) -> Result<T> {
        let name =
            [&self.name.database, &self.name.schema, &self.name.name].map(as_typed).join(".");
        let path = format!("/v1/data/pipes/{}/{action}{}", escape(&name), http::query(query));
        let response = self.client.call(exchange, method, |_| path.clone(), body)?;
        match response.status {
            200 => {
                exchange.in_doubt = true;
                response.json()
            }
            403 | 404 => Err(Error::new(
                Kind::Config,
                format!(
                    "the pipe {} does not exist, or the user's default role lacks OPERATE and MONITOR on it",
                    self.name.label()
                ),
            )),
            _ => Err(fault::refusal(&response)),
        }
    }
}
