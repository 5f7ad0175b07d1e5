//! Turns files and streams into pages, with one file for each format.

mod as_is;
mod columnar;
mod csv;
mod detect;
mod joined;
mod json;
pub(crate) mod kcat;
mod letters;
mod lines;
mod list;
mod meter;
mod order;
mod page_header;
mod parquet;
mod partition;
mod stream;
mod transcode;
mod window;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

pub(crate) use self::csv::is_open_quote;
pub(crate) use as_is::MAX_GROUP_BYTES;
pub(crate) use detect::{format_of, split_name};
pub(crate) use list::{Listed, list};
pub use meter::Meter;
pub(crate) use order::counts_on;
pub(crate) use partition::partition_of;
pub(crate) use stream::{Stream, read_fault};

use crate::config::{Envelope, Format, Input};
use crate::page::{Constants, Error, Page, Result};
use window::Window;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// One format's reader. Pages leave it with their lines, and without their source's name.
trait Pages: Send {
    fn next(&mut self) -> Result<Option<Page>>;

    /// For Parquet: the same rows undecoded, or why they cannot be had so.
    fn as_is(&self) -> Option<Result<as_is::AsIs, &'static str>> {
        None
    }
}

/// Reads one input as pages. An input with no records gives one empty page.
pub struct Reader {
    pages: Box<dyn Pages>,
    source: String,
    name: Option<String>,
    constants: Constants,
    format: Format,
    kcat: bool,
    started: bool,
}

impl Reader {
    /// Reads a file, or with a `limit` below `u64::MAX` its first so many bytes, which it must have.
    pub fn file(path: &Path, limit: u64, settings: &Input, meter: &Meter) -> Result<Self> {
        let source = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(path, &error))?;
        let again = file.try_clone().ok().filter(|file| file.metadata().is_ok_and(|m| m.is_file()));
        let mut stream = Stream::new(BufReader::new(file.take(limit)), meter);
        stream.owed = if limit < u64::MAX { limit } else { 0 };
        let mut reader = Self::open(source, stream, again, settings, meter)?;
        reader.name = detect::stem(path);
        reader.constants = partition_of(path);
        Ok(reader)
    }

    /// With `live`, records are passed on as they come, without waiting to fill a page.
    pub fn stdin(live: bool, settings: &Input, meter: &Meter) -> Result<Self> {
        const PIPE_BYTES: usize = 1 << 20;
        // A larger pipe means fewer, fuller reads. It fails harmlessly on anything but a pipe.
        #[cfg(target_os = "linux")]
        rustix::pipe::fcntl_setpipe_size(io::stdin(), PIPE_BYTES).ok();
        let capacity = if live { PIPE_BYTES } else { 8 << 10 };
        let mut stream = Stream::new(BufReader::with_capacity(capacity, io::stdin()), meter);
        stream.live = live;
        Self::open("stdin".to_owned(), stream, None, settings, meter)
    }

    /// Reads anything. `source` names it in errors, and its ending may give the format.
    pub fn new(source: &str, input: impl Read + Send + 'static, settings: &Input) -> Result<Self> {
        let meter = &Meter::default();
        Self::open(
            source.to_owned(),
            Stream::new(BufReader::new(input), meter),
            None,
            settings,
            meter,
        )
    }

    fn open(
        source: String,
        stream: Stream,
        file: Option<File>,
        settings: &Input,
        meter: &Meter,
    ) -> Result<Self> {
        let placed = |error| name_source(error, &source);
        let named = settings.format.or_else(|| format_of(Path::new(&source)));
        let mut stream = stream.decompressed().map_err(placed)?;
        let file = file.filter(|_| !stream.compressed);

        let columnar = detect::columnar(&mut stream, named).map_err(placed)?;
        let (format, kcat, pages) = if let Some(format) = columnar {
            (format, false, columnar::open(format, stream, file, settings, meter).map_err(placed)?)
        } else {
            let encoding = encoding(settings)?;
            if named != Some(Format::Lines) || encoding.is_some() {
                stream = stream.decoded(encoding).map_err(placed)?;
            }
            let first = stream.first_line().map_err(placed)?;
            let format = detect::textual(&first, named, settings.format.is_some());
            let format = format.map_err(placed)?;
            let lined = matches!(format, Format::Jsonl | Format::Debezium | Format::Lines);
            let kcat = match settings.envelope {
                Envelope::Auto => lined && kcat::is_envelope(&first),
                Envelope::Kcat if lined => true,
                Envelope::Kcat => {
                    return Err(placed(Error::config("kcat envelopes come one a line")));
                }
                Envelope::None => false,
            };
            let window = Window::new(stream, settings);
            let pages: Box<dyn Pages> = match format {
                Format::Csv | Format::Tsv => {
                    Box::new(csv::Csv::open(window, format, settings, &source).map_err(placed)?)
                }
                Format::Json => Box::new(json::Json::new(window)),
                Format::DeadLetters => Box::new(letters::Letters::new(window, settings.if_unsure)),
                _ => Box::new(lines::Lines::new(window, format, kcat)),
            };
            (format, kcat, pages)
        };
        Ok(Self { pages, source, name: None, constants: Vec::new(), format, kcat, started: false })
    }

    /// Leaves Parquet undecoded, unless `needs_decoding` gives a reason for the page that stands
    /// for all of it. Call it before the first page is read.
    pub(crate) fn offer_as_is(
        &mut self,
        needs_decoding: impl FnOnce(Page) -> Result<Option<String>>,
    ) -> Result<()> {
        let reason = match self.pages.as_is() {
            None => return Ok(()),
            Some(Err(reason)) => reason.to_owned(),
            Some(Ok(pages)) => {
                let mut whole = pages.whole();
                (whole.source, whole.name) = (self.source.clone(), self.name.clone());
                whole.constants.clone_from(&self.constants);
                let Some(reason) = needs_decoding(whole)? else {
                    tracing::debug!("{} is sent as it is", self.source);
                    self.pages = Box::new(pages);
                    return Ok(());
                };
                reason
            }
        };
        tracing::debug!("{} is decoded: {reason}", self.source);
        Ok(())
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn is_kcat(&self) -> bool {
        self.kcat
    }
}

impl Iterator for Reader {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        let first = !std::mem::replace(&mut self.started, true);
        let mut page = match self.pages.next() {
            Ok(Some(page)) => page,
            Ok(None) if first => lines::page(Vec::new(), self.format),
            Ok(None) => return None,
            Err(error) => return Some(Err(name_source(error, &self.source))),
        };
        // A dead letter has a source and a name of its own.
        if page.source.is_empty() {
            page.source.clone_from(&self.source);
            page.name.clone_from(&self.name);
            page.constants.clone_from(&self.constants);
        }
        Some(Ok(page))
    }
}

fn encoding(settings: &Input) -> Result<Option<&'static Encoding>> {
    let Some(label) = &settings.encoding else { return Ok(None) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::config(format!("input.encoding: {label} is not known; try windows-1252 or utf-16le"))
    })?;
    Ok((encoding != UTF_8).then_some(encoding))
}

fn name_source(mut error: Error, source: &str) -> Error {
    match &mut error.at {
        Some(place) => source.clone_into(&mut place.source),
        None => error.message = format!("{source}: {}", error.message),
    }
    error
}

pub(crate) fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::config(format!("cannot read {}: {cause}", path.display()))
}
