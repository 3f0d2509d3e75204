//! Amounts of a resource, such as `100m` or `32Mi`.

use std::fmt;

use serde_json::Value;

const DECIMAL_SUFFIXES: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    /// The API server rounds a container's amounts up to thousandths.
    pub thousandths: u128,
    /// The quantity was written in powers of 1024, and the API server keeps to those.
    is_binary: bool,
}

impl Quantity {
    /// A number with a suffix or an exponent. Negative amounts mean nothing for a container, and are refused.
    pub fn parse(text: &str) -> Option<Self> {
        let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &text[..text.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut amount: u128 = format!("{whole}{fraction}").parse().ok()?;

        let mut power_of_ten = 3 - i32::try_from(fraction.len()).ok()?;
        let is_binary = suffix.ends_with('i');
        if is_binary {
            let step = BINARY_SUFFIXES.iter().position(|known| *known == suffix)?;
            amount = amount.checked_mul(1 << (10 * step))?;
        } else if let Some(step) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
            power_of_ten += 3 * step as i32 - 3;
        } else {
            power_of_ten += i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?);
        }
        let scale = 10_u128.checked_pow(power_of_ten.unsigned_abs())?;
        let thousandths = if power_of_ten < 0 {
            amount.div_ceil(scale)
        } else {
            amount.checked_mul(scale)?
        };
        Some(Self {
            thousandths,
            is_binary,
        })
    }

    /// What a container or pod spec requests. Where there is no request, the limit stands in for it.
    pub(super) fn requested(owner: &Value, resource: &str) -> Option<Self> {
        let sides = ["requests", "limits"].into_iter();
        sides
            .map(|side| &owner["resources"][side][resource])
            .find_map(Self::from_value)
    }

    /// A manifest may hold an amount as a string or as a number.
    pub(super) fn from_value(amount: &Value) -> Option<Self> {
        match amount {
            Value::String(text) => Self::parse(text),
            other => Self::parse(&other.to_string()),
        }
    }
}

/// The form that the API server stores: a whole number, with the largest suffix that allows one.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.thousandths == 0 {
            return f.write_str("0");
        }
        let fits_binary = self.is_binary
            && self.thousandths.is_multiple_of(1000)
            && self.thousandths >= 1024 * 1000;
        let (mut amount, base, suffixes) = if fits_binary {
            (self.thousandths / 1000, 1024, BINARY_SUFFIXES.as_slice())
        } else {
            (self.thousandths, 1000, DECIMAL_SUFFIXES.as_slice())
        };
        let mut step = 0;
        while amount.is_multiple_of(base) && step + 1 < suffixes.len() {
            amount /= base;
            step += 1;
        }
        write!(f, "{amount}{}", suffixes[step])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_the_api_server_stores() {
        let cases = "0.1=100m 1000m=1 1.5=1500m 1024Mi=1Gi 1.5Gi=1536Mi 0.5Ki=512 2000k=2M 1e3=1k .0001=1m 0Mi=0 5.=5";
        for (written, stored) in cases.split(' ').filter_map(|case| case.split_once('=')) {
            assert_eq!(
                Quantity::parse(written).unwrap().to_string(),
                stored,
                "{written}"
            );
        }
        for text in ["", "Mi", "-1", "1.2.3", "1MB", "1mi", "1e", "1e99", "1 Gi"] {
            assert!(Quantity::parse(text).is_none(), "{text}");
        }
    }
}
