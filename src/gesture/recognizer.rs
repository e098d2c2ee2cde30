//! The eight recognizers: how each turns ink into a vector, and a gap into its published score.

use std::f64::consts::{FRAC_PI_4, SQRT_2};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::{cloud, path};
use crate::dataset::gestures::{Ink, Point};

/// $N tries m!·2^m paths for m strokes. Past this many it tries two: as drawn, and backwards.
pub const MOST_PERMUTED_STROKES: usize = 5;

/// A template-matching recognizer of the $ family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RecognizerKind)]
pub enum Kind {
    Protractor,
    NProtractor,
    PennyPincher,
    DollarOne,
    DollarN,
    DollarP,
    DollarQ,
    OneCent,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Kind {
    /// The name that its authors gave it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Protractor => "Protractor",
            Self::NProtractor => "$N-Protractor",
            Self::PennyPincher => "Penny Pincher",
            Self::DollarOne => "$1",
            Self::DollarN => "$N",
            Self::DollarP => "$P",
            Self::DollarQ => "$Q",
            Self::OneCent => "1¢",
        }
    }

    fn points(self) -> usize {
        match self {
            Self::Protractor | Self::PennyPincher => 16,
            Self::DollarP | Self::DollarQ | Self::OneCent => 32,
            Self::DollarOne => 64,
            Self::NProtractor | Self::DollarN => 96,
        }
    }

    /// Whether it turns a gesture to fit a template, and so has a rotation to limit.
    pub fn turns(self) -> bool {
        matches!(self, Self::Protractor | Self::NProtractor | Self::DollarOne | Self::DollarN)
    }

    /// Whether a template stands for every order and direction of its strokes.
    pub fn permutes(self) -> bool {
        matches!(self, Self::NProtractor | Self::DollarN)
    }

    /// Whether a gap takes longer to compute than to fetch from memory.
    pub fn is_slow(self) -> bool {
        !matches!(self, Self::Protractor | Self::PennyPincher | Self::OneCent)
    }

    pub fn can_synthesise(self) -> bool {
        matches!(self, Self::Protractor | Self::PennyPincher)
    }
}

/// How far a gesture may be turned to fit a template.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "expected degrees from 0 to 180, \"invariant\" or \"sensitive\"")]
pub enum Rotation {
    /// As published: a gesture is first turned to its indicative angle, so any turn is forgiven.
    Invariant,
    /// The published orientation-sensitive mode, which still forgives about 90° (45° in $1 and $N).
    Sensitive,
    /// At most this many degrees either way from how it was drawn.
    #[serde(untagged)]
    Within(f64),
}

/// By hand, as the derive overlooks `untagged` on a single variant.
impl PartialSchema for Rotation {
    fn schema() -> RefOr<Schema> {
        let degrees = ObjectBuilder::new().schema_type(Type::Number).minimum(Some(0)).maximum(Some(180));
        let modes = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["invariant", "sensitive"]));
        OneOfBuilder::new().item(degrees).item(modes).into()
    }
}

impl ToSchema for Rotation {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recognizer {
    #[serde(rename = "recognizer")]
    pub kind: Kind,
    /// The number of points that a gesture is resampled to; at most 32 for $P and $Q.
    pub points: usize,
    #[serde(rename = "max_rotation")]
    pub rotation: Rotation,
}

impl Recognizer {
    /// The recognizer with its published number of points. One that never turns ignores `rotation`.
    pub fn new(kind: Kind, rotation: Rotation) -> Self {
        let rotation = match (kind, rotation) {
            (Kind::OneCent, _) => Rotation::Invariant,
            _ if !kind.turns() => Rotation::Within(0.0),
            (_, Rotation::Within(180.0..)) => Rotation::Invariant,
            _ => rotation,
        };
        Self { kind, points: kind.points(), rotation }
    }

    /// The numbers in a query's vector.
    pub fn width(&self) -> usize {
        match self.kind {
            Kind::OneCent => self.points,
            Kind::PennyPincher => 2 * (self.points - 1),
            Kind::NProtractor | Kind::DollarN => 2 * (self.points + 1),
            _ => 2 * self.points,
        }
    }

    /// The vector of a gesture that is to be recognised.
    pub fn query(&self, ink: &Ink) -> Vec<f32> {
        if matches!(self.kind, Kind::DollarP | Kind::DollarQ) {
            let mut points = path::resample_ink(ink, self.points);
            path::centre(&mut points);
            path::fit(&mut points, 1.0);
            return path::flatten(&points);
        }
        self.vector(path::resample(ink.points(), self.points))
    }

    /// The vectors of a template, end to end: one for each path that it stands for.
    pub fn template(&self, ink: &Ink) -> Vec<f32> {
        if !self.kind.permutes() {
            return self.query(ink);
        }
        let vector = |joined: &Vec<Point>| self.vector(path::resample(joined, self.points));
        unistrokes(ink).iter().flat_map(vector).collect()
    }

    /// The bytes of [`Self::template`], without making it.
    pub fn template_bytes(&self, ink: &Ink) -> usize {
        let paths = match ink.breaks().len() + 1 {
            _ if !self.kind.permutes() => 1,
            strokes @ ..=MOST_PERMUTED_STROKES => (1..=strokes).product::<usize>() << strokes,
            _ => 2,
        };
        paths * self.width() * size_of::<f32>()
    }

    /// The vector of a joined path that has been resampled.
    pub(super) fn vector(&self, mut points: Vec<Point>) -> Vec<f32> {
        path::centre(&mut points);
        match self.kind {
            Kind::OneCent => return radii(&points),
            Kind::PennyPincher => {
                let negligible = 1e-9 * path::norm(&points);
                points = points.windows(2).map(|pair| path::direction(pair[1] - pair[0], negligible)).collect();
            }
            Kind::Protractor => self.align_and_normalise(&mut points),
            _ => {
                let bearing = -path::bearing(&points);
                path::multiply(&mut points, bearing.conj());
                path::stretch(&mut points);
                if self.rotation != Rotation::Invariant {
                    path::multiply(&mut points, bearing);
                }
                let start = path::direction(points[(self.points / 8).max(1)] - points[0], 1e-9);
                if self.kind == Kind::NProtractor {
                    self.align_and_normalise(&mut points);
                }
                points.extend(self.kind.permutes().then_some(start));
            }
        }
        path::flatten(&points)
    }

    fn align_and_normalise(&self, points: &mut [Point]) {
        let turn = match self.rotation {
            Rotation::Within(_) => Point::ONE,
            Rotation::Invariant => path::bearing(points).conj(),
            Rotation::Sensitive => {
                let angle = path::bearing(points).arg();
                Point::cis(FRAC_PI_4 * (angle / FRAC_PI_4 + 0.5).floor() - angle)
            }
        };
        path::multiply(points, turn / path::norm(points).max(f64::MIN_POSITIVE));
    }

    /// The figure that the recognizer's paper ranks by: a similarity for Protractor, $N-Protractor and
    /// Penny Pincher, a score for $1 and $N, and a distance for $P, $Q and 1¢.
    pub fn published_score(&self, gap: f32) -> f64 {
        let (gap, n) = (f64::from(gap), self.points as f64);
        match self.kind {
            Kind::Protractor | Kind::NProtractor => (1.0 - gap).clamp(-1.0, 1.0),
            Kind::PennyPincher => (1.0 - gap).clamp(-1.0, 1.0) * (n - 1.0),
            Kind::DollarOne | Kind::DollarN => 1.0 - gap.sqrt() / SQRT_2,
            Kind::DollarP => gap.sqrt() * f64::from(cloud::unit_cost(self.points, false)) / n,
            Kind::DollarQ => gap * f64::from(cloud::unit_cost(self.points, true)),
            Kind::OneCent => gap * 2.0 * n,
        }
    }
}

/// Each point's distance from the centroid, standardised. A constant series becomes zeros.
fn radii(points: &[Point]) -> Vec<f32> {
    let n = points.len() as f64;
    let radii = points.iter().map(|&point| path::length(point)).collect_vec();
    let mean = radii.iter().sum::<f64>() / n;
    let spread = (radii.iter().map(|radius| (radius - mean).powi(2)).sum::<f64>() / n).sqrt();
    let scale = if spread > 1e-9 * mean { spread.recip() } else { 0.0 };
    radii.iter().map(|radius| ((radius - mean) * scale) as f32).collect()
}

/// The strokes joined in every order, with each stroke in each direction.
fn unistrokes(ink: &Ink) -> Vec<Vec<Point>> {
    let count = ink.breaks().len() + 1;
    if count > MOST_PERMUTED_STROKES {
        return vec![ink.points().to_vec(), ink.points().iter().rev().copied().collect()];
    }
    let join = |(order, reversed): (Vec<&[Point]>, usize)| {
        path::join(order.into_iter().enumerate().map(|(index, stroke)| (stroke, reversed >> index & 1 == 1)))
    };
    ink.strokes().permutations(count).cartesian_product(0..1 << count).map(join).collect()
}
