use crate::columns::{Cell, Item, LaneKind, Rows};
use crate::scan::json::write_string;
use crate::scan::number::Number;
use crate::scan::wide::{as_str, push_str};

/// A JSON array of rows.
pub struct Chunk {
    pub json: String,
    pub rows: u64,
}

/// About how long the rows are as JSON, escapes aside.
pub fn size(rows: &Rows<'_>) -> usize {
    let lanes = rows.lanes.iter().map(|(field, lane)| {
        let value = match lane.kind() {
            LaneKind::Float | LaneKind::Microseconds | LaneKind::Nanoseconds => 14,
            kind if kind.is_text() => 0,
            _ => 4,
        };
        lane.data().len() + lane.count() as usize * (field.len() + 4 + value)
    });
    lanes.sum::<usize>() + 2 * rows.count as usize
}

/// How much longer the JSON gets by being escaped, and then being a literal in a literal.
pub fn escape_size(rows: &Rows<'_>) -> usize {
    let texts = rows
        .lanes
        .iter()
        .filter(|(_, lane)| lane.kind().is_text())
        .flat_map(|(_, lane)| lane.texts());
    let growth = |byte: &u8| match byte {
        b'\'' => 3,
        b'"' | b'\n' => 4,
        b'\\' => 7,
        0..0x20 => 8,
        _ => 0,
    };
    texts.flatten().map(growth).sum()
}

/// Cuts the rows into arrays of at most `most_rows`, and of `most_bytes` unless one row is longer.
pub fn chunks(rows: &Rows<'_>, most_rows: u64, most_bytes: usize) -> Vec<Chunk> {
    let mut chunks: Vec<Chunk> = Vec::new();
    for_each_object(rows, |object| {
        let has_room = |chunk: &&mut Chunk| {
            chunk.rows < most_rows && chunk.json.len() + object.len() < most_bytes
        };
        let chunk = match chunks.last_mut().filter(has_room) {
            Some(chunk) => chunk,
            None => chunks.push_mut(Chunk { json: "[]".to_owned(), rows: 0 }),
        };
        chunk.json.pop();
        chunk.json.extend([if chunk.rows == 0 { "" } else { "," }, object, "]"]);
        chunk.rows += 1;
    });
    chunks
}

/// Calls `take` with each row as a JSON object.
pub fn for_each_object(rows: &Rows<'_>, mut take: impl FnMut(&str)) {
    let lanes = rows.lanes.iter().map(|(field, lane)| (format!("\"{field}\":"), lane.cursor()));
    let (mut lanes, mut object) = (Vec::from_iter(lanes), String::new());
    for row in 0..rows.count {
        object.clear();
        object.push('{');
        for (key, cursor) in &mut lanes {
            if let Some(item) = cursor.at(row) {
                begin_member(&mut object, key);
                write_item(&mut object, item);
            }
        }
        object.push('}');
        take(&object);
    }
}

/// `object` starts at its brace, and `key` ends in its colon.
#[inline(always)]
pub(super) fn begin_member(object: &mut String, key: &str) {
    if object.len() > 1 {
        object.push(',');
    }
    push_str(object, key);
}

/// Fractions travel as strings, so that no JSON parser on the way can round them.
#[inline(always)]
fn write_item(out: &mut String, item: Item<'_>) {
    let quoted = match item {
        Item::Mark => return Cell::Bool(true).spell(out),
        Item::Bool(value) => return Cell::Bool(value).spell(out),
        Item::Integer(value) => return Number::Integer(value).write(out),
        Item::Text(bytes) if let Some(text) = as_str(bytes) => return write_string(out, text),
        Item::Text(bytes) => return write_string(out, &String::from_utf8_lossy(bytes)),
        Item::Decimal(decimal) => Cell::Number(Number::Decimal(decimal)),
        Item::Float(value) => Cell::Float(value),
    };
    out.push('"');
    quoted.spell(out);
    out.push('"');
}
