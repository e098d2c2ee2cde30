//! `similarity`: how alike every two scanpaths are, and whether those with one label are more alike.

mod artifacts;
mod contrast;
mod labelling;
mod measures;
mod wording;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Analysis, Cost, Example, Output};
use crate::dataset::{Dataset, Kind, LeftOut};
use crate::error::{Code, Error, Result, quoted};
use crate::gaze::compare::Simplification;
use crate::gaze::letters::{ALPHABETS, Encoding, Lettering};
use crate::gaze::simulate::{SCREEN, Simulation};
use crate::gaze::viewing::{Frame, Selection, Viewing};
use crate::import::File;
use crate::json::OneOrMany;
use crate::learn::permutation::Design;
use crate::progress::Progress;
use contrast::Comparison;
use labelling::Labelling;
use measures::{MeasureName, ScanMatchSettings};

/// A comparison's time grows with the product of two lengths, and no real scanpath is this long.
const MOST_FIXATIONS: usize = 10_000;
const MOST_SCANPATHS: usize = 3000;
const MOST_PERMUTATIONS: usize = 9999;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = SimilarityParams)]
pub struct Similarity {
    /// By default all five.
    measures: OneOrMany<MeasureName>,
    /// The column whose classes are contrasted, or `none`. By default `label`, else `stimulus`, if it allows a contrast.
    label: Option<String>,
    /// The column that names people. Pairs from one person take no part in the contrast.
    group: String,
    /// How many times labels are shuffled for the p-value.
    #[schema(maximum = 9999)]
    permutations: usize,
    /// Decides the shuffles.
    seed: u64,
    /// How a scanpath becomes letters, for `levenshtein` and `subsmatch`.
    encoding: Encoding,
    /// The number of letters.
    #[schema(minimum = 2, maximum = 26)]
    alphabet: usize,
    /// `subsmatch`: the length of the patterns that are counted.
    #[schema(minimum = 1, maximum = 10)]
    ngram: usize,
    scanmatch: ScanMatchSettings,
    /// `multimatch`: limits under which saccades are joined first. By default none are.
    simplification: Option<Simplification>,
    /// Fixations at most this far apart recur. By default a twentieth of the frame's diagonal.
    recurrence_radius: Option<f64>,
    #[serde(flatten)]
    lettering: Lettering,
    #[serde(flatten)]
    selection: Selection,
}

impl Default for Similarity {
    fn default() -> Self {
        Self {
            measures: OneOrMany::Many(MeasureName::ALL.into()),
            label: None,
            group: "participant".into(),
            permutations: 999,
            seed: 0,
            encoding: Encoding::Grid,
            alphabet: 25,
            ngram: 2,
            scanmatch: ScanMatchSettings::default(),
            simplification: None,
            recurrence_radius: None,
            lettering: Lettering::default(),
            selection: Selection::default(),
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SimilarityResult)]
pub struct Outcome {
    scanpaths: usize,
    pairs: usize,
    /// Null if no label was contrasted.
    label: Option<String>,
    /// The least `adjusted_p_value` of the measures.
    p_value: Option<f64>,
    permutations: usize,
    /// How labels were shuffled.
    design: Option<Design>,
    /// One for each score; `multimatch` has five.
    measures: Vec<Comparison>,
    frame: Frame,
    left_out: LeftOut,
    notes: Vec<String>,
}

impl Analysis for Similarity {
    const NAME: &'static str = "similarity";
    const SUMMARY: &'static str = "How alike are two scanpaths, and are those with one label more alike?";
    const KINDS: &'static [Kind] = &[Kind::Fixations, Kind::Samples];
    const MAIN: &'static [&'static str] = &["measures", "label"];

    type Outcome = Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        self.check()?;
        let viewing = Viewing::new(dataset, &self.selection)?;
        check_size(&viewing)?;
        self.lettering.check("encoding", self.encoding, &viewing)?;
        self.scanmatch.check(&viewing)?;
        self.measures = OneOrMany::Many(self.measures.as_slice().iter().copied().unique().collect());
        self.recurrence_radius.get_or_insert(measures::diagonal(&viewing) / 20.0);
        let labelling = Labelling::new(&viewing, self.label.as_deref(), &self.group)?;
        self.label = Some(labelling.map_or(labelling::NONE.into(), |labelling| labelling.column));

        let (n, measures) = (viewing.scanpaths.len() as f64, self.measures.as_slice());
        let longest = viewing.scanpaths.iter().map(|path| path.fixations.len()).max().unwrap_or(0) as f64;
        let (pairs, cells) = (n * n / 2.0, (viewing.fixations() as f64).powi(2) / 2.0);
        let scores = measures.iter().map(|measure| measure.scores().len()).sum::<usize>() as f64;
        let route = if measures.contains(&MeasureName::Multimatch) { 8.0 * longest * longest } else { 0.0 };
        Ok(Cost {
            bytes: pairs * (100.0 + 40.0 * scores) + route * n.min(16.0) / 8.0 + 4.0 * n * self.permutations as f64,
            seconds: 1e-9 * cells * measures.len() as f64 + pairs * scores * (1e-7 + 1e-10 * self.permutations as f64),
            size: format!("{n} scanpaths of up to {longest} fixations"),
            advice: "Choose fewer scanpaths with `where`, or fewer `measures`.",
        })
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Outcome>> {
        let viewing = Viewing::new(dataset, &self.selection)?;
        let labelling = Labelling::new(&viewing, self.label.as_deref(), &self.group)?;
        let scores = self.scores(&viewing, progress)?;
        let test = labelling.as_ref().map(|labelling| labelling.permutation_test(self.permutations, self.seed));
        let measures = contrast::compare(&scores, labelling.as_ref().zip(test.as_ref()), progress)?;
        let mut left_out = viewing.left_out.clone();
        left_out.add(
            "scanpaths_without_label",
            labelling.as_ref().map_or(0, |own| viewing.scanpaths.len() - own.kept.len()),
        );
        let outcome = Outcome {
            scanpaths: viewing.scanpaths.len(),
            pairs: scores[0].values.len(),
            label: labelling.as_ref().map(|labelling| labelling.column.clone()),
            p_value: measures.iter().filter_map(|measure| measure.adjusted_p_value).min_by(f64::total_cmp),
            permutations: test.as_ref().map_or(0, |test| test.permutations()),
            design: test.as_ref().map(|test| test.design),
            notes: wording::notes(labelling.as_ref().zip(test.as_ref()), &measures),
            measures,
            frame: viewing.frame,
            left_out,
        };
        progress.stage("tables", 0.9..1.0, 1);
        let radius = self.recurrence_radius.unwrap_or_default();
        let artifacts = artifacts::all(&viewing, &scores, labelling.as_ref(), &outcome.measures, radius, progress)?;
        let (finding, methods) =
            (wording::finding(&outcome, test.as_ref()), wording::methods(self, &viewing, labelling.as_ref(), &outcome));
        Ok(Output::new(outcome, finding, methods, artifacts))
    }

    fn example() -> Example {
        Example {
            name: "Simulated viewing study",
            files: vec![File::new("simulated_fixations.csv", Simulation::default().csv())],
            options: json!({"screen": {"width_px": SCREEN[0], "height_px": SCREEN[1]}}),
            params: json!({"label": "stimulus"}),
        }
    }
}

impl Similarity {
    fn check(&self) -> Result<()> {
        let limits = self.simplification.map(|limits| [limits.direction_deg, limits.amplitude, limits.duration_ms]);
        let faults = [
            ("measures", self.measures.as_slice().is_empty(), "name at least one."),
            ("alphabet", !ALPHABETS.contains(&self.alphabet), "give a number from 2 to 26."),
            ("ngram", !(1..=10).contains(&self.ngram), "give a number from 1 to 10."),
            ("permutations", self.permutations > MOST_PERMUTATIONS, "the limit is 9999."),
            ("recurrence_radius", self.recurrence_radius.is_some_and(|radius| radius < 0.0), "it cannot be negative."),
            ("simplification", limits.iter().flatten().any(|limit| *limit < 0.0), "a limit cannot be negative."),
        ];
        faults.iter().find(|fault| fault.1).map_or(Ok(()), |(name, _, detail)| Err(Error::parameter(name, detail)))
    }
}

fn check_size(viewing: &Viewing) -> Result<()> {
    let count = viewing.scanpaths.len();
    let detail = match viewing.scanpaths.iter().find(|path| path.fixations.len() > MOST_FIXATIONS) {
        Some(path) => format!(
            "Scanpath {} has {} fixations, and the limit is {MOST_FIXATIONS}. Are the rows raw samples? If so, upload them \
             with `kind` set to \"samples\". If not, shorten the scanpaths with `where`.",
            quoted(&path.recording.id()),
            path.fixations.len()
        ),
        None if count > MOST_SCANPATHS => format!(
            "{count} scanpaths make {} pairs, and the limit is {MOST_SCANPATHS} scanpaths. Choose fewer with `where`.",
            count * (count - 1) / 2
        ),
        None if count < 2 => {
            return Err(Error::unsuitable(
                "There is only one scanpath. Upload two or more, told apart by `participant` or `trial`.",
            ));
        }
        None => return Ok(()),
    };
    Err(Error::new(Code::JobTooLarge, detail))
}
