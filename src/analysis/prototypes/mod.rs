//! `prototypes`: the fewest templates that recognise gestures.

mod artifacts;
mod cost;
mod material;
mod outcome;
mod wording;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use self::material::Material;
use self::outcome::Outcome;
use super::{Analysis, Cost, Example, Output};
use crate::dataset::gestures::{Flaw, Gestures};
use crate::dataset::{Dataset, Filter, Kind as DatasetKind};
use crate::error::{Error, Result, quoted};
use crate::gesture::evaluate::{Corpus, Split, Study};
use crate::gesture::recognizer::{Kind, Recognizer, Rotation};
use crate::gesture::select::{LARGEST_AGGLOMERATIVE_CLASS, Method, Selection};
use crate::gesture::templates::{Prototype, PrototypeSet};
use crate::gesture::{simulate, stopwatch};
use crate::import::File;
use crate::json::{self, Counts, Object, OneOrMany};
use crate::progress::Progress;

const USUAL_FOLDS: usize = 5;

/// The share of the progress bar that is kept for the refit and the stopwatch.
const LAST_STAGES: f64 = 0.1;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Prototypes {
    /// The recognizers to compare.
    pub recognizers: OneOrMany<Kind>,
    /// The ways of choosing to compare. By default `random`, `rmhc`, `swap`, and `synthesis` if every recognizer
    /// allows it. Random selection and the full set are always measured, as yardsticks.
    pub methods: Option<OneOrMany<Method>>,
    /// Prototypes per class, up to 200.
    pub k: Counts,
    /// `participants` tests on writers never seen, and `random` on other gestures of the same writers. One writer
    /// gets a random split.
    pub split: Split,
    /// By default 5, or the number of writers if that is less.
    #[schema(minimum = 2, maximum = 200)]
    pub folds: Option<usize>,
    /// How many times the folds are dealt afresh.
    #[schema(minimum = 1, maximum = 1000)]
    pub repeats: usize,
    /// The budget of `rmhc` and `ga`: how many sets of prototypes each may score.
    #[schema(minimum = 1, maximum = 10_000_000)]
    pub evaluations: usize,
    /// How many degrees a gesture may be turned to fit a template, from 0 to 180, or one of the published modes,
    /// `invariant` and `sensitive`. By default chosen on the training writers.
    pub max_rotation: Option<Rotation>,
    /// Cuts each training set to this many gestures, for a quick look with a slow recognizer. By default no cut.
    pub max_train: Option<usize>,
    /// Picks rows, as in `{"participant": {"not": ["s01"]}}`.
    #[serde(rename = "where")]
    pub filter: Filter,
    /// Decides the folds and every random choice.
    pub seed: u64,
}

impl Default for Prototypes {
    fn default() -> Self {
        Self {
            recognizers: OneOrMany::Many(vec![Kind::Protractor, Kind::PennyPincher]),
            methods: None,
            k: Counts::List(vec![1, 2, 3, 4, 5]),
            split: Split::Participants,
            folds: None,
            repeats: 1,
            evaluations: 2000,
            max_rotation: None,
            max_train: None,
            filter: Filter::default(),
            seed: 0,
        }
    }
}

impl Analysis for Prototypes {
    const NAME: &'static str = "prototypes";
    const SUMMARY: &'static str = "Which few templates recognise these gestures best?";
    const KINDS: &'static [DatasetKind] = &[DatasetKind::Gestures];
    const MAIN: &'static [&'static str] = &["recognizers", "methods", "k", "split"];

    type Outcome = Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        let material = Material::new(gestures(dataset)?, &self.filter, self.split)?;
        let (kinds, study) = self.study(&material)?;
        let cost = cost::estimate(&material, &kinds, &study);
        (self.recognizers, self.methods) = (OneOrMany::Many(kinds), Some(OneOrMany::Many(study.methods)));
        (self.k, self.split, self.folds) = (Counts::List(study.ks), study.split, Some(study.folds));
        Ok(cost)
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Outcome>> {
        let material = Material::new(gestures(dataset)?, &self.filter, self.split)?;
        let (kinds, study) = self.study(&material)?;
        let corpus = material.corpus();
        let reached = |done: usize| (1.0 - LAST_STAGES) * done as f64 / kinds.len() as f64;
        let evaluate = |(nth, &kind)| study.evaluate(&corpus, kind, reached(nth)..reached(nth + 1), progress);
        let tested: Vec<_> = kinds.iter().enumerate().map(evaluate).try_collect()?;
        let (outcome, wrong) = Outcome::new(&material, &study, &tested);

        progress.stage("choosing from everyone's gestures", 1.0 - LAST_STAGES..1.0, corpus.inks.len());
        let chosen = &outcome.recommended;
        let winner = tested.iter().find(|tested| tested.recognizer.kind == chosen.recognizer);
        let winner = winner.ok_or_else(|| Error::internal("the recommended recognizer was not tested"))?;
        let selection = study.refit(&corpus, winner, chosen.method, chosen.k, progress)?;
        let set = export(&material, &corpus, winner.recognizer, selection);
        let model = serde_json::to_vec(&set)?;

        let timings = timings(&corpus, &set, progress)?;
        let artifacts = artifacts::all(&material, &outcome, wrong, &set, model.clone());
        let (finding, methods) = (wording::finding(&outcome), wording::methods(&outcome, &kinds, &study));
        Ok(Output { result: outcome, finding, methods, artifacts, model: Some(model), timings })
    }

    fn predict(&self, _trained_on: &Dataset, model: &[u8], new: &Dataset, progress: &Progress) -> Result<Object> {
        let (set, new): (PrototypeSet, _) = (serde_json::from_slice(model)?, gestures(new)?);
        let mut matches = set.recognise(&new.usable().map(|(_, ink)| ink).collect_vec(), progress)?.into_iter();
        let predictions = new.all.iter().map(|gesture| {
            let found = gesture.ink.as_ref().map_err(|&flaw| Flaw::reason(flaw)).and_then(|_| {
                matches.next().flatten().ok_or("No prototype starts within 30° of this gesture's direction.")
            });
            match found {
                Ok(found) => {
                    let label = &set.prototypes[found.prototype].label;
                    json!({"id": gesture.id, "label": label, "score": found.score, "prototype": found.prototype})
                }
                Err(reason) => json!({"id": gesture.id, "label": null, "reason": reason}),
            }
        });
        Ok(json::Object::from_iter([("predictions".into(), predictions.collect())]))
    }

    fn example() -> Example {
        Example {
            name: "Simulated gestures",
            files: vec![File::new("simulated_gestures.csv", simulate::table(10, 6, 0).into_bytes())],
            options: json!({}),
            params: json!({}),
        }
    }
}

impl Prototypes {
    /// Checks every parameter, and fills in those that depend on the data.
    fn study(&self, material: &Material) -> Result<(Vec<Kind>, Study)> {
        let kinds = self.recognizers.as_slice().iter().copied().unique().collect_vec();
        if kinds.is_empty() {
            return Err(Error::parameter("recognizers", "name at least one, or leave the parameter out."));
        }
        if matches!(self.max_rotation, Some(Rotation::Within(degrees)) if !(0.0..=180.0).contains(&degrees)) {
            return Err(Error::parameter("max_rotation", "give degrees from 0 to 180."));
        }
        let (units, noun) = match material.split {
            Split::Participants => (material.writers.levels, "writers"),
            Split::Random => (material.gestures.len(), "gestures"),
        };
        let folds = within("folds", self.folds.unwrap_or(USUAL_FOLDS.min(units)), 2, 200)?;
        if folds > units {
            return Err(Error::parameter("folds", format!("there are only {units} {noun}. Give {units} or fewer.")));
        }
        if self.max_train.is_some_and(|most| most < material.classes.levels) {
            let detail = format!("give at least {}, which is one gesture for each class.", material.classes.levels);
            return Err(Error::parameter("max_train", detail));
        }
        let study = Study {
            methods: self.methods(&kinds, material)?,
            ks: self.k.within("k", 1..=200)?,
            split: material.split,
            folds,
            repeats: within("repeats", self.repeats, 1, 1000)?,
            evaluations: within("evaluations", self.evaluations, 1, 10_000_000)?,
            rotation: self.max_rotation,
            max_train: self.max_train,
            seed: self.seed,
        };
        Ok((kinds, study))
    }

    fn methods(&self, kinds: &[Kind], material: &Material) -> Result<Vec<Method>> {
        let unable = kinds.iter().find(|kind| !kind.can_synthesise());
        let Some(methods) = self.methods.as_ref().map(OneOrMany::as_slice) else {
            let synthesis = unable.is_none().then_some(Method::Synthesis);
            return Ok([Method::Random, Method::Rmhc, Method::Swap].into_iter().chain(synthesis).collect());
        };
        let refusal = |detail: String| Err(Error::parameter("methods", detail));
        if methods.is_empty() {
            return refusal("name at least one, or leave the parameter out.".into());
        }
        if let Some(kind) = unable.filter(|_| methods.contains(&Method::Synthesis)) {
            return refusal(format!(
                "\"synthesis\" cannot be used with \"{kind}\": it needs \"protractor\" or \"penny_pincher\". \
                 Use \"swap\", or run a job for each recognizer."
            ));
        }
        let sizes = material.class_sizes().into_iter().map(|size| size.min(self.max_train.unwrap_or(size)));
        let too_large = sizes.zip(&material.class_names).find(|(size, _)| *size > LARGEST_AGGLOMERATIVE_CLASS);
        if let Some((size, class)) = too_large.filter(|_| methods.contains(&Method::Agglomerative)) {
            return refusal(format!(
                "\"agglomerative\" takes at most {LARGEST_AGGLOMERATIVE_CLASS} gestures of a class, and {} has \
                 {size}. Use \"k_medoids\", or set `max_train`.",
                quoted(class)
            ));
        }
        Ok(methods.iter().copied().unique().collect())
    }
}

fn within(name: &str, value: usize, least: usize, most: usize) -> Result<usize> {
    if (least..=most).contains(&value) {
        return Ok(value);
    }
    Err(Error::parameter(name, format!("give a whole number from {least} to {most}.")))
}

fn gestures(dataset: &Dataset) -> Result<&Gestures> {
    match dataset {
        Dataset::Gestures(gestures) => Ok(gestures),
        other => Err(Error::unsuitable(format!("A dataset of kind {} holds no gestures.", other.kind()))),
    }
}

fn export(material: &Material, corpus: &Corpus, recognizer: Recognizer, selection: Selection) -> PrototypeSet {
    let recorded = |index: usize| {
        let gesture = material.gestures[index];
        Prototype::recorded(&recognizer, &gesture.label, &gesture.id, corpus.inks[index])
    };
    let synthesised =
        |(class, vector): (usize, _)| Prototype::synthesised(&recognizer, material.class_names[class], vector);
    let prototypes = match selection {
        Selection::Recorded(gestures) => gestures.into_iter().map(recorded).collect(),
        Selection::Synthesised(vectors) => vectors.into_iter().map(synthesised).collect(),
    };
    PrototypeSet::new(recognizer, prototypes)
}

fn timings(corpus: &Corpus, set: &PrototypeSet, progress: &Progress) -> Result<IndexMap<String, f64>> {
    let queries = stopwatch::sample(&corpus.inks);
    let everyone = corpus.inks.iter().map(|ink| set.recognizer.template(ink));
    let full = stopwatch::seconds_per_gesture(&set.recognizer, everyone, &queries, progress)?;
    let chosen = stopwatch::seconds_per_gesture(&set.recognizer, set.templates()?.into_iter(), &queries, progress)?;
    Ok(IndexMap::from([
        ("recognition_full_us".into(), full * 1e6),
        ("recognition_recommended_us".into(), chosen * 1e6),
        ("recognition_time_reduction".into(), 1.0 - chosen / full),
    ]))
}
