//! Sizes, times, shares and addresses, as people write them.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a number with a unit")]
enum Amount {
    Whole(u64),
    Fraction(f64),
    Text(String),
}

/// A number of bytes, or text such as `64 MiB`.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Amount")]
pub struct Bytes(pub u64);

impl Bytes {
    pub fn size(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl TryFrom<Amount> for Bytes {
    type Error = &'static str;

    fn try_from(amount: Amount) -> Result<Self, Self::Error> {
        let bytes = match amount {
            Amount::Whole(bytes) => Some(bytes),
            Amount::Fraction(_) => None,
            Amount::Text(text) => text.parse().ok().map(|size: bytesize::ByteSize| size.as_u64()),
        };
        bytes.map(Self).ok_or("expected a size, such as 1048576 or \"1 MiB\"")
    }
}

/// A number of seconds, or text such as `500ms` or `5m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Amount")]
pub struct Period(pub Duration);

impl Period {
    /// Short enough that adding it to the present cannot overflow.
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<Amount> for Period {
    type Error = &'static str;

    fn try_from(amount: Amount) -> Result<Self, Self::Error> {
        let period = match amount {
            Amount::Whole(seconds) => Some(Duration::from_secs(seconds)),
            Amount::Fraction(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Amount::Text(text) if text.is_empty() => Some(Duration::ZERO),
            Amount::Text(text) => humantime::parse_duration(&text).ok(),
        };
        let period = period.filter(|period| *period <= Self::LONGEST);
        period.map(Self).ok_or("expected a time, such as 30s or 5m")
    }
}

/// A count, or a share such as `5%` or `0.05`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Amount")]
pub enum Tolerance {
    Count(u64),
    Share(f64),
}

impl TryFrom<Amount> for Tolerance {
    type Error = &'static str;

    fn try_from(amount: Amount) -> Result<Self, Self::Error> {
        let share = match amount {
            Amount::Whole(count) => return Ok(Self::Count(count)),
            Amount::Fraction(share) => Some(share),
            Amount::Text(text) => text
                .strip_suffix('%')
                .and_then(|percent| percent.trim().parse::<f64>().ok())
                .map(|percent| percent / 100.0),
        };
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share.map(Self::Share).ok_or("expected a count such as 100, or a share such as 5%")
    }
}

/// An IP address, with or without a port.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Address(pub SocketAddr);

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Port 0 leaves the URL's own port in force.
        let address = text.parse().or_else(|_| text.parse().map(|ip: IpAddr| (ip, 0).into()));
        address.map(Self).map_err(|_| "expected an address, such as 10.0.0.5 or 10.0.0.5:8443")
    }
}
