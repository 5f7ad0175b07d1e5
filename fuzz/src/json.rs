//! The JSON scanner takes what serde_json takes, and reads the same values.

use serde_json::Value;
use serde_json::value::RawValue;
use snowsink_guest::columns::Cell;
use snowsink_guest::scan::json::{Scanner, Token, flat_object};

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Some(end) = flat_object(text, 0) {
        assert_eq!(Scanner::new(text).value().ok(), Some(Token::Nested(&text[..end])), "{text}");
    }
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
