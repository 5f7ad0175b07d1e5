//! Makes the tables ready for their rows.

use std::collections::BTreeMap;

use super::Report;
use crate::base::{Error, Result, TableName};
use crate::columns::table::Description;
use crate::destination::Destination;
use crate::part::Staged;
use crate::sql::{Change, Layout, ddl};

/// Each round of DDL can be overtaken by a rival's, but only so often.
const ROUNDS: usize = 4;

/// Creates and alters tables until each fits its rows, and returns those that exist, in name order.
pub fn make_ready(
    destination: &Destination,
    tables: &BTreeMap<TableName, Staged>,
    report: &mut Report,
) -> Result<Vec<Layout>> {
    // Every table's records are checked before any table is changed.
    let mut checked = Vec::new();
    for (table, staged) in tables {
        let description = if staged.table_missing { None } else { destination.describe(table)? };
        let layout =
            Layout::new(&destination.config, table, description.as_ref(), &staged.summary)?;
        checked.push((staged, description, layout));
    }
    let mut ready = Vec::new();
    for (staged, description, layout) in checked {
        report.warnings.extend(layout.targets.iter().filter_map(|target| target.warning()));
        let layout = evolve(destination, staged, description, layout, report)?;
        report.note_rows(destination, &layout);
        ready.extend((!layout.targets.is_empty()).then_some(layout));
    }
    Ok(ready)
}

fn evolve(
    destination: &Destination,
    staged: &Staged,
    mut description: Option<Description>,
    mut layout: Layout,
    report: &mut Report,
) -> Result<Layout> {
    let table = layout.table.clone();
    let alter = |sql: &String| {
        destination.run(sql).map(drop).map_err(|error| {
            match error.during(format!("altering {}", table.label())) {
                denied if denied.has_code("003001") => {
                    denied.advise("that takes OWNERSHIP; `evolve: false` does without")
                }
                error => error,
            }
        })
    };
    for _ in 0..ROUNDS {
        let current = description.unwrap_or_default();
        let unfinished = ddl::finish_rebuilds(&table, &current);
        if unfinished.is_empty() && layout.changes.is_empty() {
            return Ok(layout);
        }
        unfinished.iter().try_for_each(alter)?;
        for change in layout.changes.iter().filter(|_| unfinished.is_empty()) {
            let statements = change.statements(&table, &current)?;
            if let Change::Rebuild(column, _) = change {
                destination.check_unmasked(&table, std::slice::from_ref(&column.name))?;
            }
            let made = match change {
                Change::Create(_) => destination.create(&table, &statements[0])?,
                _ => statements.iter().try_for_each(alter).map(|()| true)?,
            };
            if made {
                report.note_change(&table, change);
            }
        }
        // A rival may have been first, with another type.
        description = destination.describe(&table)?;
        layout = Layout::new(&destination.config, &table, description.as_ref(), &staged.summary)?;
    }
    Err(Error::failed(format!("{} still lacks what was just added to it", table.label()))
        .advise("check that the role can see the table, and that nothing else is replacing it"))
}
