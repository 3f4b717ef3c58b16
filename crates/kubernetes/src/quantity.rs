//! Kubernetes quantities, such as `100m` and `1Gi`, compared by value.

use opless_data::node::Node;

/// An amount in billionths, rounded up as an API server does, and capped far beyond any real size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

const BILLION: i128 = 1_000_000_000;

impl Quantity {
    pub const ZERO: Quantity = Quantity(0);

    /// A string or a number.
    pub fn of(node: &Node) -> Option<Quantity> {
        match node.as_str() {
            Some(text) => Quantity::parse(text),
            None => node.as_f64().and(node.scalar_text()).and_then(|text| Quantity::parse(&text)),
        }
    }

    pub fn parse(text: &str) -> Option<Quantity> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = unsigned.split_at(
            unsigned.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count(),
        );
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return None;
        }
        let (twos, tens): (u32, i32) = match suffix {
            "" => (0, 0),
            "n" => (0, -9),
            "u" => (0, -6),
            "m" => (0, -3),
            "k" => (0, 3),
            "M" => (0, 6),
            "G" => (0, 9),
            "T" => (0, 12),
            "P" => (0, 15),
            "E" => (0, 18),
            "Ki" => (10, 0),
            "Mi" => (20, 0),
            "Gi" => (30, 0),
            "Ti" => (40, 0),
            "Pi" => (50, 0),
            "Ei" => (60, 0),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        let fraction = &fraction[..fraction.len().min(18)];
        let digits = whole.bytes().chain(fraction.bytes()).fold(0i128, |sum, digit| {
            sum.saturating_mul(10).saturating_add(i128::from(digit - b'0'))
        });
        let scaled = digits.saturating_mul(1 << twos);
        let exponent = tens.saturating_add(9 - fraction.len() as i32);
        let factor = 10i128.saturating_pow(exponent.unsigned_abs());
        let amount = if exponent >= 0 {
            scaled.saturating_mul(factor)
        } else {
            scaled / factor + i128::from(scaled % factor != 0)
        };
        Some(Quantity(if text.starts_with('-') { -amount } else { amount }))
    }

    /// `text` as an API server writes it: a whole number, with the largest suffix of the same
    /// family.
    pub fn shortest(text: &str) -> Option<String> {
        let amount = Quantity::parse(text)?;
        let is_binary = text.ends_with('i') && amount.is_whole() && amount.units().abs() >= 1024;
        let (mut number, base, suffixes): (_, _, &[&str]) = match is_binary {
            true => (amount.units(), 1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]),
            false if text.contains(['e', 'E']) && text.ends_with(|c: char| c.is_ascii_digit()) => {
                (amount.0, 1000, &["e-9", "e-6", "e-3", "", "e3", "e6", "e9", "e12", "e15", "e18"])
            }
            false => (amount.0, 1000, &["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]),
        };
        let mut step = 0;
        while step + 1 < suffixes.len() && number % base == 0 {
            (number, step) = (number / base, step + 1);
        }
        Some(format!("{number}{}", if number == 0 { "" } else { suffixes[step] }))
    }

    /// The whole units in it.
    pub fn units(self) -> i128 {
        self.0 / BILLION
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / BILLION as f64
    }

    pub fn is_whole(self) -> bool {
        self.0 % BILLION == 0
    }

    pub fn plus(self, other: Quantity) -> Quantity {
        Quantity(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Quantity) -> Quantity {
        Quantity(self.0.saturating_sub(other.0))
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Quantity {
        Quantity(i128::from(units) * BILLION)
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn quantities_compare_by_value() {
        let parse = |text| Quantity::parse(text).unwrap();
        for (a, b) in [
            ("1000m", "1"),
            ("1Gi", "1024Mi"),
            ("1e3", "1k"),
            ("0.5", "500m"),
            (".5Ki", "512"),
            ("+1.", "1"),
            ("1e-20", "1n"),
        ] {
            assert_eq!(parse(a), parse(b), "{a} and {b}");
        }
        assert!(
            parse("1Gi") > parse("1000Mi")
                && parse("-1") < Quantity::ZERO
                && parse("9e999") > parse("1Ei")
        );
        assert!(parse("2").is_whole() && !parse("1500m").is_whole());
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", "lots", "1GB", "1 Gi", "1gi", "1K", "1.2.3", "1e", "Mi"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
