//! Checks JSON against a structured type, since Snowflake's cast would round or respell its leaves.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::Cell;
use super::column::Column;
use crate::base::{SqlType, Structure};
use crate::scan::number::Number;

/// Whether `ty` holds the checked JSON value as it is.
pub fn holds(ty: &SqlType, json: &str) -> bool {
    let members = || serde_json::from_str::<BTreeMap<String, &RawValue>>(json);
    let structure = match ty {
        _ if json == "null" => return true,
        SqlType::Structured(structure) => &**structure,
        leaf => {
            return Cell::from_json(json, &mut String::new())
                .is_ok_and(|cell| Column::holds_as_is(leaf, cell));
        }
    };
    match structure {
        Structure::Array(element) => serde_json::from_str::<Vec<&RawValue>>(json)
            .is_ok_and(|elements| elements.iter().all(|value| holds(element, value.get()))),
        Structure::Map(key_type, value_type) => members().is_ok_and(|members| {
            members.iter().all(|(key, value)| {
                let number =
                    Number::parse(key).filter(|_| matches!(key_type, SqlType::Number { .. }));
                Column::holds_as_is(key_type, number.map_or(Cell::Text(key), Cell::Number))
                    && holds(value_type, value.get())
            })
        }),
        Structure::Object(fields) => members().is_ok_and(|members| {
            let given = |(name, ty): &(crate::base::Ident, SqlType)| {
                members.get(name.as_str()).is_some_and(|value| holds(ty, value.get()))
            };
            members.len() == fields.len() && fields.iter().all(given)
        }),
    }
}
