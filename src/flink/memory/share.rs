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
    let text = format!("{:e}", number.abs());
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let decimals = i32::try_from(digits.clone().skip(1).count()).ok()?;
    Some((
        digits.fold(0, |sum, b| sum * 10 + u64::from(b - b'0')),
        exponent.parse::<i32>().ok()? - decimals,
    ))
}
