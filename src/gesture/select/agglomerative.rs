//! Average-linkage clustering within each class, keeping each cluster's medoid.

use itertools::Itertools;

use super::Choice;
use super::medoids::ClassRows;
use super::soft::FARTHEST;
use crate::error::Result;
use crate::gesture::training::Training;
use crate::learn::lanes;
use crate::progress::Progress;

/// The gaps within a class are all held at once: 400 MB at this size.
pub const LARGEST_CLASS: usize = 10_000;

pub fn select(training: &Training, k: usize, progress: &Progress) -> Result<Choice> {
    (0..training.classes.len()).map(|class| of_class(training, class, k, progress)).collect()
}

fn of_class(training: &Training, class: usize, k: usize, progress: &Progress) -> Result<Vec<usize>> {
    let places = training.classes[class].clone();
    let n = places.len();
    if n <= k {
        return Ok(places.collect());
    }
    let mut rows = ClassRows::new(training, class, true);
    let gap = |row: &[_], other| lanes::at(row, other).min(FARTHEST.0[0]);
    let mut gaps = Vec::with_capacity(n * n);
    rows.visit(progress, |_, row| gaps.extend((0..n).map(|other| gap(row, other))))?;
    let cluster_of = cut(merges(gaps, n, progress)?, n, k);

    let mut medoids = vec![None; n];
    rows.visit(progress, |place, row| {
        let cluster = cluster_of[place - places.start];
        let cost: f32 = cluster_of.iter().positions(|&of| of == cluster).map(|other| gap(row, other)).sum();
        if medoids[cluster].is_none_or(|(least, _)| cost < least) {
            medoids[cluster] = Some((cost, place));
        }
    })?;
    Ok(medoids.into_iter().flatten().map(|(_, place)| place).collect())
}

/// Every merge with its height, found by following chains of nearest neighbours (Murtagh, 1983).
fn merges(mut gaps: Vec<f32>, n: usize, progress: &Progress) -> Result<Vec<(f32, usize, usize)>> {
    // $N's gaps are not symmetric.
    for a in 0..n {
        progress.check()?;
        for b in 0..a {
            let mean = gaps[a * n + b].midpoint(gaps[b * n + a]);
            (gaps[a * n + b], gaps[b * n + a]) = (mean, mean);
        }
    }
    let mut sizes = vec![1.0_f32; n];
    let mut alive = (0..n).collect_vec();
    let (mut chain, mut merges) = (Vec::new(), Vec::new());
    while alive.len() > 1 {
        progress.check()?;
        let tip = chain.pop().unwrap_or(alive[0]);
        let row = &gaps[tip * n..][..n];
        // The previous link comes first and so wins ties, which keeps the chain from cycling.
        let others = chain.last().into_iter().chain(&alive).copied().filter(|&other| other != tip);
        let nearest = others.min_by(|&a, &b| row[a].total_cmp(&row[b])).expect("two clusters are alive");
        if chain.pop_if(|last| *last == nearest).is_none() {
            chain.extend([tip, nearest]);
            continue;
        }
        merges.push((row[nearest], tip, nearest));
        alive.retain(|&cluster| cluster != nearest);
        let share = sizes[tip] / (sizes[tip] + sizes[nearest]);
        for &other in &alive {
            let mean = share * gaps[tip * n + other] + (1.0 - share) * gaps[nearest * n + other];
            (gaps[tip * n + other], gaps[other * n + tip]) = (mean, mean);
        }
        sizes[tip] += sizes[nearest];
    }
    Ok(merges)
}

/// Each gesture's cluster once the lowest merges have left `k` of them.
fn cut(mut merges: Vec<(f32, usize, usize)>, n: usize, k: usize) -> Vec<usize> {
    merges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut cluster_of = (0..n).collect_vec();
    for &(_, a, b) in &merges[..n - k] {
        let (kept, gone) = (cluster_of[a], cluster_of[b]);
        cluster_of.iter_mut().for_each(|cluster| *cluster = if *cluster == gone { kept } else { *cluster });
    }
    cluster_of
}
