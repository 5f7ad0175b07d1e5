//! Loads a file as one commit: `cargo run --release --example load CONFIG FILE`.

use std::fs::File;
use std::path::Path;

use snowsink::source::Reader;
use snowsink::{Checkpoint, Config, Pipeline, Sandbox};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, config, file] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: load CONFIG FILE".into());
    };
    let config = Config::read(Path::new(config))?;
    let mut pipeline = Pipeline::open(&Sandbox::embedded()?, &config).await?;

    let loaded = async {
        for page in Reader::new(file, File::open(file)?, &config.input)? {
            pipeline.push(page?).await?;
        }
        Ok::<_, Box<dyn std::error::Error>>(pipeline.commit(Checkpoint::default()).await?)
    };
    let loaded = loaded.await;
    // After a failure too, since closing removes what was staged.
    pipeline.close().await?;
    println!("Loaded {} rows.", loaded?.rows);
    Ok(())
}
