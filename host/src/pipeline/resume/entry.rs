//! What the ledger says about one file.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::content::Content;
use super::encode;
use crate::page::Result;

/// A file's stored size and the time of its last change. While it holds, the file is not opened.
pub(super) type Stamp = (u64, i64, i64);

pub(super) fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

pub(super) fn file_key(path: &str) -> String {
    format!("file:{path}")
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    /// How much of the file, decompressed, the checksum covers.
    pub size: u64,
    pub crc: u32,
    /// How many of its records have been loaded or rejected.
    pub records: u64,
    /// Those are all the records in `size`.
    pub done: bool,
    /// Absent when a part of the file was held back.
    pub stamp: Option<Stamp>,
}

impl Entry {
    /// The file's start, if that is what this entry describes.
    pub fn find_in(&self, path: &Path, stored: u64) -> Result<Option<Content>> {
        let start = Content::read(path, stored, self.size)?;
        Ok(Some(start).filter(|start| (start.size, start.crc) == (self.size, self.crc)))
    }

    pub fn is_start_of(&self, path: &str) -> bool {
        self.find_in(Path::new(path), u64::MAX).is_ok_and(|start| start.is_some())
    }
}

/// A file that is being loaded.
pub(crate) struct FileMark {
    pub(super) path: String,
    pub(super) entry: Entry,
    pub(super) start_keys: Vec<String>,
}

impl FileMark {
    /// The ledger's entries once `records` of the file are loaded.
    pub(super) fn entries(&self, records: u64, done: bool) -> Vec<(String, String)> {
        let entry = encode(Entry { records, done, ..self.entry.clone() });
        let starts = self.start_keys.iter().map(|key| (key.clone(), self.path.clone()));
        starts.chain([(file_key(&self.path), entry)]).collect()
    }
}
