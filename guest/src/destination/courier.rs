//! Sends rows to the stage as files, and lets its caller work on while they travel.

use std::collections::VecDeque;
use std::mem::take;
use std::time::Duration;

use super::Destination;
use super::leftovers::folder;
use crate::base::{LoadId, Result};
use crate::columns::Rows;
use crate::encode::parquet::Encoder;
use crate::part::StagedFile;
use crate::stage::Started;

/// An upload may take longer than its successor takes to make, even on a link that has room.
const MOST_UNDER_WAY: usize = 2;
/// A file is in memory three times over while it travels, so a larger one is seen out first.
const OVERLAP_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Courier {
    encoder: Encoder,
    /// Oldest first.
    unconfirmed: VecDeque<Upload>,
    /// The last file's buffer, since fresh memory is slow to touch.
    spare: Vec<u8>,
}

struct Upload {
    dir: String,
    name: String,
    file: Vec<u8>,
    /// Absent after a failure, when it must be sent anew.
    started: Option<Started<'static>>,
    /// The caller has had to wait for a file while this one travelled.
    has_held_up: bool,
}

impl Courier {
    /// The file is not known to be stored until [`confirm`](Self::confirm) returns. The error may be an
    /// earlier file's.
    pub fn start(
        &mut self,
        destination: &Destination,
        load: &LoadId,
        rows: &Rows<'_>,
    ) -> Result<StagedFile> {
        while self.unconfirmed.len() >= MOST_UNDER_WAY
            || self
                .unconfirmed
                .front()
                .is_some_and(|last| last.is_over() || last.file.len() > OVERLAP_BYTES)
        {
            self.confirm_oldest(destination)?;
        }
        let mut file = take(&mut self.spare);
        self.encoder.encode(rows, &mut file)?;
        let (dir, staged) = (folder(load), destination.name_file(&file, rows.count.into()));
        let started = Some(destination.stage()?.start(&dir, &staged.name, &file)?.into_owned());
        self.unconfirmed.push_back(Upload {
            dir,
            name: staged.name.clone(),
            file,
            started,
            has_held_up: false,
        });
        Ok(staged)
    }

    /// Returns once all files are stored. After an error it can be repeated.
    pub fn confirm(&mut self, destination: &Destination) -> Result<()> {
        (0..self.unconfirmed.len()).try_for_each(|_| self.confirm_oldest(destination))
    }

    fn confirm_oldest(&mut self, destination: &Destination) -> Result<()> {
        if !self.unconfirmed[0].is_over() {
            self.unconfirmed.iter_mut().for_each(|upload| upload.has_held_up = true);
        }
        let Upload { dir, name, file, started, has_held_up } = &mut self.unconfirmed[0];
        let took = destination.stage()?.finish(dir, name, file, started.take())?;
        // A link that keeps up is quick enough, and nobody saw when its answer came.
        self.encoder.note_upload(file.len(), if *has_held_up { took } else { Duration::ZERO });
        self.spare = take(file);
        self.unconfirmed.pop_front();
        Ok(())
    }

    /// Returns once the file is stored. After an error, it is not sent again.
    pub fn deliver(
        &mut self,
        destination: &Destination,
        load: &LoadId,
        rows: &Rows<'_>,
    ) -> Result<StagedFile> {
        self.confirm(destination)?;
        let staged = self.start(destination, load, rows)?;
        self.confirm(destination).inspect_err(|_| self.unconfirmed.clear())?;
        Ok(staged)
    }

    /// Gives up the files of every other load.
    pub fn keep_to(&mut self, load: &LoadId) {
        self.unconfirmed.retain(|upload| upload.dir == folder(load));
    }
}

impl Upload {
    fn is_over(&self) -> bool {
        self.started.as_ref().is_none_or(Started::is_answered)
    }
}

/// A file that is given up must not arrive after its load's files have been removed.
impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(started) = self.started.take() {
            started.wait_out();
        }
    }
}
