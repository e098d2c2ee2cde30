//! `roi`: where people looked, as regions, letters and measures.

mod example;
mod figures;
mod heatmap;
mod report;
mod scarf;
mod study;
mod tables;
mod view;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use self::report::RoiResult;
use self::study::Study;
use self::view::View;
use super::{Analysis, Artifact, Cost, Example, Focus, Output};
use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::figure::Figure;
use crate::gaze::areas::Stationary;
use crate::gaze::letters::{ALPHABETS, Encoding, Lettering};
use crate::gaze::viewing::{Selection, Viewing};
use crate::progress::Progress;

type Draw = fn(&View) -> Figure;

/// Each figure's name and caption.
const FIGURES: [(&str, &str, Draw); 4] = [
    ("scanpath", "Fixations in the order they were made, with the regions.", figures::scanpath),
    ("heatmap", "Where fixations gather.", heatmap::figure),
    ("transitions", "How gaze moves from one letter to the next.", figures::transitions),
    ("scarf", "Each scanpath's letters over time.", scarf::figure),
];

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Roi {
    /// What a letter stands for. By default `drawn` if there are regions, else `grid`.
    pub encoding: Option<Encoding>,
    /// How many letters. Drawn regions bring their own number.
    #[schema(minimum = 2, maximum = 26)]
    pub alphabet: usize,
    #[serde(flatten)]
    pub lettering: Lettering,
    /// The column that colours scanpaths and splits the heat map. By default `label`, if there is one.
    pub label: Option<String>,
    /// The stimulus that the figures show. By default the most viewed, preferring those with an image.
    #[serde(deserialize_with = "name")]
    pub stimulus: Option<String>,
    /// The one participant that the figures show. By default everyone.
    #[serde(deserialize_with = "name")]
    pub participant: Option<String>,
    /// When the stimulus appeared, from the trial's start. Times to first fixation count from it.
    pub stimulus_onset_ms: f64,
    /// What weighs regions in the entropies: their `shares` of fixations, or the Markov chain's `solved` distribution.
    pub stationary: Stationary,
    /// The standard deviation of the heat map's smoothing, as a share of the frame's longer side.
    #[schema(minimum = 0.005, maximum = 0.2)]
    pub heatmap_width: f64,
    #[serde(flatten)]
    pub selection: Selection,
}

/// People and pictures are often numbered, so a number will do for a name.
fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Option::deserialize(other).map_err(D::Error::custom),
    }
}

impl Default for Roi {
    fn default() -> Self {
        Self {
            encoding: None,
            alphabet: 6,
            lettering: Lettering::default(),
            label: None,
            stimulus: None,
            participant: None,
            stimulus_onset_ms: 0.0,
            stationary: Stationary::default(),
            heatmap_width: 0.02,
            selection: Selection::default(),
        }
    }
}

impl Roi {
    fn encoding(&self) -> Encoding {
        self.encoding.unwrap_or(Encoding::Grid)
    }

    /// The job's own choice for its figures, where `asked` makes none.
    fn focus(&self, asked: &Focus) -> Focus {
        Focus {
            stimulus: asked.stimulus.clone().or_else(|| self.stimulus.clone()),
            participant: asked.participant.clone().or_else(|| self.participant.clone()),
        }
    }
}

impl Analysis for Roi {
    const NAME: &'static str = "roi";
    const SUMMARY: &'static str = "Where did people look, for how long, and in what order?";
    const KINDS: &'static [Kind] = &[Kind::Fixations, Kind::Samples];
    const MAIN: &'static [&'static str] = &["encoding", "alphabet", "frame", "stimulus", "participant"];
    type Outcome = RoiResult;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        if !ALPHABETS.contains(&self.alphabet) {
            return Err(Error::parameter("alphabet", "give a whole number from 2 to 26."));
        }
        if !(0.005..=0.2).contains(&self.heatmap_width) {
            return Err(Error::parameter("heatmap_width", "give a share from 0.005 to 0.2."));
        }
        let viewing = Viewing::new(dataset, &self.selection)?;
        let drawn = self.lettering.regions_for(&viewing).len();
        let encoding = *self.encoding.get_or_insert(if drawn > 0 { Encoding::Drawn } else { Encoding::Grid });
        self.lettering.check("encoding", encoding, &viewing)?;
        match &self.label {
            Some(label) => drop(viewing.values("label", label)?),
            // A column that varies within scanpaths labels fixations, and is no reason to refuse.
            None => self.label = viewing.values("label", "label").ok().map(|_| "label".into()),
        }
        let shown = view::choose(&viewing, &self.focus(&Focus::default()))?;
        let picture = viewing.picture(&viewing.scanpaths[shown[0]].recording.stimulus)?;
        let pixels = picture.map_or(0.0, |(picture, _)| f64::from(picture.width) * f64::from(picture.height));

        let regions = if encoding == Encoding::Drawn { drawn.min(250) } else { self.alphabet };
        let (scanpaths, fixations) = (viewing.scanpaths.len(), viewing.fixations() as f64);
        let rows = (scanpaths * regions) as f64;
        let searched = if encoding == Encoding::Hotspot { study::stimuli(&viewing).len() } else { 0 };
        let search = (searched * self.lettering.hotspot_rounds) as f64 * 3e-8 / self.lettering.hotspot_width.powi(2);
        Ok(Cost {
            bytes: 400.0 * fixations + 700.0 * rows + 8.0 * pixels,
            seconds: 0.02 + fixations * (2e-6 + 1e-8 * regions as f64) + 2e-6 * rows + 2e-8 * pixels + search,
            size: format!("{scanpaths} scanpaths and {regions} regions"),
            advice: "Choose fewer scanpaths with `where`, or fewer regions.",
        })
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<RoiResult>> {
        progress.stage("finding regions", 0.0..0.3, 1);
        let study = Study::new(self, Viewing::new(dataset, &self.selection)?)?;
        progress.stage("measuring", 0.3..0.5, study.viewing.scanpaths.len());
        let measures = study.measure(progress)?;
        progress.stage("writing tables", 0.5..1.0, 1);
        let focus = self.focus(&Focus::default());
        let (view, tables) = rayon::join(|| View::new(&study, &focus), || tables::all(&study, &measures, progress));
        let view = view?;

        let figure = |(name, caption, draw): (&str, &str, Draw)| Artifact::figure(name, caption, draw(&view));
        let artifacts = FIGURES.map(figure).into_iter().chain(tables?).chain([heatmap::table(&view)]).collect();
        let result = RoiResult::new(&study, &measures, &view);
        let (finding, methods) = (result.finding(), report::methods(&study, &view));
        Ok(Output::new(result, finding, methods, artifacts))
    }

    fn redraw(&self, dataset: &Dataset, name: &str, focus: &Focus) -> Result<Figure> {
        let Some((.., draw)) = FIGURES.into_iter().find(|(own, ..)| *own == name) else {
            let advice = suggest(name, FIGURES.map(|(own, ..)| own));
            return Err(Error::new(Code::NotFound, format!("There is no figure {}. {advice}", quoted(name))));
        };
        let (mut viewing, focus) = (Viewing::new(dataset, &self.selection)?, self.focus(focus));
        let palette = study::palette(self, &viewing)?;
        if self.encoding() == Encoding::Hotspot {
            // Other stimuli's hotspots take long to find, and change nothing here.
            let shown = viewing.scanpaths[view::choose(&viewing, &focus)?[0]].recording.stimulus.clone();
            viewing.scanpaths.retain(|path| path.recording.stimulus == shown);
        }
        let study = Study { palette, ..Study::new(self, viewing)? };
        Ok(draw(&View::new(&study, &focus)?))
    }

    fn example() -> Example {
        example::simulated()
    }
}
