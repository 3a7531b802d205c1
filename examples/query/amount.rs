//! Amounts as integers, so that their sums are exact in any order.

use anyhow::{Context, Result, anyhow, ensure};
use rust_decimal::Decimal;

/// The decimal places of an amount.
const PLACES: u32 = 6;

/// The character before a fraction.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// An amount in a file with this `delimiter`, whose `mark` is a point unless the user has named one.
pub(crate) fn parse(text: &str, mark: Option<Mark>, delimiter: u8) -> Result<i64> {
    let (point, other) = if let Some(Mark::Comma) = mark { (',', '.') } else { ('.', ',') };
    ensure!(
        !text.contains(other),
        "{text:?} has a {other:?}: remove separators of thousands, or name the mark with --decimal"
    );
    // Spreadsheets write semicolons where a point separates thousands.
    let may_be_thousands = text.rsplit_once('.').is_some_and(|(_, digits)| digits.len() == 3);
    ensure!(
        mark.is_some() || delimiter != b';' || !may_be_thousands,
        "the point in {text:?} may separate thousands: remove it, or pass --decimal point"
    );
    let plain = text.replace(point, ".").replace('−', "-");
    let number = match plain.contains(['e', 'E']) {
        true => Decimal::from_scientific(&plain),
        false => Decimal::from_str_exact(&plain),
    };
    let number =
        number.map_err(|_| anyhow!("expected an amount such as -12{point}5, found {text:?}"))?;
    let units = number.checked_mul(Decimal::from(10i64.pow(PLACES))).filter(Decimal::is_integer);
    units.and_then(|units| i64::try_from(units).ok()).with_context(|| {
        format!("{text:?} has more than 12 digits before its mark, or {PLACES} after it")
    })
}

/// A sum of fewer than 2^32 amounts.
pub(crate) fn to_text(units: i128) -> String {
    Decimal::from_i128_with_scale(units, PLACES).normalize().to_string()
}
