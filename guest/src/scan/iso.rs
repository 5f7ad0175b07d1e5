//! Checks ISO 8601. Most timestamps are staged as they are spelled, so building a date and a time
//! is a step of its own.

use jiff::civil::{Date, Time};

use super::number::POWERS;
use super::time::Moment;
use super::wide::word;

const MAX_OFFSET_MINUTES: i32 = 18 * 60;

/// A valid date, or date and time.
#[derive(Clone, Copy)]
pub struct Iso {
    date: (i16, i8, i8),
    pub clock: Option<Clock>,
    /// Minutes east of UTC.
    pub offset: Option<i32>,
    /// Whether the spelling is one that Snowflake documents for AUTO.
    pub is_usual: bool,
}

/// A valid time of day.
#[derive(Clone, Copy)]
pub struct Clock {
    hour: i8,
    minute: i8,
    second: i8,
    pub nanoseconds: u32,
    /// As many as are spelled after the second.
    pub digits: usize,
}

impl Iso {
    #[inline(always)]
    pub fn parse(text: &str) -> Option<Self> {
        let (&[c1, c2, ref date @ ..], rest) = text.as_bytes().split_first_chunk::<10>()?;
        let [year, month, day] = three_pairs(u64::from_le_bytes(*date), b'-')?;
        let year = i16::from(pair(c1, c2)?) * 100 + i16::from(year);
        let date @ (1.., ..) = (year, month, day) else { return None };
        let (1..=12, 1..) = (month, day) else { return None };
        if day > 28 && day > days_in_month(year, month) {
            return None;
        }
        match rest {
            [] => Some(Self { date, clock: None, offset: None, is_usual: true }),
            [separator @ (b'T' | b' ' | b't'), rest @ ..] => {
                let (clock, zone, usual_time) = Clock::scan(rest)?;
                let (offset, usual_zone) = offset(zone)?;
                let is_usual = usual_time && usual_zone && *separator != b't';
                Some(Self { date, clock: Some(clock), offset, is_usual })
            }
            _ => None,
        }
    }

    pub fn moment(self) -> Moment {
        let Self { date: (year, month, day), clock, offset, .. } = self;
        Moment { date: Date::constant(year, month, day), time: clock.map(Clock::time), offset }
    }
}

impl Clock {
    /// Reads `HH:MM[:SS[.fraction]]`. Also returns what follows, and whether the spelling is usual.
    #[inline(always)]
    pub fn scan(bytes: &[u8]) -> Option<(Self, &[u8], bool)> {
        let (spelled, has_seconds) = (word(bytes, 0), bytes.get(5) == Some(&b':'));
        let on_the_minute = spelled << 24 >> 24 | u64::from_le_bytes(*b"\0\0\0\0\0:00");
        let [hour @ ..24, minute @ ..60, second @ ..60] =
            three_pairs(if has_seconds { spelled } else { on_the_minute }, b':')?
        else {
            return None;
        };
        let mut clock = Self { hour, minute, second, nanoseconds: 0, digits: 0 };
        if !has_seconds {
            return Some((clock, &bytes[5..], false));
        }
        let rest = &bytes[8..];
        let [b'.', fraction @ ..] = rest else { return Some((clock, rest, true)) };
        let mut rest = fraction;
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            if clock.digits < 9 {
                clock.nanoseconds = clock.nanoseconds * 10 + u32::from(digit - b'0');
            } else if *digit != b'0' {
                return None;
            }
            (clock.digits, rest) = (clock.digits + 1, after);
        }
        clock.nanoseconds *= POWERS[9 - clock.digits.min(9)] as u32;
        (clock.digits > 0).then_some((clock, rest, clock.digits <= 9))
    }

    pub fn time(self) -> Time {
        Time::constant(self.hour, self.minute, self.second, self.nanoseconds as i32)
    }
}

/// The library's would be a call.
#[inline(always)]
fn days_in_month(year: i16, month: i8) -> i8 {
    match month {
        2 => 28 + i8::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The numbers in eight bytes such as `12:34:56`.
#[inline(always)]
fn three_pairs(spelled: u64, separator: u8) -> Option<[i8; 3]> {
    let each = |digit, between| {
        u64::from_le_bytes([digit, digit, between, digit, digit, between, digit, digit])
    };
    let digits = spelled ^ each(b'0', separator);
    // Anything else sets the top bit of its byte, before the addition or after it.
    if (digits | digits.wrapping_add(each(0x7f - 9, 0x7f))) & each(0x80, 0x80) != 0 {
        return None;
    }
    let pairs = digits * 10 + (digits >> 8);
    Some([pairs as i8, (pairs >> 24) as i8, (pairs >> 48) as i8])
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens <= 9 && ones <= 9).then(|| (tens * 10 + ones) as i8)
}

/// Reads all of `bytes` as an offset or as none. Also returns whether the spelling is usual.
#[inline(always)]
pub fn offset(bytes: &[u8]) -> Option<(Option<i32>, bool)> {
    match bytes {
        [] => return Some((None, true)),
        b"Z" => return Some((Some(0), true)),
        _ => {}
    }
    let unspaced = bytes.trim_prefix(b" ");
    let (sign, hours, minutes, usual) = match *unspaced {
        [b'z' | b'Z'] | [b'U', b'T', b'C'] => return Some((Some(0), false)),
        [sign, h1, h2, b':', m1, m2] => (sign, pair(h1, h2)?, pair(m1, m2)?, unspaced == bytes),
        [sign, h1, h2, m1, m2] => (sign, pair(h1, h2)?, pair(m1, m2)?, false),
        [sign, h1, h2] => (sign, pair(h1, h2)?, 0, false),
        _ => return None,
    };
    let total = i32::from(hours) * 60 + i32::from(minutes);
    let valid = matches!(sign, b'+' | b'-') && minutes < 60 && total <= MAX_OFFSET_MINUTES;
    valid.then_some((Some(if sign == b'-' { -total } else { total }), usual))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_days_of_the_calendar_are_dates() {
        for year in [1900, 2000, 2023, 2024] {
            for (month, day) in (0..14).flat_map(|month| (0..33).map(move |day| (month, day))) {
                let read = Iso::parse(&format!("{year}-{month:02}-{day:02}"));
                assert_eq!(read.map(|iso| iso.moment().date), Date::new(year, month, day).ok());
            }
        }
    }

    #[test]
    fn no_other_character_passes_for_a_digit_or_a_separator() {
        for valid in ["2024-01-01T10:10:10", "2024-01-01T10:10"] {
            for (at, wrong) in (0..valid.len()).flat_map(|at| ('\0'..'ÿ').map(move |c| (at, c))) {
                let text = format!("{}{wrong}{}", &valid[..at], &valid[at + 1..]);
                let is_alike = match valid.as_bytes()[at] {
                    b'0'..=b'9' => wrong.is_ascii_digit(),
                    b'T' => "Tt ".contains(wrong),
                    // In place of the last colon, a sign starts an offset.
                    own => wrong == char::from(own) || at == 16 && "+-".contains(wrong),
                };
                assert!(is_alike || Iso::parse(&text).is_none(), "{text:?}");
            }
        }
    }
}
