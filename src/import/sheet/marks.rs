//! Which of point and comma is a column's decimal mark. Only a cell such as `1,234` leaves that open.

use itertools::Itertools;

use super::numbers::{is_missing, looks_numeric};
use super::{Cells, Decimal, Sheet};
use crate::error::{Error, Result, quoted};

/// How far down other columns are consulted.
pub const ROWS_CONSULTED: usize = 1000;

/// What is known before looking at the cells.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints {
    /// By the user or the format.
    pub stated: Option<Decimal>,
    /// Whether the separator is the one that goes with decimal commas.
    pub semicolons: bool,
    /// Whether these bytes were accepted once, so that it is too late to doubt them.
    pub is_accepted: bool,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    likeliest: Decimal,
    doubt: Option<Error>,
}

impl Decimal {
    /// The mark of a cell that can be read one way only.
    fn shown_by(cell: &str) -> Option<Self> {
        match cell.contains(['.', ',']).then(|| (Self::Point.parse(cell), Self::Comma.parse(cell)))? {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }
}

fn is_ambiguous(cell: &str) -> bool {
    cell.contains(['.', ',']) && Decimal::Point.parse(cell).and_then(|_| Decimal::Comma.parse(cell)).is_some()
}

/// Such as 550, which stands beside 1.253 where thousands are grouped, and hardly ever among decimals.
fn is_plain(cell: &str) -> bool {
    (2..=3).contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_digit())
}

impl Sheet {
    /// The column's decimal mark. It is an error if that changes a number and nothing in the file settles it.
    pub fn decimal(&self, column: usize) -> Result<Decimal> {
        match self.verdict(column) {
            Verdict { doubt: Some(doubt), .. } if !self.hints.is_accepted => Err(doubt.clone()),
            verdict => Ok(verdict.likeliest),
        }
    }

    /// For a column that may as well stay text, which must come out the same whether or not the file is accepted.
    pub fn certain_decimal(&self, column: usize) -> Option<Decimal> {
        let verdict = self.verdict(column);
        verdict.doubt.is_none().then_some(verdict.likeliest)
    }

    fn verdict(&self, column: usize) -> &Verdict {
        self.columns[column].decimal.get_or_init(|| self.find_decimal(column))
    }

    /// The first mark that the columns show, and the other one if they show both. Those of words count last.
    fn marks_shown(&self) -> &[Decimal] {
        let shown = |by_numbers: bool| {
            let columns = self.columns.iter().filter(move |cells| cells.are_mostly_numbers() == by_numbers);
            columns.flat_map(|cells| cells.iter().take(ROWS_CONSULTED)).filter_map(Decimal::shown_by).dedup().take(2)
        };
        self.marks_shown.get_or_init(|| match shown(true).collect_vec() {
            none if none.is_empty() => shown(false).collect(),
            marks => marks,
        })
    }

    fn find_decimal(&self, column: usize) -> Verdict {
        let certain = |likeliest| Verdict { likeliest, doubt: None };
        let cells = &self.columns[column];
        if memchr::memchr2(b'.', b',', cells.text.as_bytes()).is_none() {
            return certain(Decimal::Point);
        }
        if let Some(stated) = self.hints.stated {
            return certain(stated);
        }
        // Where all marks are points, a long column that leaves the matter open at first is taken to stay so.
        let consulted = memchr::memchr(b',', cells.text.as_bytes()).map_or(5 * ROWS_CONSULTED, |_| usize::MAX);
        let marked = cells.iter().enumerate().filter(|(_, cell)| cell.contains(['.', ','])).take(consulted);
        let own = marked.clone().find_map(|(_, cell)| Decimal::shown_by(cell));
        // Points beside points are how most of the world's programs write numbers of any size.
        let is_settled = own.filter(|own| *own == Decimal::Point && consulted < usize::MAX);
        let open = || marked.take(5 * ROWS_CONSULTED).find(|(_, cell)| is_ambiguous(cell));
        let Some((row, cell)) = is_settled.is_none().then(open).flatten() else {
            return certain(own.unwrap_or(Decimal::Point));
        };

        let shown = if own.is_none() { self.marks_shown() } else { &[] };
        let may_be_grouped = self.hints.semicolons || cells.iter().take(ROWS_CONSULTED).any(is_plain);
        let usual = (cell.contains('.') && !may_be_grouped).then_some(Decimal::Point);
        let is_mixed =
            |found| shown.len() > 1 || (found == Decimal::Comma && cell.contains(',') && cells.seem_grouped());
        let found = own.or(shown.first().copied()).or(usual);
        let cure = match found {
            Some(found) if !is_mixed(found) => return certain(found),
            Some(_) => {
                "The file seems to write numbers in two ways. Save it with one decimal mark and no thousands marks, or \
                 set the option `decimal` to \"point\" or \"comma\"."
            }
            None => "Set the option `decimal` to \"point\" or \"comma\".",
        };
        let detail = format!("{} could hold a decimal mark or a thousands mark. {cure}", quoted(cell));
        Verdict { likeliest: found.unwrap_or(Decimal::Point), doubt: Some(self.error_at(row, column, detail)) }
    }
}

impl Cells {
    fn are_mostly_numbers(&self) -> bool {
        let filled = self.iter().take(ROWS_CONSULTED).filter(|cell| !is_missing(cell));
        filled.map(|cell| if looks_numeric(cell) { 1 } else { -1 }).sum::<i32>() >= 0
    }

    /// Whether the cells with a comma and three digits fit the rest of the column better as thousands than as decimals.
    fn seem_grouped(&self) -> bool {
        let numbers =
            self.iter().take(20 * ROWS_CONSULTED).filter_map(|cell| Some((cell, Decimal::Comma.parse(cell)?.abs())));
        let (open, clear): (Vec<_>, Vec<_>) =
            numbers.filter(|(_, size)| *size > 0.0).partition(|(cell, _)| is_ambiguous(cell));
        let decimals = |cell: &str| cell.split_once(',').map_or(0, |(_, fraction)| fraction.len());
        if clear.iter().any(|&(cell, size)| decimals(cell) >= 3 || size >= 1000.0) {
            return false;
        }
        let [opens, sizes] =
            [&open, &clear].map(|cells| cells.iter().map(|cell| cell.1).sorted_by(f64::total_cmp).collect_vec());
        let (Some(&small), Some(&usual)) = (opens.get(opens.len() / 2), sizes.get(sizes.len() / 2)) else {
            return false;
        };
        // Beside 987 and 512, 1,024 is nearer as a thousand and more. One whole number may be a code for a lost value.
        let is_out_of_scale =
            usual > opens[opens.len() - 1] && usual / small > 1000.0 * small / usual && 10 * clear.len() > open.len();
        let are_whole = clear.iter().all(|(cell, _)| decimals(cell) == 0);
        let plain = clear.iter().map(|(cell, _)| cell).filter(|cell| is_plain(cell)).unique().count();
        (is_out_of_scale && (clear.len() == 1 || sizes[0] < sizes[sizes.len() - 1])) || (are_whole && plain > 1)
    }
}
