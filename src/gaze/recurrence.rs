//! Recurrence quantification of one scanpath (Anderson and others, 2013).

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
    let recur = |i: usize, j: usize| {
        i < j && j < n && {
            let ([x0, y0], [x1, y1]) = (points[i], points[j]);
            (x1 - x0).powi(2) + (y1 - y0).powi(2) <= radius * radius
        }
    };
    let (mut count, mut diagonal, mut straight, mut lags) = (0, 0, 0, 0);
    for (i, j) in (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j))) {
        if recur(i, j) {
            // A point lies on a line of two or more when a neighbour along that line recurs.
            let on_line =
                |di: usize, dj: usize| usize::from(recur(i + di, j + dj) || recur(i.wrapping_sub(di), j - dj));
            count += 1;
            diagonal += on_line(1, 1);
            straight += on_line(0, 1) + on_line(1, 0);
            lags += j - i;
        }
    }
    let percent = |part: usize, whole: usize| (whole > 0).then(|| 100.0 * part as f64 / whole as f64);
    let others = n.saturating_sub(1);
    Recurrence {
        rec: percent(2 * count, n * others),
        det: percent(diagonal, count),
        lam: percent(straight, 2 * count),
        corm: percent(lags, others * count),
    }
}
