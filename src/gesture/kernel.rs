//! Gaps between templates and queries, sixteen queries at a time.

use super::cloud::Clouds;
use super::path::SQUARE;
use super::recognizer::{Kind, Recognizer, Rotation};
use crate::learn::lanes::{Lanes, Panel, each, has_narrow_registers, vectorised};

/// Templates matched together, so that they share the loads of a block of queries. Their sums must stay in
/// registers, so where those are narrow, a measure with several sums takes fewer.
const TILE: usize = 4;

/// $N skips a path whose start direction is more than 30° from the query's.
const START_COSINE: f32 = 0.866_025_4;

/// Takes the gaps of each template to the `nth` of the blocks that were asked for.
pub trait Sink {
    fn put(&mut self, template: usize, nth: usize, gaps: Lanes);

    /// Gaps above this are of no use to the sink, and may be reported as infinite.
    #[inline(always)]
    fn ceiling(&self, _nth: usize) -> Lanes {
        Lanes::INFINITY
    }
}

/// Keeps every gap: a row of `blocks` for each template.
pub struct Rows<'a> {
    pub gaps: &'a mut [Lanes],
    pub blocks: usize,
}

impl Sink for Rows<'_> {
    #[inline(always)]
    fn put(&mut self, template: usize, nth: usize, gaps: Lanes) {
        self.gaps[template * self.blocks + nth] = gaps;
    }
}

/// Keeps the nearest template to each query of one block, and the earliest on a tie.
#[derive(Clone)]
pub struct Nearest {
    gaps: Lanes,
    /// Numbers as floats, which are exact up to 16 million, to share the gaps' vector lanes.
    templates: Lanes,
}

impl Nearest {
    /// Looks only for templates that beat the gaps found so far.
    pub fn below(found: impl IntoIterator<Item = Option<f32>>) -> Self {
        let mut gaps = Lanes::INFINITY;
        for (gap, found) in gaps.0.iter_mut().zip(found) {
            *gap = found.unwrap_or(f32::INFINITY);
        }
        Self { gaps, templates: Lanes::splat(-1.0) }
    }

    /// Each query's template and gap, unless nothing matched.
    pub fn matches(self) -> impl Iterator<Item = Option<(usize, f32)>> {
        let pairs = self.templates.0.into_iter().zip(self.gaps.0);
        pairs.map(|(template, gap)| (template >= 0.0).then_some((template as usize, gap)))
    }
}

impl Sink for Nearest {
    #[inline(always)]
    fn put(&mut self, template: usize, _nth: usize, gaps: Lanes) {
        self.templates = gaps.if_below(self.gaps, Lanes::splat(template as f32), self.templates);
        self.gaps = gaps.min(self.gaps);
    }

    #[inline(always)]
    fn ceiling(&self, _nth: usize) -> Lanes {
        self.gaps
    }
}

/// Matches every template with every query in some `blocks` of a panel.
pub fn compare(recognizer: &Recognizer, templates: &[&[f32]], queries: &Panel, blocks: &[usize], sink: &mut impl Sink) {
    let pairs = Pairs { templates, queries, blocks };
    let n = recognizer.points;
    match recognizer.kind {
        Kind::Protractor if has_narrow_registers() => pairs.tiled::<1>(Turn::new(recognizer.rotation), sink),
        Kind::Protractor => pairs.tiled::<TILE>(Turn::new(recognizer.rotation), sink),
        Kind::PennyPincher if has_narrow_registers() => pairs.tiled::<2>(Segments { count: (n - 1) as f32 }, sink),
        Kind::PennyPincher => pairs.tiled::<TILE>(Segments { count: (n - 1) as f32 }, sink),
        Kind::OneCent => pairs.tiled::<TILE>(Radii { count: n as f32 }, sink),
        Kind::DollarOne => pairs.tiled::<TILE>(GoldenSection::new(recognizer.rotation), sink),
        Kind::NProtractor => pairs.by_path(Turn::new(recognizer.rotation), sink),
        Kind::DollarN => pairs.by_path(GoldenSection::new(recognizer.rotation), sink),
        Kind::DollarP | Kind::DollarQ => {
            let mut clouds = Clouds::new(n, recognizer.kind == Kind::DollarQ);
            for (nth, &block) in blocks.iter().enumerate() {
                for (index, template) in templates.iter().enumerate() {
                    sink.put(index, nth, clouds.gaps(template, queries.block(block), sink.ceiling(nth)));
                }
            }
        }
    }
}

trait Measure {
    fn gaps<const T: usize>(&self, templates: [&[f32]; T], queries: &[Lanes]) -> [Lanes; T];
}

struct Pairs<'a> {
    templates: &'a [&'a [f32]],
    queries: &'a Panel,
    blocks: &'a [usize],
}

impl Pairs<'_> {
    fn tiled<const T: usize>(&self, measure: impl Measure, sink: &mut impl Sink) {
        let (tiles, rest) = self.templates.as_chunks::<T>();
        vectorised!(for (nth, &block) in self.blocks.iter().enumerate() {
            let queries = self.queries.block(block);
            for (index, &tile) in tiles.iter().enumerate() {
                let gaps = measure.gaps(tile, queries);
                for (offset, &gaps) in gaps.iter().enumerate() {
                    sink.put(index * T + offset, nth, gaps);
                }
            }
            for (offset, &template) in rest.iter().enumerate() {
                sink.put(tiles.len() * T + offset, nth, measure.gaps([template], queries)[0]);
            }
        })
    }

    /// A template's gap is that of its best path among those that start as the query does.
    fn by_path(&self, measure: impl Measure, sink: &mut impl Sink) {
        vectorised!(for (nth, &block) in self.blocks.iter().enumerate() {
            let block = self.queries.block(block);
            let (queries, start) = block.split_at(block.len() - 2);
            for (index, template) in self.templates.iter().enumerate() {
                let mut best = Lanes::INFINITY;
                for path in template.chunks_exact(block.len()) {
                    let (points, direction) = path.split_at(queries.len());
                    let cosine = start[0] * Lanes::splat(direction[0]) + start[1] * Lanes::splat(direction[1]);
                    let least = Lanes::splat(START_COSINE);
                    if least.any_below(cosine) {
                        best = least.if_below(cosine, measure.gaps([points], queries)[0].min(best), best);
                    }
                }
                sink.put(index, nth, best);
            }
        })
    }
}

/// The real and imaginary parts of Σ conj(t)·q. A caller that ignores the second does not pay for it.
#[inline(always)]
fn products<const T: usize>(templates: [&[f32]; T], queries: &[Lanes]) -> [[Lanes; 2]; T] {
    let queries = queries.as_chunks::<2>().0;
    let mut points: [&[[f32; 2]]; T] = [&[]; T];
    for t in 0..T {
        points[t] = &templates[t].as_chunks().0[..queries.len()];
    }
    let mut sums = [[Lanes::ZERO; 4]; T];
    for j in 0..queries.len() {
        let [x, y] = queries[j];
        for t in 0..T {
            let (tx, ty) = (Lanes::splat(points[t][j][0]), Lanes::splat(points[t][j][1]));
            let [xx, yy, xy, yx] = sums[t];
            sums[t] = [tx.mul_add(x, xx), ty.mul_add(y, yy), tx.mul_add(y, xy), ty.mul_add(x, yx)];
        }
    }
    let mut parts = [[Lanes::ZERO; 2]; T];
    for t in 0..T {
        parts[t] = [sums[t][0] + sums[t][1], sums[t][2] - sums[t][3]];
    }
    parts
}

/// Penny Pincher: one less the mean cosine between corresponding segments.
struct Segments {
    count: f32,
}

impl Measure for Segments {
    #[inline(always)]
    fn gaps<const T: usize>(&self, templates: [&[f32]; T], queries: &[Lanes]) -> [Lanes; T] {
        let products = products(templates, queries);
        let mut gaps = [Lanes::ZERO; T];
        for t in 0..T {
            gaps[t] = products[t][0].mul_add(Lanes::splat(-1.0 / self.count), Lanes::splat(1.0));
        }
        gaps
    }
}

/// Protractor: one less the cosine at the best turn that is allowed.
pub struct Turn {
    /// The sine and cosine of the limit, or none for the published rule.
    limit: Option<(f32, f32)>,
}

impl Turn {
    pub fn new(rotation: Rotation) -> Self {
        let limit = match rotation {
            Rotation::Within(degrees) => Some((degrees.to_radians() as f32).sin_cos()),
            Rotation::Invariant | Rotation::Sensitive => None,
        };
        Self { limit }
    }

    /// The cosine and sine of the turn that brings each query nearest to a template.
    #[inline(always)]
    pub fn best(&self, template: &[f32], queries: &[Lanes]) -> [Lanes; 2] {
        let [[a, b]] = products([template], queries);
        let free = a.mul_add(a, b * b).sqrt().max(Lanes::splat(1e-9));
        let (cos, sin) = (a / free, (Lanes::ZERO - b) / free);
        match self.limit {
            None => [cos.abs(), cos.if_below(Lanes::ZERO, Lanes::ZERO - sin, sin)],
            Some((most_sin, least_cos)) => {
                let least_cos = Lanes::splat(least_cos);
                [cos.max(least_cos), cos.if_below(least_cos, each!(|l| most_sin.copysign(sin.0[l])), sin)]
            }
        }
    }
}

impl Measure for Turn {
    #[inline(always)]
    fn gaps<const T: usize>(&self, templates: [&[f32]; T], queries: &[Lanes]) -> [Lanes; T] {
        let products = products(templates, queries);
        let mut gaps = [Lanes::ZERO; T];
        for t in 0..T {
            let [a, b] = products[t];
            let free = a.mul_add(a, b * b).sqrt();
            let similarity = match self.limit {
                None => each!(|l| free.0[l].copysign(a.0[l])),
                Some((sin, cos)) => {
                    let (sin, cos) = (Lanes::splat(sin), Lanes::splat(cos));
                    a.if_below(free * cos, a.mul_add(cos, b.abs() * sin), free)
                }
            };
            gaps[t] = Lanes::splat(1.0) - similarity;
        }
        gaps
    }
}

/// 1¢: squared differences, scaled to be one less the correlation.
struct Radii {
    count: f32,
}

impl Measure for Radii {
    #[inline(always)]
    fn gaps<const T: usize>(&self, templates: [&[f32]; T], queries: &[Lanes]) -> [Lanes; T] {
        let mut sums = [Lanes::ZERO; T];
        for (j, &radius) in queries.iter().enumerate() {
            for t in 0..T {
                let difference = radius - Lanes::splat(templates[t][j]);
                sums[t] = difference.mul_add(difference, sums[t]);
            }
        }
        for sum in &mut sums {
            *sum = *sum * Lanes::splat(0.5 / self.count);
        }
        sums
    }
}

/// $1: the mean distance between corresponding points at the best turn, over half the square, squared.
///
/// Every lane's bracket has the same width at each step, so a lane keeps only its bracket's lower
/// end, as a cosine and a sine, and the probes are fixed turns from there.
struct GoldenSection {
    low: [f32; 2],
    /// For each step, the turns from the lower end to the lower and the upper probe.
    probes: Vec<[[f32; 2]; 2]>,
}

impl GoldenSection {
    const RATIO: f64 = 0.618_033_988_749_895;
    const PRECISION_DEGREES: f64 = 2.0;

    fn new(rotation: Rotation) -> Self {
        let limit = if let Rotation::Within(degrees) = rotation { degrees } else { 45.0 };
        let turn = |degrees: f64| [degrees.to_radians().cos() as f32, degrees.to_radians().sin() as f32];
        let narrower = |&width: &f64| (width > Self::PRECISION_DEGREES).then_some(width * Self::RATIO);
        let widths = std::iter::successors(Some(2.0 * limit), narrower);
        let probes = widths.map(|width| [turn(width * (1.0 - Self::RATIO)), turn(width * Self::RATIO)]);
        Self { low: turn(-limit), probes: probes.collect() }
    }

    #[inline(always)]
    fn search(&self, template: &[f32], queries: &[Lanes]) -> Lanes {
        let mut low = [Lanes::splat(self.low[0]), Lanes::splat(self.low[1])];
        let mut lower = total_distance(template, queries, turned(low, self.probes[0][0]));
        let mut upper = total_distance(template, queries, turned(low, self.probes[0][1]));
        for steps in self.probes.windows(2) {
            low = either(lower, upper, low, turned(low, steps[0][0]));
            let probe = either(lower, upper, turned(low, steps[1][0]), turned(low, steps[1][1]));
            let fresh = total_distance(template, queries, probe);
            [lower, upper] = either(lower, upper, [fresh, lower], [upper, fresh]);
        }
        let distance = lower.min(upper) * Lanes::splat(4.0 / (SQUARE as f32 * queries.len() as f32));
        distance * distance
    }
}

impl Measure for GoldenSection {
    #[inline(always)]
    fn gaps<const T: usize>(&self, templates: [&[f32]; T], queries: &[Lanes]) -> [Lanes; T] {
        let mut gaps = [Lanes::ZERO; T];
        for t in 0..T {
            gaps[t] = self.search(templates[t], queries);
        }
        gaps
    }
}

#[inline(always)]
fn either(lower: Lanes, upper: Lanes, then: [Lanes; 2], otherwise: [Lanes; 2]) -> [Lanes; 2] {
    [lower.if_below(upper, then[0], otherwise[0]), lower.if_below(upper, then[1], otherwise[1])]
}

#[inline(always)]
fn turned([cos, sin]: [Lanes; 2], [x, y]: [f32; 2]) -> [Lanes; 2] {
    let (x, y) = (Lanes::splat(x), Lanes::splat(y));
    [cos * x - sin * y, sin * x + cos * y]
}

/// Compiled on its own, because the search around it keeps the compiler from using whole vectors.
#[inline(never)]
fn total_distance(template: &[f32], queries: &[Lanes], [cos, sin]: [Lanes; 2]) -> Lanes {
    vectorised!({
        let minus_sin = Lanes::ZERO - sin;
        let mut total = Lanes::ZERO;
        for (&[tx, ty], &[x, y]) in template.as_chunks().0.iter().zip(queries.as_chunks().0) {
            let dx = x.mul_add(cos, y.mul_add(minus_sin, Lanes::splat(-tx)));
            let dy = x.mul_add(sin, y.mul_add(cos, Lanes::splat(-ty)));
            total = total + dx.mul_add(dx, dy * dy).sqrt();
        }
        total
    })
}
