//! A job's memory and rough time, from its sizes.

use itertools::iproduct;

use super::material::Material;
use crate::analysis::Cost;
use crate::gesture::evaluate::{RANDOM_DRAWS, SPLITS_AT_ONCE, Study};
use crate::gesture::recognizer::{Kind, Recognizer, Rotation};
use crate::gesture::rotation::CANDIDATES;
use crate::gesture::select::Method;
use crate::gesture::table::Table;

/// The time to fetch a stored gap.
const LOOK_UP_SECONDS: f64 = 0.6e-9;

/// A training set.
struct Size {
    gestures: f64,
    classes: f64,
    /// Pairs of gestures that share a class.
    pairs_within: f64,
    largest_class: f64,
}

pub fn estimate(material: &Material, kinds: &[Kind], study: &Study) -> Cost {
    let (corpus, n) = (material.corpus(), material.gestures.len() as f64);
    let share = (1.0 - 1.0 / study.folds as f64).min(study.max_train.map_or(1.0, |most| most as f64 / n));
    let sizes = material.class_sizes().into_iter().map(|size| size as f64 * share);
    let size = Size {
        gestures: n * share,
        classes: material.classes.levels as f64,
        pairs_within: sizes.clone().map(|size| size * size).sum(),
        largest_class: sizes.fold(0.0, f64::max),
    };
    let arms = || iproduct!(study.methods.iter().copied(), study.ks.iter().map(|&k| k as f64));
    let selecting: f64 = arms().map(|(method, k)| size.gaps(method, k, study.evaluations as f64)).sum();
    let tested: f64 = study.ks.iter().map(|&k| size.templates(k as f64)).sum();
    let testing = (size.gestures + tested * (RANDOM_DRAWS + study.methods.len()) as f64) * n / study.folds as f64;
    let gaps = (selecting + testing) * study.splits() as f64;

    let at_once = rayon::current_num_threads().min(arms().count() * study.splits()) as f64;
    let working = at_once * arms().map(|(method, k)| size.bytes(method, k)).fold(0.0, f64::max);
    let (mut seconds, mut table) = (0.0, 0.0_f64);
    for &kind in kinds {
        let recognizer = Recognizer::new(kind, Rotation::Invariant);
        let vector = (recognizer.width() * size_of::<f32>()) as f64;
        let paths = corpus.inks.iter().map(|ink| recognizer.template_bytes(ink)).sum::<usize>() as f64 / vector / n;
        let per_gap = seconds_per_gap(kind) * paths;
        let stored = Table::stores(&recognizer, corpus.inks.len());
        seconds += if stored { n * n * per_gap + gaps * LOOK_UP_SECONDS } else { gaps * per_gap };
        // Each split lays out its own gestures, each class on whole blocks, and synthesis two more copies.
        let copies = (CANDIDATES.len() + 3 * SPLITS_AT_ONCE) as f64 * (n + 16.0 * size.classes) * vector;
        let floors = (1 + SPLITS_AT_ONCE) as f64 * size.classes * (n + 16.0 * size.classes) * 4.0;
        table = table.max(Table::bytes(&recognizer, corpus.inks.len()) as f64 + copies + floors);
    }
    let tallies = (kinds.len() * (arms().count() + study.ks.len() + 1)) as f64 * n * 8.0;
    Cost {
        bytes: table + working + tallies,
        seconds,
        size: format!("{n} gestures in {} classes, split {} times,", size.classes, study.splits()),
        advice: "Ask for fewer `repeats`, `methods` or `k`, choose quicker `recognizers`, or set `max_train`.",
    }
}

/// For $N and $N-Protractor this is per path, of which most are skipped.
fn seconds_per_gap(kind: Kind) -> f64 {
    1e-9 * match kind {
        Kind::PennyPincher | Kind::OneCent => 0.5,
        Kind::Protractor => 0.8,
        Kind::NProtractor => 1.5,
        Kind::DollarN => 30.0,
        Kind::DollarOne => 60.0,
        Kind::DollarP | Kind::DollarQ => 200.0,
    }
}

impl Size {
    fn templates(&self, k: f64) -> f64 {
        (k * self.classes).min(self.gestures)
    }

    /// About how many gaps one selection asks for.
    fn gaps(&self, method: Method, k: f64, evaluations: f64) -> f64 {
        let (n, templates) = (self.gestures, self.templates(k));
        match method {
            Method::Random => 0.0,
            Method::Rmhc => n * templates + evaluations * (n / 3.0 + 2000.0),
            Method::Ga => n * templates * (40.0 + evaluations / 6.0),
            Method::KMedoids => 3.0 * k * self.pairs_within,
            Method::Agglomerative => 20.0 * self.pairs_within,
            Method::Swap => 8.0 * k * (self.pairs_within + n * (templates + self.classes)),
            Method::Synthesis => 5120.0 * (2.0 * self.classes).max(48.0) * (templates + 40.0),
        }
    }

    /// What one selection holds, in rows of gaps.
    fn bytes(&self, method: Method, k: f64) -> f64 {
        let row = 4.0 * (self.gestures + 16.0 * self.classes);
        match method {
            Method::Random => 0.0,
            Method::Rmhc => row * (self.templates(k) + 8.0),
            Method::Ga => 1600.0 * self.templates(k) + 2e4 * k,
            Method::KMedoids => (4.0 * self.largest_class.powi(2)).min(17e6),
            Method::Agglomerative => 4.0 * self.largest_class.powi(2) + 17e6,
            Method::Swap => row * (self.classes + 24.0),
            Method::Synthesis => 2048.0 * self.templates(k),
        }
    }
}
