//! Labelled photographs, in grey and at a size that suits analysis.

use image::GrayImage;
use itertools::Itertools;
use serde_json::Value;

use super::Table;

#[derive(Debug)]
pub struct Images {
    /// `file`, `label` and the manifest's other columns, with a row for each photograph.
    pub table: Table,
    pub photographs: Vec<Photograph>,
}

#[derive(Debug)]
pub struct Photograph {
    /// Upright, as its EXIF data says.
    pub whole: GrayImage,
    /// The face with its eyes at fixed places, if their positions are known.
    pub face: Option<GrayImage>,
}

impl Images {
    pub(super) fn counts(&self) -> Vec<(&'static str, Value)> {
        let labels = (0..self.table.rows()).map(|row| self.table.columns[1].text(row));
        vec![("classes", labels.filter(|label| !label.is_empty()).unique().count().into())]
    }

    pub(super) fn memory(&self) -> usize {
        let pictures = self.photographs.iter().flat_map(|photograph| photograph.face.iter().chain([&photograph.whole]));
        pictures.map(|picture| picture.len()).sum()
    }
}
