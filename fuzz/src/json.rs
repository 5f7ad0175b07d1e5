//! The JSON scanner takes what serde_json takes, and reads the same values.

use serde_json::Value;
use serde_json::value::RawValue;
use snowsink_guest::columns::Cell;
use snowsink_guest::scan::json::{FlatObjects, Scanner, Token};

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    check_flat_objects(text);
    let (mut scratch, mut written) = (String::new(), String::new());
    match (Cell::from_json(text, &mut scratch), serde_json::from_str::<Value>(text)) {
        (Ok(cell), Ok(value)) => {
            cell.write_json(&mut written).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), value, "{text}");
            assert_eq!(Scanner::multiline(text).skim().unwrap(), text.trim(), "{text}");
        }
        // serde_json has a lower limit on nesting, and no numbers beyond a double.
        (Ok(_), Err(cause)) => {
            let cause = cause.to_string();
            assert!(
                cause.contains("recursion") || cause.contains("out of range"),
                "{text}: {cause}"
            );
            assert!(serde_json::from_str::<&RawValue>(text).is_ok(), "{text}");
        }
        (Err(error), Ok(_)) => assert!(error.message.contains("is repeated"), "{text}: {error}"),
        (Err(_), Err(_)) => _ = Scanner::multiline(text).skim(),
    }
}

/// Each object is read by the keys of the one before it, and of itself.
fn check_flat_objects(text: &str) {
    let (text, mut objects) = (format!("{text}{:40}", ""), FlatObjects::default());
    for start in text.match_indices('{').take(16).flat_map(|(start, _)| [start; 2]) {
        if let Some(end) = objects.end(&text, start) {
            let expected = Some(Token::Nested(&text[start..end.get()]));
            assert_eq!(Scanner::new(&text[start..]).value().ok(), expected, "{text}");
        }
    }
}
