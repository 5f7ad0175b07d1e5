//! Compares files with the ledger, to find what is new in them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::content::{Content, hash, is_plain_text};
use super::decode;
use super::entry::{Entry, FileMark, file_key, stamp};
use crate::config::{Format, Input};
use crate::page::{Error, Result};
use crate::source::{Listed, format_of, unreadable};

type Entries = Vec<(String, String)>;

/// The key for the set of files that a mode which takes the whole input last loaded.
const FILES_KEY: &str = "files";

/// A file with records to load.
pub(crate) struct Unread {
    pub listed: Listed,
    /// How many of its stored bytes to read.
    pub limit: u64,
    /// How many records to pass over.
    pub loaded: u64,
    pub mark: Arc<FileMark>,
}

impl Unread {
    /// Whether the path still leads to the file that was compared.
    pub fn is_still_there(&self) -> bool {
        let Listed { path, metadata, .. } = &self.listed;
        path.metadata().is_ok_and(|now| now.ino() == metadata.ino() && now.len() >= self.limit)
    }
}

/// A file that has changed since its entry was made, or has none.
struct Changed {
    file: Listed,
    /// Its absolute path.
    name: String,
    limit: u64,
    content: Content,
    /// The entry for what it starts with, under whatever name that was made.
    origin: Option<Entry>,
}

/// The scope's ledger as far as it has been looked up, with what this run has added.
pub(crate) struct Ledger {
    /// An empty value means that there is no entry.
    known: HashMap<String, String>,
    format: Option<Format>,
    settle: Duration,
    /// The mode takes all of the input again when any of it has changed.
    whole_input: bool,
    waited: Duration,
    waiting: HashSet<PathBuf>,
    /// Warnings that are given once, though every scan finds their cause.
    warned: HashSet<String>,
}

impl Ledger {
    pub fn new(settings: &Input, whole_input: bool) -> Self {
        Self {
            known: HashMap::new(),
            format: settings.format,
            settle: settings.settle.0,
            whole_input,
            waited: Duration::ZERO,
            waiting: HashSet::new(),
            warned: HashSet::new(),
        }
    }

    /// How much of the last scan was spent waiting for files to settle.
    pub fn waited(&self) -> Duration {
        self.waited
    }

    /// Notes that a file has been read to its limit.
    pub fn finish(&mut self, mark: &FileMark, records: u64) -> Entries {
        let entries = mark.entries(records, true);
        self.known.extend(entries.clone());
        entries
    }

    /// For a file that ends inside a record, after `records` whole ones: whether that one may wait,
    /// because the file is still being written.
    pub fn postpone(&mut self, file: &Unread, records: u64) -> bool {
        if self.whole_input || !self.is_changing(&file.listed, Instant::now()) {
            return false;
        }
        self.warn_once(format!(
            "{}: it is still being written, so its last record, whose quote is open, waits",
            file.listed.path.display()
        ));
        self.known.extend(file.mark.entries(records, false));
        true
    }

    fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
    }

    /// Gives the entries for files that were renamed, which must commit together and first, and
    /// the files to read. With `may_rewrite`, a rewritten file is read again from its start.
    pub fn scan(
        &mut self,
        files: Vec<Listed>,
        may_rewrite: bool,
        mut lookup: impl FnMut(Vec<String>) -> Result<Entries>,
    ) -> Result<(Entries, Vec<Unread>)> {
        let started = Instant::now();
        self.waited = Duration::ZERO;
        let files = named(files)?;
        self.look_up(files.iter().map(|(name, _)| file_key(name)), &mut lookup)?;

        let names: HashSet<String> = files.iter().map(|(name, _)| name.clone()).collect();
        let (mut changed, mut all_seen) = (Vec::new(), true);
        for (name, file) in files {
            let entry = self.entry(&name)?;
            let same =
                entry.as_ref().is_some_and(|e| e.done && e.stamp == Some(stamp(&file.metadata)));
            if !self.whole_input && (same || entry.is_none() && file.metadata.len() == 0) {
                continue;
            }
            let Some((limit, content)) = self.settled(&file, started)? else {
                all_seen = false;
                continue;
            };
            let mut file = Changed { file, name, limit, content, origin: None };
            // An entry without records, such as an empty file's, is the start of anything.
            let entry = entry.filter(|entry| entry.records > 0 || entry.size == file.content.size);
            match entry.map(|entry| file.claim(entry)) {
                Some(Err(error)) if !self.whole_input => return Err(error),
                _ => {}
            }
            changed.push(file);
        }
        if self.whole_input {
            if !self.waiting.is_empty() {
                return Err(Error::failed(
                    "this mode needs all of the input, and some of it waits",
                ));
            }
            self.look_up([FILES_KEY.to_owned()].into_iter(), &mut lookup)?;
            return Ok(all_or_nothing(changed, self.value(FILES_KEY)));
        }

        // This comes first, so that an original which is truncated meanwhile is then found gone.
        changed.retain(|file| {
            let Some(original) = file.copied_from(&names) else { return true };
            self.warn_once(format!(
                "{}: it copies {original}, so it waits until that is truncated or removed; to \
                 load it as well, give it an unrelated name",
                file.file.path.display()
            ));
            false
        });
        let moves = self.find_renamed(&mut changed, &mut lookup)?;
        let mut unread = Vec::new();
        for file in changed {
            let overwritten = self.entry(&file.name)?.is_some_and(|entry| entry.records > 0);
            match &file.origin {
                // The file that holds the old content may be the one that is still being written.
                None if overwritten && !all_seen => {}
                None if overwritten && !may_rewrite => return Err(rewritten(&file.file.path)),
                Some(entry) if file.is_loaded() => {
                    self.finish(&file.mark(), entry.records);
                }
                _ => unread.push(file.unread()),
            }
        }
        Ok((moves, unread))
    }

    fn look_up(
        &mut self,
        keys: impl Iterator<Item = String>,
        lookup: &mut impl FnMut(Vec<String>) -> Result<Entries>,
    ) -> Result<()> {
        let keys: BTreeSet<String> = keys.filter(|key| !self.known.contains_key(key)).collect();
        self.known.extend(keys.iter().map(|key| (key.clone(), String::new())));
        self.known.extend(lookup(keys.into_iter().collect())?);
        Ok(())
    }

    fn value(&self, key: &str) -> Option<&String> {
        self.known.get(key).filter(|value| !value.is_empty())
    }

    fn entry(&self, name: &str) -> Result<Option<Entry>> {
        self.value(&file_key(name)).map(|entry| decode(entry)).transpose()
    }

    /// How much of the file can be read now, and what that holds. None if it has to wait.
    fn settled(&mut self, file: &Listed, started: Instant) -> Result<Option<(u64, Content)>> {
        let (path, size) = (&file.path, file.metadata.len());
        let format = self.format.or_else(|| format_of(path));
        let by_lines = !matches!(format, Some(Format::Json | Format::Parquet | Format::Arrow));
        let text = match by_lines && is_plain_text(path) {
            true => Some(Content::read(path, size, u64::MAX)?),
            false => None,
        };
        let lines = text.as_ref().map(|text| text.whole_lines);
        if lines != Some(size) && self.is_changing(file, started) {
            if self.waiting.insert(path.clone()) {
                let what =
                    if lines.is_some() { "its last line, which has no newline," } else { "it" };
                tracing::warn!("{}: it is still being written, so {what} waits", path.display());
            }
            return lines
                .map(|lines| Ok((lines, Content::read(path, lines, u64::MAX)?)))
                .transpose();
        }
        self.waiting.remove(path);
        Ok(Some((size, text.map_or_else(|| Content::read(path, size, u64::MAX), Ok)?)))
    }

    /// A file that was written just now is watched until it has been left alone for long enough.
    fn is_changing(&mut self, file: &Listed, started: Instant) -> bool {
        let age = file.metadata.modified().ok().and_then(|time| time.elapsed().ok());
        let pause = self.settle.saturating_sub(age.unwrap_or_default().max(started.elapsed()));
        std::thread::sleep(pause);
        self.waited += pause;
        !file.path.metadata().is_ok_and(|now| stamp(&now) == stamp(&file.metadata))
    }

    /// Matches files that have no entry of their own with entries whose files have gone.
    fn find_renamed(
        &mut self,
        changed: &mut [Changed],
        lookup: &mut impl FnMut(Vec<String>) -> Result<Entries>,
    ) -> Result<Entries> {
        let strangers = || changed.iter().filter(|file| file.origin.is_none());
        let start_keys: Vec<String> =
            strangers().flat_map(|file| file.content.start_keys()).collect();
        self.look_up(start_keys.iter().cloned(), lookup)?;
        let mut names: BTreeSet<String> =
            start_keys.iter().filter_map(|key| self.value(key)).cloned().collect();
        self.look_up(names.iter().map(|name| file_key(name)), lookup)?;
        if !names.is_empty() {
            // A fresh copy may be half of a rotation, whose original is about to be truncated.
            let started = Instant::now();
            strangers().for_each(|file| _ = self.is_changing(&file.file, started));
        }
        names.extend(strangers().map(|file| file.name.clone()));

        // An entry whose file is still in its place describes that file, not a copy of it.
        let mut orphans = Vec::new();
        for name in names {
            let Some(entry) = self.entry(&name)?.filter(|entry| entry.records > 0) else {
                continue;
            };
            if !entry.is_start_of(&name) {
                orphans.push((name, entry));
            }
        }
        orphans.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.size));

        let (mut vacated, mut taken) = (Vec::new(), Vec::new());
        for (name, entry) in orphans {
            // An exact match goes first, and needs no reading.
            let mut candidates: Vec<&mut Changed> =
                changed.iter_mut().filter(|file| file.origin.is_none()).collect();
            candidates.sort_by_key(|file| {
                (file.content.size, file.content.crc) != (entry.size, entry.crc)
            });
            for file in candidates {
                if file.claim(entry.clone())? {
                    tracing::debug!("{} was loaded as {name}", file.name);
                    let mark =
                        FileMark { entry: Entry { stamp: None, ..entry.clone() }, ..file.mark() };
                    let mark = if entry.size == file.content.size { file.mark() } else { mark };
                    taken.extend(mark.entries(entry.records, entry.done));
                    vacated.push((file_key(&name), String::new()));
                    break;
                }
            }
        }
        // A name that one file left may be the one that another took.
        vacated.append(&mut taken);
        self.known.extend(vacated.clone());
        Ok(vacated)
    }
}

impl Changed {
    /// Takes the entry as the file's origin, if the file starts with what it describes.
    fn claim(&mut self, entry: Entry) -> Result<bool> {
        let found = match entry.size.cmp(&self.content.size) {
            std::cmp::Ordering::Greater => false,
            std::cmp::Ordering::Equal => entry.crc == self.content.crc,
            std::cmp::Ordering::Less => match entry.find_in(&self.file.path, self.limit)? {
                Some(start) if entry.done && entry.records > 0 && start.is_cut_in_a_line() => {
                    return Err(Error::bad_data(format!(
                        "{}: its last line was loaded without a newline, and has grown since; mend \
                         that row, move the rest to a new file, and raise input.settle",
                        self.file.path.display()
                    )));
                }
                start => start.is_some(),
            },
        };
        self.origin = found.then_some(entry);
        Ok(found)
    }

    /// The input of which this is a rotated copy, as `app.jsonl.1` may be of `app.jsonl`, if that
    /// still holds all of it.
    fn copied_from(&self, inputs: &HashSet<String>) -> Option<&str> {
        if self.origin.is_some() || self.content.size == 0 {
            return None;
        }
        let entry = self.mark().entry;
        let shorter = self.name.rmatch_indices(['.', '-']).map(|(end, _)| &self.name[..end]);
        shorter.filter(|name| inputs.contains(*name)).find(|name| entry.is_start_of(name))
    }

    fn is_loaded(&self) -> bool {
        self.origin.as_ref().is_some_and(|entry| entry.done && entry.size == self.content.size)
    }

    fn mark(&self) -> FileMark {
        let Content { size, crc, .. } = self.content;
        let stamp =
            Some(stamp(&self.file.metadata)).filter(|_| self.limit == self.file.metadata.len());
        let has_grown = self.origin.as_ref().is_some_and(|origin| origin.size < size);
        let entry = Entry { size, crc, records: 0, done: false, stamp };
        FileMark {
            path: self.name.clone(),
            entry,
            start_keys: self.content.own_start_keys(has_grown),
        }
    }

    fn unread(self) -> Unread {
        Unread {
            mark: Arc::new(self.mark()),
            loaded: self.origin.map_or(0, |entry| entry.records),
            limit: self.limit,
            listed: self.file,
        }
    }
}

/// Each file once, with its absolute path.
fn named(files: Vec<Listed>) -> Result<Vec<(String, Listed)>> {
    let (mut named, mut seen) = (Vec::new(), HashSet::new());
    for file in files {
        if !file.metadata.is_file() {
            return Err(unreadable(
                &file.path,
                &"--scope and --follow take files, folders or stdin",
            ));
        }
        match file.path.canonicalize() {
            Ok(path) if seen.insert(path.clone()) => named.push((path.display().to_string(), file)),
            Err(error) if !file.found => return Err(unreadable(&file.path, &error)),
            _ => {}
        }
    }
    Ok(named)
}

/// `last` is the hash of the names that were last loaded, which tells when a file has gone.
fn all_or_nothing(files: Vec<Changed>, last: Option<&String>) -> (Entries, Vec<Unread>) {
    let mut names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
    names.sort_unstable();
    let names = hash(names.join("\0").as_bytes());
    if last == Some(&names) && files.iter().all(Changed::is_loaded) {
        return (Vec::new(), Vec::new());
    }
    let unread = files.into_iter().map(|file| Changed { origin: None, ..file }.unread());
    (vec![(FILES_KEY.to_owned(), names)], unread.collect())
}

fn rewritten(path: &Path) -> Error {
    Error::bad_data(format!(
        "{} was rewritten after it was loaded. To load it as a new file, give it a new name; if \
         it was rotated, give the old file as an input too, but take away a copy that holds only \
         loaded records; to start over, run `snowsink position --reset`",
        path.display()
    ))
}
