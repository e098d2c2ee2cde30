//! Recurrence quantification of one scanpath (Anderson and others, 2013).

use crate::learn::gram::vectorised;

/// Percentages. All but `rec` are undefined without a recurrence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Recurrence {
    /// Pairs of fixations that fall on the same place.
    pub rec: Option<f64>,
    /// Recurrences that are part of a repeated sequence.
    pub det: Option<f64>,
    /// Recurrences that are part of a longer look at one place.
    pub lam: Option<f64>,
    /// How far apart in time recurrences lie.
    pub corm: Option<f64>,
}

pub fn recurrence(points: &[[f64; 2]], radius: f64) -> Recurrence {
    let n = points.len();
    let words = n.div_ceil(64);
    let axis = |axis: usize| {
        let padded = points.iter().map(|point| point[axis]).chain(std::iter::repeat(f64::NAN));
        padded.take(64 * words).collect::<Vec<f64>>()
    };
    let (x, y) = (axis(0), axis(1));
    let (x, y) = (x.as_chunks::<64>().0, y.as_chunks::<64>().0);
    let mut totals = [0; 4];
    // Three rows of the upper triangle, a bit for each fixation, between two words of zeros.
    let [mut above, mut row, mut below] = [(); 3].map(|()| vec![0_u64; words + 2]);
    vectorised(
        #[inline(always)]
        || {
            for (next, &point) in points.iter().enumerate() {
                let first = next / 64;
                below[..=first].fill(0);
                for word in first..words {
                    below[word + 1] = near(point, &x[word], &y[word], radius);
                }
                below[first + 1] &= !1 << (next % 64);
                tally(next, [&above, &row, &below], &mut totals);
                std::mem::swap(&mut above, &mut row);
                std::mem::swap(&mut row, &mut below);
            }
        },
    );
    let [count, diagonal, straight, lags] = totals;
    let percent = |part: usize, whole: usize| (whole > 0).then(|| 100.0 * part as f64 / whole as f64);
    let others = n.saturating_sub(1);
    Recurrence {
        rec: percent(2 * count, n * others),
        det: percent(diagonal, count),
        lam: percent(straight, 2 * count),
        corm: percent(lags, others * count),
    }
}

/// A bit for each position within `radius` of the point.
#[inline(always)]
fn near([x0, y0]: [f64; 2], x: &[f64; 64], y: &[f64; 64], radius: f64) -> u64 {
    let mut bits = 0;
    for j in 0..64 {
        bits |= u64::from((x[j] - x0) * (x[j] - x0) + (y[j] - y0) * (y[j] - y0) <= radius * radius) << j;
    }
    bits
}

/// Adds the recurrences of the fixation before `next`, those on diagonal and on straight lines, and their lags.
#[inline(always)]
fn tally(next: usize, [above, row, below]: [&[u64]; 3], [count, diagonal, straight, lags]: &mut [usize; 4]) {
    let ones = |bits: u64| bits.count_ones() as usize;
    for word in next / 64 + 1..row.len() - 1 {
        let left = |row: &[u64]| row[word] << 1 | row[word - 1] >> 63;
        let right = |row: &[u64]| row[word] >> 1 | row[word + 1] << 63;
        // A point lies on a line of two or more when a neighbour along that line recurs.
        let recurs = row[word];
        *count += ones(recurs);
        *diagonal += ones(recurs & (left(above) | right(below)));
        *straight += ones(recurs & (left(row) | right(row))) + ones(recurs & (above[word] | below[word]));
        // The sum of the bits' positions, one binary digit at a time.
        let digit = |digit: u32| ones(recurs & !(u64::MAX / ((1 << (1 << digit)) + 1))) << digit;
        let positions = digit(0) + digit(1) + digit(2) + digit(3) + digit(4) + digit(5);
        *lags += positions + ones(recurs) * (64 * (word - 1) + 1) - ones(recurs) * next;
    }
}
