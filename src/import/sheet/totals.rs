//! Totals and remarks at the foot of a table.

use super::Sheet;
use super::numbers::{is_missing, looks_numeric};

const SUMMARIES: [&str; 9] =
    ["total", "totals", "grandtotal", "grand total", "sum", "mean", "average", "summe", "gesamt"];
const MOST_TOTALS: usize = 3;

/// Whether a row's filled cells could be a footer's.
pub fn is_footer<'a>(first: &str, mut rest: impl Iterator<Item = &'a str>) -> bool {
    let word = first.trim_end_matches(':');
    if SUMMARIES.iter().any(|summary| word.eq_ignore_ascii_case(summary)) {
        return rest.all(|cell| looks_numeric(cell) || is_missing(cell));
    }
    first.starts_with(['`', '#']) && rest.next().is_none()
}

impl Sheet {
    /// A footer that fills every column could as well be data of the class "average", so its numbers must bear it out.
    pub(super) fn drop_full_totals(&mut self) {
        let [names, numbers @ ..] = &self.columns[..] else { return };
        let could_be = |row: &usize| is_footer(names.get(*row), numbers.iter().map(|cells| cells.get(*row)));
        let Some(first) = (2..self.rows()).rev().take(MOST_TOTALS).take_while(could_be).last() else { return };
        let sums_up = |column: &usize| {
            let Ok(values) = self.numbers_at(*column, 0..=first) else { return false };
            let above = values[..first].iter().filter(|value| !value.is_nan());
            let (sum, count) = (above.clone().sum::<f64>(), above.count() as f64);
            [sum, sum / count].iter().any(|right| (values[first] - right).abs() <= 0.005 * right.abs())
        };
        if names.iter().take(first).all(|name| !name.eq_ignore_ascii_case(names.get(first)))
            && 2 * (1..self.columns.len()).filter(sums_up).count() > numbers.len()
        {
            self.audit.left_out.add("totals_or_footer", self.rows() - first);
            self.columns.iter_mut().for_each(|cells| cells.truncate(first));
            self.lines = self.lines.of(&vec![true; first]);
            self.short_rows.retain(|(row, _)| *row < first);
        }
    }
}
