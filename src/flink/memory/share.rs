//! A part of memory that is sized as a fraction of the whole, within bounds.

#[derive(Clone, Copy)]
pub struct Share {
    /// At least 0 and below 1.
    pub fraction: f64,
    pub min: u64,
    pub max: u64,
}

impl Share {
    pub fn exactly(bytes: u64) -> Self {
        Self {
            fraction: 0.0,
            min: bytes,
            max: bytes,
        }
    }

    /// The size of this part of `whole`.
    pub fn of(self, whole: u64) -> u64 {
        multiply(whole, self.fraction).min(self.max).max(self.min)
    }

    /// The size of this part when the other parts add up to `others`.
    pub fn beside(self, others: u64) -> u64 {
        Self {
            fraction: self.fraction / (1.0 - self.fraction),
            ..self
        }
        .of(others)
    }
}

/// Flink multiplies by the factor as Java prints it, in decimal, and rounds down. A binary product
/// can differ by a byte, which decides whether a part with equal bounds fits.
fn multiply(bytes: u64, factor: f64) -> u64 {
    let (digits, exponent) = shortest_decimal(factor).unwrap_or_default();
    let product = u128::from(bytes) * u128::from(digits);
    let power = 10_u128.saturating_pow(exponent.unsigned_abs());
    let product = if exponent < 0 {
        product / power
    } else {
        product.saturating_mul(power)
    };
    u64::try_from(product).unwrap_or(u64::MAX)
}

/// The digits and the power of ten of a finite number's magnitude.
fn shortest_decimal(number: f64) -> Option<(u64, i32)> {
    let mut buffer = zmij::Buffer::new();
    let (mut digits, mut exponent, mut is_fraction) = (0_u64, 0, false);
    let text = buffer.format(number.abs());
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => {
                digits = digits.checked_mul(10)?.checked_add((byte - b'0').into())?;
                exponent -= i32::from(is_fraction);
            }
            b'.' => is_fraction = true,
            _ => return Some((digits, exponent + text[position + 1..].parse::<i32>().ok()?)),
        }
    }
    Some((digits, exponent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_counts_as_it_prints_in_any_notation() {
        for (factor, product) in [
            (0.0, 0),
            (0.7, 700_000_000),
            (f64::from(0.1_f32), 100_000_001),
            (0.000_012_345_678_901_234_567, 12_345),
            (1.5e-7, 150),
            (3.0, 3_000_000_000),
            (2.5e20, u64::MAX),
        ] {
            assert_eq!(multiply(1_000_000_000, factor), product, "{factor}");
        }
    }
}
