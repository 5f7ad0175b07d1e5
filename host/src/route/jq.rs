//! jq programs, and the records that they run on. They can reach no variable and no file.

use std::time::{SystemTime, UNIX_EPOCH};

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::{Map, Val, read};

use crate::page::{Body, Error, Page, Result, arrow_json, line_spans};

/// Goes before every program, on its first line.
const PRELUDE: &str = "def now: $now; def uuid_v4: $uuid; def meta($key): $meta[$key]; ";

/// These would read the environment, or write to the terminal.
const WITHHELD: [&str; 3] = ["env", "debug_empty", "stderr_empty"];

/// Parsing recurses, and a stack that overflows would end the process.
const MAX_DEPTH: usize = 256;

/// The time and a UUID. They hold for a whole commit, so that its records can share a file.
#[derive(Clone)]
pub(crate) struct Moment {
    now: Val,
    uuid: Val,
}

impl Moment {
    pub fn new() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { now: now.as_secs_f64().into(), uuid: uuid::Uuid::new_v4().to_string().into() }
    }
}

pub(crate) struct Program {
    setting: String,
    filter: Filter<JustLut<Val>>,
    /// Metadata is built only for a program that may look at it.
    wants_meta: bool,
}

impl Program {
    pub fn compile(setting: &str, code: &str) -> Result<Self> {
        let fault = |cause: String| Error::config(format!("{setting}: invalid jq: {cause}"));
        let withheld = |name| WITHHELD.contains(&name);
        let defs = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
        let defs = defs.filter(|def| !["debug", "stderr", "halt_error"].contains(&def.name));
        let funs = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());

        let (arena, whole) = (Arena::default(), format!("{PRELUDE}{code}"));
        let modules = Loader::new(defs)
            .load(&arena, File { code: whole.as_str(), path: () })
            .map_err(|errors| fault(errors.first().map(|(_, e)| syntax(e)).unwrap_or_default()))?;
        let filter = Compiler::default()
            .with_funs(funs.filter(|fun| !withheld(fun.0)))
            .with_global_vars(["$meta", "$now", "$uuid"])
            .compile(modules)
            .map_err(|errors| {
                let names =
                    errors.iter().flat_map(|(_, undefined)| undefined).map(|(name, _)| *name);
                fault(format!("{} is not defined", names.collect::<Vec<_>>().join(", ")))
            })?;
        Ok(Self { setting: setting.to_owned(), filter, wants_meta: code.contains("meta") })
    }

    /// The program's outputs for a value that stands for record `index`.
    pub fn run<'a>(
        &'a self,
        value: Val,
        records: &Records,
        index: usize,
        moment: &Moment,
    ) -> impl Iterator<Item = Result<Val, String>> + use<'a> {
        let meta = if self.wants_meta { records.meta(index) } else { Val::Null };
        let variables = Vars::new([meta, moment.now.clone(), moment.uuid.clone()]);
        let context = Ctx::<JustLut<Val>>::new(&self.filter.lut, variables);
        self.filter.id.run((context, value)).map(|output| {
            output.map_err(|stop| match stop.get_err() {
                Ok(error) => format!("{}: {:.200}", self.setting, error.to_string()),
                Err(_) => format!("{}: the expression halted", self.setting),
            })
        })
    }

    /// The first output, or null.
    pub fn first(
        &self,
        value: Val,
        records: &Records,
        index: usize,
        at: &Moment,
    ) -> Result<Val, String> {
        self.run(value, records, index, at).next().unwrap_or(Ok(Val::Null))
    }
}

fn syntax(error: &load::Error<&str>) -> String {
    let (expected, found) = match error {
        load::Error::Io(_) => return "modules cannot be imported".to_owned(),
        load::Error::Lex(faults) => faults.first().map(|(expected, at)| (expected.as_str(), *at)),
        load::Error::Parse(faults) => faults.first().map(|(expected, at)| (expected.as_str(), *at)),
    }
    .unwrap_or_default();
    match found {
        "" => format!("expected {expected} at the end"),
        found => format!("expected {expected} at `{found:.30}`"),
    }
}

/// A page's records as JSON text, each parsed when it is asked for.
pub(crate) struct Records<'a> {
    page: &'a Page,
    texts: Vec<std::borrow::Cow<'a, [u8]>>,
}

impl<'a> Records<'a> {
    pub fn new(page: &'a Page) -> Result<Self> {
        let texts = match page.body() {
            Body::Arrow(batch) => {
                let json = arrow_json(batch)?;
                line_spans(&json).map(|line| json[line].to_vec().into()).collect()
            }
            body => body.texts().into_iter().map(Into::into).collect(),
        };
        Ok(Self { page, texts })
    }

    /// None for a record that has nothing to evaluate: a blank line, or one with a verdict.
    /// Numbers keep their spelling, and a message that is not JSON is a string.
    pub fn get(&self, index: usize) -> Option<Result<Val, String>> {
        let text = &self.texts[index];
        let is_message = matches!(self.page.body(), Body::Messages(_));
        if self.page.verdicts.contains_key(&(index as u32))
            || !is_message && text.trim_ascii().is_empty()
        {
            return None;
        }
        Some(
            parse(text).or_else(|why| {
                if is_message { Ok(Val::utf8_str(text.to_vec())) } else { Err(why) }
            }),
        )
    }

    /// The record's place and, from `kcat`, its envelope.
    fn meta(&self, index: usize) -> Val {
        let envelope = self.page.originals.as_ref().filter(|originals| originals.spelling.kcat);
        let mut meta = match envelope.map(|originals| parse(originals.get(index))) {
            Some(Ok(Val::Obj(members))) => Map::clone(&members),
            _ => Map::default(),
        };
        let key = |name: &str| Val::from(name.to_owned());
        meta.shift_remove(&key("payload"));
        meta.insert(key("source"), self.page.source.clone().into());
        meta.insert(key("line"), (self.page.line(index) as usize).into());
        Val::obj(meta)
    }
}

/// jaq reads more than JSON (comments, `NaN`) and has no limit on depth, so serde_json goes first.
fn parse(text: &[u8]) -> Result<Val, String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("invalid JSON: {cause}");
    let json = str::from_utf8(text).map_err(|error| invalid(&error))?;
    serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| invalid(&error))?;
    if memchr::memchr2_iter(b'[', b'{', text).nth(MAX_DEPTH).is_some() && depth(text) > MAX_DEPTH {
        return Err(format!("nested more than {MAX_DEPTH} deep, which is too deep for jq"));
    }
    read::parse_single(text).map_err(|error| invalid(&error))
}

fn depth(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', _) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
