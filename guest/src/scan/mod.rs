//! Reads JSON, numbers and times from text, without changing a digit.

mod digit_run;
pub mod digits;
pub mod iso;
pub mod json;
pub mod number;
pub mod spelled;
pub mod time;
pub mod wide;
