//! Exact conversions of a cell toward its column's type. Whether the result fits is judged later,
//! so a cell that cannot be converted is mostly passed on as it is.

mod encoded;
mod structured;

use std::fmt::NumBuffer;

use super::cell::NOT_JSON;
use super::fit::Why;
use super::{Cell, Dialect, Trait};
use crate::base::{SqlType, Zone};
use crate::config::DecimalSeparator;
use crate::scan::digits::{Digits, exact_in_double, spelled_double, survives_double};
use crate::scan::iso::Iso;
use crate::scan::number::Number;
use crate::scan::spelled::{self, Reading};
use crate::scan::time::Moment;
pub use encoded::{Encoding, decode_base64, unscaled_from_bytes};

#[derive(Default)]
pub struct Scratch {
    text: String,
    bytes: Vec<u8>,
    /// Set when a conversion read a decimal comma.
    pub decimal_comma: bool,
}

pub struct Conversion<'c> {
    pub target: Option<&'c SqlType>,
    pub encoding: Option<&'c Encoding>,
    pub dialect: &'c Dialect,
}

type Converted<'a> = Result<Cell<'a>, Why>;

impl Conversion<'_> {
    pub fn apply<'a>(&self, cell: Cell<'a>, scratch: &'a mut Scratch) -> Converted<'a> {
        scratch.text.clear();
        match self.encoding {
            Some(encoding) => self.decode(encoding, cell, scratch),
            None => self.plain(cell, scratch),
        }
    }

    fn plain<'a>(&self, cell: Cell<'a>, scratch: &'a mut Scratch) -> Converted<'a> {
        let Some(target) = self.target else {
            return Ok(if let Cell::Untyped(text) = cell {
                self.guess(text, scratch)
            } else {
                cell
            });
        };
        match target {
            SqlType::Text(_) | SqlType::Uuid => as_text(cell, &mut scratch.text),
            SqlType::Boolean => Ok(as_bool(cell)),
            SqlType::Number { .. } | SqlType::DecFloat => self.as_number(cell, scratch),
            SqlType::Float => self.as_float(cell, scratch),
            SqlType::Binary(_) => as_binary(cell, &mut scratch.bytes),
            SqlType::Date | SqlType::Timestamp(..) => self.as_moment(cell, scratch),
            SqlType::Time(_) => match cell.text().and_then(|text| spelled::zoned_time(text.trim()))
            {
                Some((time, None)) => Ok(Cell::Time(time)),
                _ => Ok(typed(cell)),
            },
            SqlType::Variant | SqlType::Object | SqlType::Array => as_json(cell, &mut scratch.text),
            SqlType::Structured(_) => match as_json(cell, &mut scratch.text)? {
                Cell::Json(json) if !structured::holds(target, json) => {
                    Err("does not have that very shape, or holds a value that would be changed"
                        .into())
                }
                converted => Ok(converted),
            },
            SqlType::Vector { float, dimension } => as_vector(cell, *float, *dimension, scratch),
            SqlType::Geography | SqlType::Geometry | SqlType::Unsupported(_) => Ok(match cell {
                Cell::InexactJson(json) => Cell::Text(json),
                _ => typed(cell),
            }),
        }
    }

    /// What a CSV field is, when nothing says what it should be.
    fn guess<'a>(&self, text: &'a str, scratch: &'a mut Scratch) -> Cell<'a> {
        if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            return Cell::Bool(text.len() == 4);
        } else if Iso::parse(text).is_some() {
            return Cell::Text(text);
        }
        match spelled::moment(text, self.dialect.date_order) {
            Reading::Clear(moment) => return Cell::moment(moment, &mut scratch.text),
            Reading::Ambiguous => return Cell::Doubtful(Trait::AmbiguousDate, text),
            Reading::Other => {}
        }
        // `12E3` is more often a code than a number, and so is what no numeric type holds.
        let is_code = |numeral: &str| {
            let bare_exponent =
                numeral.contains(['e', 'E']) && !numeral[1..].contains(['.', '+', '-']);
            let digits = Digits::of(numeral);
            let is_float =
                || numeral.contains(['.', 'e', 'E']) && survives_double(numeral, &digits);
            bare_exponent || !(digits.fits_number() || is_float())
        };
        match self.spelled_number(text, scratch) {
            Cell::Number(Number::Numeral(numeral)) if is_code(numeral) => Cell::Text(text),
            cell => cell,
        }
    }

    fn spelled_number<'a>(&self, text: &'a str, scratch: &'a mut Scratch) -> Cell<'a> {
        let Dialect { decimal_separator, delimiter, .. } = *self.dialect;
        let comma_likely = delimiter.is_some_and(|delimiter| delimiter != ',');
        let commas = decimal_separator == Some(DecimalSeparator::Comma);
        if let Some(number) = Number::parse(text).filter(|_| !(commas && text.contains('.'))) {
            return Cell::Number(number);
        }
        match spelled::number(text, decimal_separator, comma_likely) {
            Reading::Clear((numeral, decimal_comma)) => {
                scratch.text = numeral;
                scratch.decimal_comma = decimal_comma && decimal_separator.is_none();
                Number::parse(&scratch.text).map_or(Cell::Text(text), Cell::Number)
            }
            Reading::Ambiguous => Cell::Doubtful(Trait::AmbiguousNumber, text),
            Reading::Other => Cell::Text(text),
        }
    }

    fn as_number<'a>(&self, cell: Cell<'a>, scratch: &'a mut Scratch) -> Converted<'a> {
        let converted = match cell {
            Cell::Float(value) if value.is_finite() => {
                cell.spell(&mut scratch.text);
                Cell::Number(Number::Numeral(&scratch.text))
            }
            Cell::Untyped(text) => self.spelled_number(text.trim(), scratch),
            Cell::Text(text) => Number::parse(text.trim()).map_or(cell, Cell::Number),
            _ => cell,
        };
        match converted {
            Cell::Text(_) | Cell::Float(_) => Err(Why::new("is not a plain number", Why::WIDEN)),
            Cell::Number(Number::Numeral(numeral))
                if Digits::of(numeral).count() > SqlType::MAX_DIGITS as usize =>
            {
                Err("has more than 38 digits".into())
            }
            converted => Ok(converted),
        }
    }

    fn as_float<'a>(&self, cell: Cell<'a>, scratch: &'a mut Scratch) -> Converted<'a> {
        // The only words that Rust reads as a float are NaN and the infinities.
        let word =
            cell.text().map(str::trim).filter(|text| !text.contains(|c: char| c.is_ascii_digit()));
        if let Some(Ok(special)) = word.map(str::parse) {
            return Ok(Cell::Float(special));
        }
        let number = if cell.text().is_some() { self.as_number(cell, scratch)? } else { cell };
        let double = match number {
            Cell::Number(Number::Decimal(decimal)) => Some(decimal.to_f64()),
            Cell::Number(Number::Integer(integer)) if exact_in_double(integer) => {
                Some(integer as f64)
            }
            Cell::Number(Number::Integer(integer)) => {
                spelled_double(integer.format_into(&mut NumBuffer::new()))
            }
            Cell::Number(Number::Numeral(numeral)) => spelled_double(numeral),
            other => return Ok(other),
        };
        double.map(Cell::Float).ok_or_else(|| Why::new("would be rounded", Why::WIDEN))
    }

    fn as_moment<'a>(&self, cell: Cell<'a>, scratch: &'a mut Scratch) -> Converted<'a> {
        let text = cell.text().unwrap_or_default().trim();
        let moment = match cell.to_moment().or_else(|| Cell::Text(text).to_moment()) {
            Some(moment) => moment?,
            None => match spelled::moment(text, self.dialect.date_order) {
                Reading::Clear(moment) => moment,
                Reading::Ambiguous => return Ok(Cell::Doubtful(Trait::AmbiguousDate, text)),
                Reading::Other if Number::parse(text).is_some() => {
                    return self.as_number(cell, scratch);
                }
                Reading::Other => return Ok(typed(cell)),
            },
        };
        self.place(moment, scratch)
    }

    /// Puts a moment in the declared zone where its column needs that.
    fn place<'a>(&self, moment: Moment, scratch: &'a mut Scratch) -> Converted<'a> {
        let placed = match (self.target, &self.dialect.timezone, moment.offset) {
            (Some(SqlType::Timestamp(Zone::None, _)), Some(zone), Some(_)) => {
                moment.on_clocks_of(zone)?
            }
            (Some(SqlType::Timestamp(Zone::Offset | Zone::Local, _)), Some(zone), None) => {
                moment.in_zone(zone)?
            }
            (Some(SqlType::Date), _, None | Some(0))
                if moment.time == Some(jiff::civil::Time::MIN) =>
            {
                Moment { time: None, offset: None, ..moment }
            }
            _ => moment,
        };
        Ok(Cell::moment(placed, &mut scratch.text))
    }
}

fn typed(cell: Cell<'_>) -> Cell<'_> {
    cell.text().map_or(cell, Cell::Text)
}

fn as_text<'a>(cell: Cell<'a>, scratch: &'a mut String) -> Converted<'a> {
    match cell {
        Cell::Binary(_) => Err("is binary".into()),
        Cell::Instant { .. } if let Some(Err(cause)) = cell.to_moment() => Err(cause.into()),
        _ if let Some(text) = cell.text() => Ok(Cell::Text(text)),
        _ => {
            cell.spell(scratch);
            Ok(Cell::Text(scratch))
        }
    }
}

/// Takes the words that Snowflake's TO_BOOLEAN takes, and 1 and 0.
fn as_bool(cell: Cell<'_>) -> Cell<'_> {
    let word =
        cell.text().filter(|text| text.len() < 16).map(|text| text.trim().to_ascii_lowercase());
    match (cell, word.as_deref()) {
        (Cell::Number(Number::Integer(1)), _)
        | (_, Some("true" | "t" | "yes" | "y" | "on" | "1")) => Cell::Bool(true),
        (Cell::Number(Number::Integer(0)), _)
        | (_, Some("false" | "f" | "no" | "n" | "off" | "0")) => Cell::Bool(false),
        _ => typed(cell),
    }
}

/// Text is hex, as it is for Snowflake.
fn as_binary<'a>(cell: Cell<'a>, bytes: &'a mut Vec<u8>) -> Converted<'a> {
    let Some(text) = cell.text() else { return Ok(cell) };
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("\\x")).unwrap_or(text);
    let advice = "if it is base64, give the field `format: base64` under `columns`";
    *bytes = hex::decode(digits).map_err(|_| Why::new("is not hex", advice))?;
    Ok(Cell::Binary(bytes))
}

fn as_json<'a>(cell: Cell<'a>, scratch: &'a mut String) -> Converted<'a> {
    match cell {
        Cell::Untyped(text) if text.trim().starts_with('"') || text.trim() == "null" => {
            Ok(Cell::Text(text))
        }
        Cell::Untyped(text) => Ok(Cell::from_json(text, scratch).unwrap_or(Cell::Text(text))),
        Cell::Float(value) if !value.is_finite() => Err(NOT_JSON.into()),
        Cell::Float(_) => {
            cell.spell(scratch);
            Ok(Cell::Number(Number::Numeral(scratch)))
        }
        Cell::Binary(_) | Cell::Instant { .. } => as_text(cell, scratch),
        _ => Ok(cell),
    }
}

/// A vector holds 32-bit numbers, and Snowflake would round others without a word.
fn as_vector<'a>(
    cell: Cell<'a>,
    float: bool,
    dimension: u32,
    scratch: &'a mut Scratch,
) -> Converted<'a> {
    let (Cell::Json(json) | Cell::InexactJson(json)) = as_json(cell, &mut scratch.text)? else {
        return Ok(typed(cell));
    };
    let fits = |element: &str| match element.parse::<f32>() {
        Ok(single) if float && single.is_finite() => {
            spelled_double(element) == Some(single.into())
                || Digits::of(element).same_as(zmij::Buffer::new().format_finite(single))
        }
        _ => element.parse::<i32>().is_ok(),
    };
    let elements = json.strip_circumfix('[', ']').unwrap_or("");
    if elements.split(',').count() != dimension as usize {
        Err(Why::new(format!("is not an array of {dimension} numbers"), ""))
    } else if !elements.split(',').map(str::trim).all(fits) {
        Err("holds something other than 32-bit numbers".into())
    } else {
        Ok(Cell::Json(json))
    }
}
