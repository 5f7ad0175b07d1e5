//! Kafka Connect schemas: each field's type, and how its values are coded in JSON.
//! <https://debezium.io/documentation/reference/stable/connectors/postgresql.html#postgresql-data-types>

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::base::{Error, Result, SqlType, Zone};
use crate::columns::{Cell, decode_base64, unscaled_from_bytes};
use crate::scan::json::Scanner;
use crate::scan::number::{Number, POWERS};
use crate::scan::time::{Moment, time_of_day};

/// Every event repeats its schema, so each is parsed once.
#[derive(Default)]
pub struct Schemas {
    by_text: HashMap<Rc<str>, Option<Rc<RowSchema>>>,
    last: Option<(Rc<str>, Option<Rc<RowSchema>>)>,
}

impl Schemas {
    const MOST_KEPT: usize = 1024;

    /// Reads the schema block that comes next; `None` if it describes no row.
    pub(super) fn read(&mut self, scanner: &mut Scanner<'_>) -> Result<Option<Rc<RowSchema>>> {
        if let Some((text, schema)) =
            self.last.as_ref().filter(|(text, _)| scanner.rest().starts_with(&**text))
        {
            scanner.seek(scanner.at() + text.len());
            return Ok(schema.clone());
        }
        let text = scanner.skim()?;
        let (text, schema) = match self.by_text.get_key_value(text) {
            Some((text, schema)) => (text.clone(), schema.clone()),
            None => {
                if self.by_text.len() == Self::MOST_KEPT {
                    self.by_text.clear();
                }
                let (schema, text) = (RowSchema::parse(text)?.map(Rc::new), Rc::<str>::from(text));
                self.by_text.insert(text.clone(), schema.clone());
                (text, schema)
            }
        };
        self.last = Some((text, schema.clone()));
        Ok(schema)
    }
}

#[derive(Deserialize)]
struct Node {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    field: String,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    #[serde(default)]
    fields: Vec<Node>,
    items: Option<Box<Node>>,
}

pub struct RowSchema(Vec<Declared>);

pub struct Declared {
    name: String,
    pub ty: Option<SqlType>,
    pub coding: Coding,
}

pub enum Coding {
    Plain,
    Float,
    Bytes,
    Decimal {
        precision: u32,
        scale: i32,
    },
    VariableScale,
    Days,
    /// With the digits after the second that a tick has.
    Time(u32),
    Timestamp(u32),
    /// ISO text that ends in `Z`, though the value has no zone.
    Zoneless,
    Json,
    Array(Box<Coding>),
}

impl RowSchema {
    fn parse(text: &str) -> Result<Option<Self>> {
        let envelope: Node = serde_json::from_str(text).map_err(|cause| {
            Error::bad_record(format!("the event's schema is invalid: {cause}"))
        })?;
        let row = envelope.fields.iter().find(|node| matches!(&*node.field, "before" | "after"));
        let declared = |node: &Node| {
            let (ty, coding) = node.meaning();
            Declared { name: node.field.clone(), ty, coding }
        };
        Ok(row.map(|row| Self(row.fields.iter().map(declared).collect())))
    }

    /// Rows list their fields in the schema's order, so `nth` is nearly always the place.
    pub fn field(&self, nth: usize, name: &str) -> Option<&Declared> {
        let named = |declared: &&Declared| declared.name == name;
        self.0.get(nth).filter(named).or_else(|| self.0.iter().find(named))
    }
}

impl Node {
    fn meaning(&self) -> (Option<SqlType>, Coding) {
        let parameter =
            |name: &str| self.parameters.get(name).and_then(|value| value.parse::<i32>().ok());
        let naive = |digits: u32| SqlType::Timestamp(Zone::None, digits.max(6));
        let ours =
            self.name.starts_with("io.debezium.") || self.name.starts_with("org.apache.kafka.");
        let (ty, coding) = match (self.name.rsplit('.').next().filter(|_| ours), &*self.kind) {
            (Some("Decimal"), _) => {
                let precision = parameter("connect.decimal.precision")
                    .map_or(SqlType::MAX_DIGITS, i32::unsigned_abs);
                let scale = parameter("scale").unwrap_or(0).clamp(-1000, 1000);
                (SqlType::for_decimal(precision, scale), Coding::Decimal { precision, scale })
            }
            (Some("VariableScaleDecimal"), _) => return (None, Coding::VariableScale),
            (Some("Date"), _) => (SqlType::Date, Coding::Days),
            (Some("Time"), _) => (SqlType::Time(6), Coding::Time(3)),
            (Some("MicroTime"), _) => (SqlType::Time(6), Coding::Time(6)),
            (Some("NanoTime"), _) => (SqlType::Time(9), Coding::Time(9)),
            (Some("Timestamp"), _) => (naive(3), Coding::Timestamp(3)),
            (Some("MicroTimestamp"), _) => (naive(6), Coding::Timestamp(6)),
            (Some("NanoTimestamp"), _) => (naive(9), Coding::Timestamp(9)),
            (Some("ZonedTimestamp"), _) => (SqlType::Timestamp(Zone::Offset, 9), Coding::Plain),
            (Some("IsoDate"), _) => (SqlType::Date, Coding::Zoneless),
            (Some("IsoTime"), _) => (SqlType::Time(9), Coding::Zoneless),
            (Some("IsoTimestamp"), _) => (naive(9), Coding::Zoneless),
            (Some("Json"), _) => (SqlType::Variant, Coding::Json),
            (_, "boolean") => (SqlType::Boolean, Coding::Plain),
            (_, "int8" | "int16" | "int32" | "int64") => (SqlType::INTEGER, Coding::Plain),
            (_, "float" | "double" | "float32" | "float64") => (SqlType::Float, Coding::Float),
            (_, "string") => (SqlType::VARCHAR, Coding::Plain),
            (_, "bytes") => (SqlType::BINARY, Coding::Bytes),
            _ => match self.items.as_ref().map(|items| items.meaning().1) {
                None | Some(Coding::Plain | Coding::Float) => (SqlType::Variant, Coding::Plain),
                Some(items) => (SqlType::Variant, Coding::Array(Box::new(items))),
            },
        };
        (Some(ty), coding)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VariableScale {
    scale: i16,
    value: String,
}

impl Coding {
    pub fn looks_variable_scale(json: &str) -> bool {
        let decodes =
            |decimal: VariableScale| decode_base64(&decimal.value, &mut Vec::new()).is_ok();
        json.len() < 160
            && json.starts_with("{\"scale\"")
            && serde_json::from_str(json).is_ok_and(decodes)
    }

    #[inline]
    pub fn decode<'a>(
        &self,
        cell: Cell<'a>,
        text: &'a mut String,
        bytes: &'a mut Vec<u8>,
    ) -> Result<Cell<'a>> {
        let refuse = |cause: &str| Error::bad_record(format!("{} {cause}", cell.shown()));
        let mut unscaled = |base64| {
            decode_base64(base64, bytes).and_then(|()| unscaled_from_bytes(bytes)).map_err(refuse)
        };
        Ok(match (self, cell) {
            (Self::Plain, _) | (_, Cell::Null) | (Self::Decimal { .. }, Cell::Number(_)) => cell,
            (Self::Float, Cell::Number(_) | Cell::Text(_)) => {
                text.clear();
                cell.spell(text);
                Cell::Float(text.parse().map_err(|_| refuse("is not a float"))?)
            }
            (Self::Decimal { precision, scale }, Cell::Text(base64)) => {
                Cell::declared_decimal(&unscaled(base64)?, *precision, *scale, text)
            }
            (Self::VariableScale, Cell::Json(json)) => {
                let decimal: VariableScale =
                    serde_json::from_str(json).map_err(|_| refuse("is not a decimal"))?;
                decode_base64(&decimal.value, bytes).map_err(refuse)?;
                let mantissa = unscaled_from_bytes(bytes).map_err(refuse)?;
                Number::from_unscaled(&mantissa, decimal.scale.into(), text);
                // Such a column holds fractions, even while its values happen to be whole.
                text.push_str(if decimal.scale > 0 { "" } else { ".0" });
                Cell::Number(Number::Numeral(text))
            }
            (Self::Bytes, Cell::Text(base64)) => {
                decode_base64(base64, bytes).map_err(refuse)?;
                Cell::Binary(bytes)
            }
            (Self::Days, Cell::Number(Number::Integer(days))) => {
                Cell::moment(Moment::from_epoch_days(days).map_err(refuse)?, text)
            }
            (Self::Time(digits), Cell::Number(Number::Integer(ticks))) => {
                let nanoseconds = i128::from(ticks) * i128::from(POWERS[9 - *digits as usize]);
                Cell::Time(time_of_day(nanoseconds).map_err(refuse)?)
            }
            (Self::Timestamp(digits), Cell::Number(Number::Integer(ticks))) => {
                Cell::Instant { ticks, digits: *digits, utc: false }
            }
            (Self::Zoneless, Cell::Text(iso)) => {
                let iso = iso.trim_end_matches('Z');
                iso.parse().ok().filter(|_| !iso.contains('-')).map_or(Cell::Text(iso), Cell::Time)
            }
            (Self::Json, Cell::Text(json)) => Cell::from_document(json, text)?,
            (Self::Array(items), Cell::Json(json)) => {
                let elements: Vec<&RawValue> =
                    serde_json::from_str(json).map_err(|_| refuse("is not an array"))?;
                *text = items.decode_all(&elements)?;
                match Cell::from_json(text, &mut String::new())? {
                    Cell::Json(_) => Cell::Json(text),
                    _ => Cell::InexactJson(text),
                }
            }
            _ => return Err(refuse("is not what the event's schema declares")),
        })
    }

    fn decode_all(&self, elements: &[&RawValue]) -> Result<String> {
        let (mut json, mut raw, mut text, mut bytes) =
            (String::from("["), String::new(), String::new(), Vec::new());
        for (nth, element) in elements.iter().enumerate() {
            json.extend((nth > 0).then_some(','));
            let cell =
                self.decode(Cell::from_json(element.get(), &mut raw)?, &mut text, &mut bytes)?;
            cell.write_json(&mut json)
                .map_err(|cause| Error::bad_record(format!("{} {cause}", cell.shown())))?;
        }
        Ok(json + "]")
    }
}
