//! A finished set of prototypes: what `predict` uses, and what an app loads from `prototypes.json`.

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::path;
use super::recognizer::{Kind, Recognizer};
use super::table::Queries;
use crate::dataset::gestures::{Ink, Point};
use crate::error::{Error, Result};
use crate::learn::lanes::LANES;
use crate::progress::Progress;

/// Raised whenever a loader would have to change.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrototypeSet {
    pub version: u32,
    #[serde(flatten)]
    pub recognizer: Recognizer,
    pub prototypes: Vec<Prototype>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prototype {
    pub label: String,
    /// The recorded gesture that this is; none for a synthesised one.
    pub gesture_id: Option<String>,
    /// The points as recorded, or a drawing of the synthesised vector.
    pub strokes: Vec<Vec<[f64; 2]>>,
    /// The template ready to match. $N and $N-Protractor have none: they derive many from the strokes.
    pub vector: Option<Vec<f32>>,
}

/// The prototype that a gesture is nearest to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub prototype: usize,
    /// On the recognizer's published scale.
    pub score: f64,
}

impl Prototype {
    pub fn recorded(recognizer: &Recognizer, label: &str, id: &str, ink: &Ink) -> Self {
        let vector = (!recognizer.kind.permutes()).then(|| recognizer.template(ink));
        Self { label: label.into(), gesture_id: Some(id.into()), strokes: ink.strokes().map(pairs).collect(), vector }
    }

    pub fn synthesised(recognizer: &Recognizer, label: &str, vector: Vec<f32>) -> Self {
        let mut points = path::unflatten(&vector);
        if recognizer.kind == Kind::PennyPincher {
            // Unit segments laid end to end resample to themselves, so any Penny Pincher can load them.
            points.insert(0, Point::ZERO);
            (1..points.len()).for_each(|index| points[index] = points[index] + points[index - 1]);
        }
        Self { label: label.into(), gesture_id: None, strokes: vec![pairs(&points)], vector: Some(vector) }
    }

    fn template(&self, recognizer: &Recognizer) -> Result<Vec<f32>> {
        if let Some(vector) = &self.vector {
            return Ok(vector.clone());
        }
        let strokes = self.strokes.iter().map(|stroke| stroke.iter().map(|&[x, y]| Point::new(x, y)));
        Ok(recognizer.template(&Ink::new(strokes).map_err(|flaw| Error::internal(flaw.reason()))?))
    }
}

fn pairs(points: &[Point]) -> Vec<[f64; 2]> {
    points.iter().map(|point| [point.re, point.im]).collect()
}

impl PrototypeSet {
    pub fn new(recognizer: Recognizer, prototypes: Vec<Prototype>) -> Self {
        Self { version: FORMAT_VERSION, recognizer, prototypes }
    }

    /// Each prototype as the recognizer matches it.
    pub fn templates(&self) -> Result<Vec<Vec<f32>>> {
        self.prototypes.iter().map(|prototype| prototype.template(&self.recognizer)).collect()
    }

    /// Each gesture's match. Only $N and $N-Protractor can find none.
    pub fn recognise(&self, inks: &[&Ink], progress: &Progress) -> Result<Vec<Option<Match>>> {
        let (recognizer, templates) = (&self.recognizer, self.templates()?);
        let templates = templates.iter().map(Vec::as_slice).collect_vec();
        let nearest = |inks| Queries::from_inks(recognizer, inks).nearest(recognizer, &templates, progress);
        let found: Vec<_> = inks.par_chunks(8 * LANES).map(nearest).collect::<Result<_>>()?;
        let scored = |(prototype, gap)| Match { prototype, score: recognizer.published_score(gap) };
        Ok(found.into_iter().flatten().map(|found| found.map(scored)).collect())
    }
}
