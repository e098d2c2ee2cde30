//! Counts, numbers and lists, as a sentence has them.

use itertools::Itertools;

/// "1 file", "1,200 files".
pub fn counted(count: impl TryInto<i64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(i64::MAX);
    format!("{} {noun}{}", number(count as f64), if count == 1 { "" } else { "s" })
}

/// Whole from 100 up, and otherwise to three significant digits.
pub fn number(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e15).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    if value.fract() != 0.0 && value.abs() < 100.0 {
        let text = format!("{value:.*}", (2.0 - value.abs().log10().floor()) as usize);
        return text.trim_end_matches('0').trim_end_matches('.').into();
    }
    whole(value)
}

/// "−12,345".
pub fn whole(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    format!("{}{groups}", if value < 0.0 { "−" } else { "" })
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Never "p = 0.000".
pub fn p_equals(value: f64) -> String {
    format!("p = {value:.*}", if value < 0.001 { 5 } else { 3 })
}

/// "a, b and c".
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    match items.into_iter().map(|item| item.to_string()).collect_vec().split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.map(|(only, _)| only.clone()).unwrap_or_default(),
    }
}
