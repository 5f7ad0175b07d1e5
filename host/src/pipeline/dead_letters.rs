//! The file of rejected records.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Summary;
use crate::config::Tolerance;
use crate::page::{Error, Letter, Result};

pub(super) struct LetterFile {
    path: PathBuf,
    /// The file, and whether it has letters that are not durable yet.
    file: Mutex<(File, bool)>,
}

impl LetterFile {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file =
                OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
            // A crash or an editor may have left the last line open.
            let (size, mut last) = (file.metadata()?.len(), *b"\n");
            if size > 0 {
                file.read_exact_at(&mut last, size - 1)?;
            }
            if last != *b"\n" {
                file.write_all(b"\n")?;
            }
            Ok(file)
        };
        let file = open().map_err(|error: io::Error| {
            Error::config(format!("dead_letters.path: cannot open {}: {error}", path.display()))
        })?;
        Ok(Self { path: path.to_owned(), file: Mutex::new((file, false)) })
    }

    pub fn append(&self, letters: &[Letter]) -> Result<()> {
        let mut lines = Vec::new();
        for letter in letters {
            serde_json::to_writer(&mut lines, letter).expect("a letter is plain data");
            lines.push(b'\n');
        }
        let (file, unsynced) = &mut *self.file.lock().expect("no panic holds it");
        *unsynced |= !lines.is_empty();
        file.write_all(&lines).map_err(|error| self.fault(&error))
    }

    /// Makes the letters durable, and the file's name with them.
    pub fn sync(&self) -> Result<()> {
        let (file, unsynced) = &mut *self.file.lock().expect("no panic holds it");
        // A device such as /dev/null has nothing to sync, and refuses to.
        if *unsynced && file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            let folder = self.path.with_file_name(".");
            let synced = file.sync_data().and_then(|()| File::open(folder)?.sync_all());
            synced.map_err(|error| self.fault(&error))?;
        }
        *unsynced = false;
        Ok(())
    }

    fn fault(&self, error: &io::Error) -> Error {
        Error::failed(format!("cannot keep dead letters in {}: {error}", self.path.display()))
    }
}

/// A share is judged only when a commit is `complete`, as its bad records may all come first.
pub(super) fn check(max: Option<Tolerance>, summary: &Summary, complete: bool) -> Result<()> {
    let Summary { read, rejected, .. } = *summary;
    let too_many = match max {
        Some(Tolerance::Count(count)) => rejected > count,
        Some(Tolerance::Share(share)) => complete && rejected as f64 / read.max(1) as f64 > share,
        None => false,
    };
    if too_many {
        return Err(Error::bad_data(format!(
            "{rejected} of {read} records were rejected, which is more than dead_letters.max"
        )));
    }
    Ok(())
}
