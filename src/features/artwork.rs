//! The `artwork` preset: a work's shape, and the portrait and landscape words in its title.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dimensions::height_and_width;
use super::encoder::{Kind, Step};
use super::measure::{Measure, Source, numbers};
use super::recipe::holds_numbers;
use super::words::map_texts;
use crate::dataset::{Column, Table, simplified};
use crate::error::{Error, Result, quoted};
use crate::words::whole;

/// No work is taken to be more than this many times as high as wide, or as wide as high.
pub const MAX_RATIO: f64 = 5.0;

pub const PORTRAIT_KEYWORDS: &str = "boy captain countess daughter dr duchess duke earl father gentleman girl head lady lord madame man miss \
    mother mr mrs portrait rev self sir son wife woman";
pub const LANDSCAPE_KEYWORDS: &str = "bay bridge castle cliffs coast distance distant field forest from hill hills lake landscape loch looking \
    mountain mountains near park river rocks trees valley view views wood";

/// Where a table keeps its works' sizes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shape {
    /// The column of catalogue text, which wins wherever it gives a size.
    text: Option<String>,
    /// The columns of the vertical and the horizontal side, each with its millimetres per unit.
    sides: Option<[(String, f64); 2]>,
}

/// The preset's three features, in the order ratio, portrait keywords, landscape keywords, and notes on the sizes.
pub fn steps(table: &Table, portrait: &[String], landscape: &[String]) -> Result<(Vec<Step>, Vec<String>)> {
    let lacks = |what: &str, name: &str| {
        let cure = format!(
            "Name it in the dataset's options, as in {{\"columns\": {{\"{name}\": \"ITS NAME\"}}}}, or give `features` instead."
        );
        Error::parameter("preset", format!("the table has no column for {what}. {cure}"))
    };
    let title = named(table, "title").chain(table.find("name")).next().ok_or_else(|| lacks("the title", "title"))?;
    let mut texts = ["dimension", "measurement", "size"].into_iter().flat_map(|word| named(table, word));
    let text = texts.find(|column| !holds_numbers(column)).map(|column| column.name.clone());
    let mut shape = Shape { text, sides: side_columns(table) };
    if shape.text.is_none() && shape.sides.is_none() {
        return Err(lacks("the height and width, or the dimensions as text", "dimensions"));
    }
    let notes = shape.reconcile(table)?;
    let keywords = |name: &str, keywords: &[String]| Step {
        name: name.into(),
        kind: Kind::Measure(Source::Keywords { column: title.name.clone(), keywords: keywords.to_vec() }.into()),
    };
    let ratio = Measure { source: Source::Shape(shape), min: Some(1.0 / MAX_RATIO), max: Some(MAX_RATIO), log: false };
    let ratio = Step { name: "ratio".into(), kind: Kind::Measure(ratio) };
    Ok((vec![ratio, keywords("portrait_keywords", portrait), keywords("landscape_keywords", landscape)], notes))
}

/// Puts the preset's features on one scale from 0 to 1, where none swamps the others: the logarithm of the
/// ratio across its plausible range, and whether the title has a keyword at all.
pub fn balance(feature: usize, value: f64) -> f64 {
    if feature == 0 { 0.5 + value.log(MAX_RATIO) / 2.0 } else { value.min(1.0) }
}

/// The columns with `word` in their names, the plainest name first.
fn named<'a>(table: &'a Table, word: &str) -> impl Iterator<Item = &'a Column> + use<'a> {
    let matching = table.columns.iter().filter(|column| simplified(&column.name).contains(word));
    matching.sorted_by_key(|column| (simplified(&column.name).contains("frame"), column.name.len()))
}

fn side_columns(table: &Table) -> Option<[(String, f64); 2]> {
    let side = |word| named(table, word).find(|column| holds_numbers(column));
    let height = side("height")?;
    let width = table.find(&simplified(&height.name).replace("height", "width")).or_else(|| side("width"))?;
    let unit = |column: &Column| {
        let units = [("mm", 1.0), ("cm", 10.0), ("in", 25.4), ("inches", 25.4)];
        units.into_iter().find(|(unit, _)| simplified(&column.name).ends_with(unit)).map(|(_, millimetres)| millimetres)
    };
    let (per_height, per_width) = unit(height).zip(unit(width)).unwrap_or((1.0, 1.0));
    Some([(height.name.clone(), per_height), (width.name.clone(), per_width)])
}

impl Shape {
    /// Each work's height divided by its width, or NaN.
    pub fn ratios(&self, table: &Table) -> Result<Vec<f64>> {
        let either = |(text, columns): (f64, f64)| if text.is_nan() { columns } else { text };
        Ok(self.by_text(table)?.into_iter().zip(self.by_columns(table)?).map(either).collect())
    }

    fn by_text(&self, table: &Table) -> Result<Vec<f64>> {
        let Some(name) = &self.text else { return Ok(vec![f64::NAN; table.rows()]) };
        Ok(map_texts(table.column("features", name)?, |text| height_and_width(text).map_or(f64::NAN, ratio)))
    }

    fn by_columns(&self, table: &Table) -> Result<Vec<f64>> {
        let Some([(height, per_height), (width, per_width)]) = &self.sides else {
            return Ok(vec![f64::NAN; table.rows()]);
        };
        let (heights, widths) = (numbers(table, height)?, numbers(table, width)?);
        Ok(heights
            .iter()
            .zip(&*widths)
            .map(|(height, width)| ratio((height * per_height, width * per_width)))
            .collect())
    }

    /// Compares the columns with the text, and swaps them if the text shows that they are swapped.
    fn reconcile(&mut self, table: &Table) -> Result<Vec<String>> {
        let (by_text, by_columns) = (self.by_text(table)?, self.by_columns(table)?);
        let (Some(text), Some(sides)) = (&self.text, &mut self.sides) else { return Ok(Vec::new()) };
        let near = |a: f64, b: f64| (a / b - 1.0).abs() < 0.01;
        let both = by_text
            .into_iter()
            .zip(by_columns)
            .filter(|(text, columns)| text.is_finite() && columns.is_finite())
            .collect_vec();
        let differing = both.iter().filter(|&&(text, columns)| !near(text, columns)).collect_vec();
        if differing.is_empty() {
            return Ok(Vec::new());
        }
        let swapped = differing.iter().filter(|(text, columns)| near(*text, 1.0 / columns)).count();
        let mut note = format!(
            "The columns {} and {} disagree with the text in {} for {} of {} works, and in {} of them they are swapped. \
             The text, which gives the height first, was used.",
            quoted(&sides[0].0),
            quoted(&sides[1].0),
            quoted(text),
            whole(differing.len() as f64),
            whole(both.len() as f64),
            whole(swapped as f64)
        );
        if 2 * swapped > both.len() {
            sides.reverse();
            note += &format!(" Where it gives no size, {} was taken as the vertical side.", quoted(&sides[0].0));
        }
        Ok(vec![note])
    }
}

fn ratio((height, width): (f64, f64)) -> f64 {
    if height > 0.0 && width > 0.0 { height / width } else { f64::NAN }
}
