//! The geometry that the recognizers share. A point is a complex number, so a turn is a product.

use crate::dataset::gestures::{Ink, Point};

/// A box whose short side is at most this share of its long side is a line, and is not stretched.
const THIN: f64 = 0.25;

/// The side of the square that $1 and $N scale to.
pub const SQUARE: f64 = 250.0;

/// `Point::norm` guards against an overflow that [`Ink`] rules out, at several times the cost.
#[inline]
pub fn length(vector: Point) -> f64 {
    vector.norm_sqr().sqrt()
}

/// `vector` at length one, or zero if it is no longer than `negligible`.
#[inline]
pub fn direction(vector: Point, negligible: f64) -> Point {
    let length = length(vector);
    if length > negligible { vector * length.recip() } else { Point::ZERO }
}

/// Strokes end to end, each backwards if its flag is set.
pub fn join<'a>(strokes: impl Iterator<Item = (&'a [Point], bool)>) -> Vec<Point> {
    let mut joined = Vec::new();
    for (stroke, backwards) in strokes {
        if backwards { joined.extend(stroke.iter().rev()) } else { joined.extend_from_slice(stroke) }
    }
    joined
}

/// Exactly `n` points, evenly spaced along a path, with both its ends.
pub fn resample(path: &[Point], n: usize) -> Vec<Point> {
    spread(path, &steps(path), n)
}

/// As [`resample`], but the jumps between strokes have no length and get no points.
pub fn resample_ink(ink: &Ink, n: usize) -> Vec<Point> {
    let mut steps = steps(ink.points());
    for &start in ink.breaks() {
        steps[start - 1] = 0.0;
    }
    if steps.iter().all(|&step| step == 0.0) {
        // A gesture of dots alone has no ink to walk along, so the dots share the points.
        let dots = ink.points();
        return (0..n).map(|j| dots[j * dots.len() / n]).collect();
    }
    spread(ink.points(), &steps, n)
}

fn steps(path: &[Point]) -> Vec<f64> {
    path.windows(2).map(|pair| length(pair[1] - pair[0])).collect()
}

fn spread(path: &[Point], steps: &[f64], n: usize) -> Vec<Point> {
    let spacing = steps.iter().sum::<f64>() / (n - 1) as f64;
    let mut points = Vec::with_capacity(n);
    points.push(path[0]);
    let (mut walked, mut next) = (0.0, spacing);
    for (pair, &step) in path.windows(2).zip(steps) {
        while next <= walked + step && step > 0.0 && points.len() < n - 1 {
            points.push(pair[0] + (pair[1] - pair[0]) * ((next - walked) / step));
            next = spacing * points.len() as f64;
        }
        walked += step;
    }
    points.resize(n, path[path.len() - 1]);
    points
}

pub fn centre(points: &mut [Point]) {
    let centroid = points.iter().sum::<Point>() / points.len() as f64;
    points.iter_mut().for_each(|point| *point -= centroid);
}

/// Turns by the argument of `factor` and scales by its length.
pub fn multiply(points: &mut [Point], factor: Point) {
    points.iter_mut().for_each(|point| *point *= factor);
}

/// The Euclidean norm of all the coordinates together.
pub fn norm(points: &[Point]) -> f64 {
    points.iter().map(Point::norm_sqr).sum::<f64>().sqrt()
}

/// The least and the greatest corner of the bounding box.
pub fn bounds(points: &[Point]) -> (Point, Point) {
    points.iter().fold((points[0], points[0]), |(low, high), point| {
        (
            Point::new(low.re.min(point.re), low.im.min(point.im)),
            Point::new(high.re.max(point.re), high.im.max(point.im)),
        )
    })
}

/// Scales both axes alike, so that the longer side of the bounding box is `side`.
pub fn fit(points: &mut [Point], side: f64) {
    let (low, high) = bounds(points);
    let longer = (high.re - low.re).max(high.im - low.im);
    if longer > 0.0 {
        multiply(points, (side / longer).into());
    }
}

/// Stretches to the square, but keeps the proportions of a line.
pub fn stretch(points: &mut [Point]) {
    let (low, high) = bounds(points);
    let size = high - low;
    if size.re.min(size.im) <= THIN * size.re.max(size.im) {
        return fit(points, SQUARE);
    }
    for point in points {
        *point = Point::new(point.re * SQUARE / size.re, point.im * SQUARE / size.im);
    }
}

/// The direction from the centroid to the first of some centred points; +x if they coincide.
pub fn bearing(points: &[Point]) -> Point {
    let bearing = direction(points[0], 1e-9 * norm(points));
    if bearing == Point::ZERO { Point::ONE } else { bearing }
}

pub fn flatten(points: &[Point]) -> Vec<f32> {
    let pairs: Vec<_> = points.iter().map(|point| [point.re as f32, point.im as f32]).collect();
    pairs.into_flattened()
}

pub fn unflatten(vector: &[f32]) -> Vec<Point> {
    vector.as_chunks().0.iter().map(|&[x, y]| Point::new(x.into(), y.into())).collect()
}
