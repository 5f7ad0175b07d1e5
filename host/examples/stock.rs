//! Keeps a table in step with a source, exactly once: `cargo run --release --example stock CONFIG`.
//!
//! The source here is a snapshot in Arrow, then a day's changes in JSON.

use std::path::Path;
use std::sync::Arc;

use snowsink::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use snowsink::{Change, Checkpoint, Config, Op, Page, Pipeline, Sandbox};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn snapshot() -> Result<Page> {
    let batch = RecordBatch::try_from_iter([
        ("sku", Arc::new(StringArray::from(vec!["A-1", "B-2"])) as ArrayRef),
        ("name", Arc::new(StringArray::from(vec!["anvil", "bolt"]))),
        ("count", Arc::new(Int64Array::from(vec![3, 500]))),
    ])?;
    Ok(Page::arrow("snapshot", batch).with_changes(vec![Op::Insert.into(); 2])?)
}

fn first_day() -> Result<Page> {
    let records = r#"{"sku": "A-1", "name": null, "count": 2}
                     {"sku": "B-2"}
                     {"sku": "C-3", "name": "chain", "count": 40}"#;
    let recount = Change { unchanged: vec!["name".to_owned()], ..Op::Update.into() };
    let changes = vec![recount, Op::Delete.into(), Op::Insert.into()];
    Ok(Page::json_lines("day 1", records).with_changes(changes)?)
}

async fn catch_up(pipeline: &mut Pipeline) -> Result<()> {
    // A token commits together with its rows, so it says how many days have landed.
    let landed: usize = pipeline.last_token().await?.map_or(Ok(0), |token| token.parse())?;
    for (day, page) in [snapshot()?, first_day()?].into_iter().enumerate().skip(landed) {
        pipeline.push(page).await?;
        let receipt = pipeline.commit(Checkpoint::token((day + 1).to_string())).await?;
        println!("Day {day}: {} changes.", receipt.rows);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: stock CONFIG")?;
    let mut config = Config::read(Path::new(&path))?;
    config.scope = Some("stock".to_owned());
    config.sink.insert("table".to_owned(), "stock".into());
    config.sink.insert("mode".to_owned(), "cdc".into());
    config.sink.insert("key".to_owned(), vec!["sku"].into());

    let mut pipeline = Pipeline::open(&Sandbox::embedded()?, &config).await?;
    let outcome = catch_up(&mut pipeline).await;
    pipeline.close().await?;
    outcome
}
