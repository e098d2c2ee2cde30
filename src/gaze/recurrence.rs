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
    let (x, y): (Vec<f64>, Vec<f64>) = points.iter().map(|&[x, y]| (x, y)).unzip();
    let (mut count, mut diagonal, mut straight, mut lags) = (0, 0, 0, 0);
    // Three rows of the upper triangle, in which fixation j stands at j + 1 between borders of zeros.
    let [mut above, mut row, mut below] = [(); 3].map(|()| vec![0_u32; n + 2]);
    vectorised(
        #[inline(always)]
        || {
            for next in 0..n {
                below[..next + 2].fill(0);
                let [x0, y0] = points[next];
                for ((cell, x), y) in below[next + 2..].iter_mut().zip(&x[next + 1..]).zip(&y[next + 1..]) {
                    *cell = u32::from((x - x0) * (x - x0) + (y - y0) * (y - y0) <= radius * radius);
                }
                let sums = tally([&above[next..], &row[next..], &below[next..]]);
                for (total, sum) in [&mut count, &mut diagonal, &mut straight, &mut lags].into_iter().zip(sums) {
                    *total += sum as usize;
                }
                std::mem::swap(&mut above, &mut row);
                std::mem::swap(&mut row, &mut below);
            }
        },
    );
    let percent = |part: usize, whole: usize| (whole > 0).then(|| 100.0 * part as f64 / whole as f64);
    let others = n.saturating_sub(1);
    Recurrence {
        rec: percent(2 * count, n * others),
        det: percent(diagonal, count),
        lam: percent(straight, 2 * count),
        corm: percent(lags, others * count),
    }
}

/// A row's recurrences, those on diagonal and on straight lines, and their lags. Rows start at its main diagonal.
#[inline(always)]
fn tally([above, row, below]: [&[u32]; 3]) -> [u32; 4] {
    let (above, below) = (&above[..row.len()], &below[..row.len()]);
    let (mut count, mut diagonal, mut straight, mut lags) = (0, 0, 0, 0);
    for j in 0..row.len() - 2 {
        // A point lies on a line of two or more when a neighbour along that line recurs.
        let recurs = row[j + 1];
        count += recurs;
        diagonal += recurs & (above[j] | below[j + 2]);
        straight += (recurs & (row[j] | row[j + 2])) + (recurs & (above[j + 1] | below[j + 1]));
        lags += recurs * (j as u32 + 1);
    }
    [count, diagonal, straight, lags]
}
