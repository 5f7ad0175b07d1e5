//! Says what a commit would do.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::sources::fits_inline;
use crate::base::{LoadId, Result, TableName};
use crate::config::Method;
use crate::destination::Destination;
use crate::part::{Staged, StagedFile};
use crate::sql::{Layout, Source};

pub fn explain(destination: &Destination, tables: &BTreeMap<TableName, Staged>) -> Result<String> {
    let (config, load) = (&destination.config, LoadId::parse("0-00000000")?);
    let (mut text, mut statements, mut layouts, mut sources) =
        (String::new(), Vec::new(), Vec::new(), Vec::new());
    let (inline, streams) = (fits_inline(config, tables), config.load.method == Method::Streaming);
    for (table, staged) in tables {
        let description = if staged.table_missing || destination.client().is_err() {
            None
        } else {
            destination.describe(table)?
        };
        let layout = Layout::new(config, table, description.as_ref(), &staged.summary)?;
        let source = match config.load.method {
            _ if inline => Source::Json("<rows>".to_owned()),
            Method::Insert => {
                Source::Spool(destination.spool_table(&load), vec!["<part>".to_owned()])
            }
            _ => {
                let file = StagedFile {
                    name: "<file>.parquet".to_owned(),
                    rows: staged.summary.rows,
                    bytes: 0,
                };
                Source::Files(
                    destination.location(&load).unwrap_or_else(|_| "'@~/<folder>/'".to_owned()),
                    vec![file],
                )
            }
        };
        let method = match source {
            _ if streams => "streaming",
            Source::Files(..) => "copy",
            _ => "insert",
        };
        let plural = if staged.summary.records == 1 { "" } else { "s" };
        let state = if description.is_some() { "exists" } else { "new" };
        let (records, mode) = (staged.summary.records, layout.rules.mode.name());
        let _ = writeln!(
            text,
            "{} ({state}): {records} record{plural}, {mode} by {method}",
            table.label()
        );
        write_columns(&mut text, &layout, staged);
        text.extend(
            layout
                .targets
                .iter()
                .filter_map(|target| Some(format!("  Note: {}\n", target.warning()?))),
        );
        for change in &layout.changes {
            statements.extend(change.statements(table, &description.clone().unwrap_or_default())?);
        }
        if !layout.targets.is_empty() {
            layouts.push(layout);
            sources.push(source);
        }
    }
    let plan =
        super::plan(&layouts, &sources, false, false, || destination.work_table(&load, "TYPED"))?;
    statements.extend(plan.setup.iter().filter(|_| !streams).map(|step| step.sql.clone()));
    match &plan.transaction[..] {
        [_, ..] if streams => {}
        [] => text += "There is nothing to load.\n",
        [only] => statements.push(only.sql.clone()),
        _ => statements.push(plan.block(&[])),
    }
    Ok(statements.iter().fold(text, |text, statement| format!("{text}\n{statement};\n")))
}

fn write_columns(text: &mut String, layout: &Layout, staged: &Staged) {
    let fed = layout.targets.iter().filter(|target| !target.feeds.is_empty());
    let mut lines: Vec<_> = fed
        .map(|target| {
            (
                target.column.name.as_str(),
                target.column.ty.to_string(),
                target.reason.unwrap_or("the table's own type"),
            )
        })
        .collect();
    let unused = staged.summary.columns.iter().filter(|feed| layout.find(&feed.name).is_none());
    lines.extend(
        unused.map(|feed| (feed.name.as_str(), "-".to_owned(), "only nulls, so no column yet")),
    );
    let name_width = lines.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0);
    let type_width = lines.iter().map(|(_, ty, _)| ty.len()).max().unwrap_or(0);
    for (name, ty, reason) in lines {
        let _ = writeln!(text, "  {name:name_width$}  {ty:type_width$}  {reason}");
    }
}
