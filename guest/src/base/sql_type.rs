use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::Ident;

/// A column's type. It displays as SQL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum SqlType {
    Boolean,
    Number {
        precision: u32,
        scale: u32,
    },
    Float,
    DecFloat,
    /// With its length in characters.
    Text(u32),
    /// With its length in bytes.
    Binary(u32),
    Date,
    /// With its digits after the second.
    Time(u32),
    Timestamp(Zone, u32),
    Variant,
    Object,
    Array,
    Uuid,
    Geography,
    Geometry,
    Vector {
        float: bool,
        dimension: u32,
    },
    Structured(Box<Structure>),
    /// A column that nothing can be loaded into exactly, and what it is.
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Structure {
    Array(SqlType),
    Map(SqlType, SqlType),
    Object(Vec<(Ident, SqlType)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    None,
    Offset,
    Local,
}

impl Zone {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::None => "NTZ",
            Self::Offset => "TZ",
            Self::Local => "LTZ",
        }
    }
}

impl SqlType {
    pub const MAX_DIGITS: u32 = 38;
    pub const MAX_SCALE: u32 = 37;
    pub const DEFAULT_CHARS: u32 = 16 << 20;
    pub const MAX_CHARS: u32 = 128 << 20;
    pub const DEFAULT_BYTES: u32 = 8 << 20;
    pub const MAX_BYTES: u32 = 64 << 20;

    pub const INTEGER: Self = Self::decimal(0);
    pub const VARCHAR: Self = Self::Text(Self::DEFAULT_CHARS);
    pub const BINARY: Self = Self::Binary(Self::DEFAULT_BYTES);

    pub const fn decimal(scale: u32) -> Self {
        Self::Number { precision: Self::MAX_DIGITS, scale }
    }

    /// The type for a source's decimal: text, where no NUMBER has its digits.
    pub fn for_decimal(precision: u32, scale: i32) -> Self {
        let precision = precision.max(scale.max(0) as u32) + scale.min(0).unsigned_abs();
        let scale = scale.max(0) as u32;
        if (1..=Self::MAX_DIGITS).contains(&precision) && scale <= Self::MAX_SCALE {
            Self::Number { precision, scale }
        } else {
            Self::VARCHAR
        }
    }

    /// Stands for a column that may not be added.
    pub fn not_in_table() -> Self {
        Self::Unsupported("not in the table (`evolve` is false)".to_owned())
    }

    /// The same type, as long as Snowflake can make it in place.
    pub fn longest(&self) -> Self {
        match self {
            Self::Text(_) => Self::Text(Self::MAX_CHARS),
            other => other.clone(),
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("BOOLEAN"),
            Self::Number { precision, scale } => write!(f, "NUMBER({precision},{scale})"),
            Self::Float => f.write_str("FLOAT"),
            Self::DecFloat => f.write_str("DECFLOAT"),
            Self::Text(Self::DEFAULT_CHARS) => f.write_str("VARCHAR"),
            Self::Text(chars) => write!(f, "VARCHAR({chars})"),
            Self::Binary(Self::DEFAULT_BYTES) => f.write_str("BINARY"),
            Self::Binary(bytes) => write!(f, "BINARY({bytes})"),
            Self::Date => f.write_str("DATE"),
            Self::Time(digits) => write!(f, "TIME({digits})"),
            Self::Timestamp(zone, digits) => write!(f, "TIMESTAMP_{}({digits})", zone.suffix()),
            Self::Variant => f.write_str("VARIANT"),
            Self::Object => f.write_str("OBJECT"),
            Self::Array => f.write_str("ARRAY"),
            Self::Uuid => f.write_str("UUID"),
            Self::Geography => f.write_str("GEOGRAPHY"),
            Self::Geometry => f.write_str("GEOMETRY"),
            Self::Vector { float, dimension } => {
                write!(f, "VECTOR({}, {dimension})", if *float { "FLOAT" } else { "INT" })
            }
            Self::Structured(structure) => match &**structure {
                Structure::Array(element) => write!(f, "ARRAY({element})"),
                Structure::Map(key, value) => write!(f, "MAP({key}, {value})"),
                Structure::Object(fields) => {
                    let fields: Vec<_> =
                        fields.iter().map(|(name, ty)| format!("{name} {ty}")).collect();
                    write!(f, "OBJECT({})", fields.join(", "))
                }
            },
            Self::Unsupported(what) => f.write_str(what),
        }
    }
}

impl FromStr for SqlType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let upper = text.trim().to_uppercase();
        let (name, arguments) = match upper.strip_suffix(')').and_then(|t| t.split_once('(')) {
            Some((name, arguments)) => (name.trim(), arguments.split(',').map(str::trim).collect()),
            None => (upper.as_str(), Vec::new()),
        };
        let size = |index: usize, default: u32, least: u32, most: u32| {
            let size = arguments.get(index).map_or(Some(default), |size| size.parse().ok());
            size.filter(|size| (least..=most).contains(size))
                .ok_or_else(|| format!("a size in {text:?} is not from {least} to {most}"))
        };
        let timestamp = |zone| size(0, 9, 0, 9).map(|digits| Self::Timestamp(zone, digits));
        Ok(match name {
            "BOOLEAN" | "BOOL" => Self::Boolean,
            "INT" | "INTEGER" | "BIGINT" | "SMALLINT" => Self::INTEGER,
            "NUMBER" | "DECIMAL" | "NUMERIC" => {
                let precision = size(0, Self::MAX_DIGITS, 1, Self::MAX_DIGITS)?;
                Self::Number { precision, scale: size(1, 0, 0, precision.min(Self::MAX_SCALE))? }
            }
            "FLOAT" | "DOUBLE" | "REAL" => Self::Float,
            "DECFLOAT" => Self::DecFloat,
            "VARCHAR" | "TEXT" | "STRING" => {
                Self::Text(size(0, Self::DEFAULT_CHARS, 1, Self::MAX_CHARS)?)
            }
            "BINARY" | "VARBINARY" => {
                Self::Binary(size(0, Self::DEFAULT_BYTES, 1, Self::MAX_BYTES)?)
            }
            "DATE" => Self::Date,
            "TIME" => Self::Time(size(0, 9, 0, 9)?),
            "TIMESTAMP" | "TIMESTAMP_NTZ" | "DATETIME" => timestamp(Zone::None)?,
            "TIMESTAMP_TZ" => timestamp(Zone::Offset)?,
            "TIMESTAMP_LTZ" => timestamp(Zone::Local)?,
            "VARIANT" => Self::Variant,
            "OBJECT" if arguments.is_empty() => Self::Object,
            "ARRAY" if arguments.is_empty() => Self::Array,
            "UUID" => Self::Uuid,
            "GEOGRAPHY" => Self::Geography,
            "GEOMETRY" => Self::Geometry,
            "VECTOR" if matches!(arguments[..], ["FLOAT" | "INT", _]) => {
                Self::Vector { float: arguments[0] == "FLOAT", dimension: size(1, 1, 1, 4096)? }
            }
            _ => {
                return Err(format!(
                    "{text:?} is not a type that can be loaded; use one such as VARCHAR, \
                     NUMBER(12,2), FLOAT, BOOLEAN, DATE, TIMESTAMP_TZ or VARIANT"
                ));
            }
        })
    }
}

impl TryFrom<String> for SqlType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<SqlType> for String {
    fn from(ty: SqlType) -> Self {
        ty.to_string()
    }
}

impl JsonSchema for SqlType {
    fn schema_name() -> Cow<'static, str> {
        "SqlType".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
