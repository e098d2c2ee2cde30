//! Turns photographs into numbers, and later new photographs into the same numbers.

use image::GrayImage;
use itertools::Itertools;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::picture::fit_frame;
use super::recipe::{Feature, Features};
use super::{hog, lbp};
use crate::dataset::{Images, Photograph};
use crate::error::{Error, Result, suggest};
use crate::learn::design::Design;
use crate::progress::Progress;

pub const SIZES: std::ops::RangeInclusive<usize> = hog::MIN_SIDE..=256;
/// The border baseline sees a frame of this many pixels a side, less all but its outer `BORDER`.
const BORDER_FRAME: usize = 32;
const BORDER: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Descriptor {
    Pixels,
    Hog,
    Lbp,
}

const DESCRIPTORS: [(&str, Descriptor); 3] =
    [("pixels", Descriptor::Pixels), ("hog", Descriptor::Hog), ("lbp", Descriptor::Lbp)];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PhotographEncoder {
    descriptors: Vec<Descriptor>,
    /// The width and height to which every picture is brought.
    pub frame: [usize; 2],
    /// Whether the pictures are the faces cut out around their eyes.
    pub aligned: bool,
}

impl PhotographEncoder {
    /// Edges and texture together, which suit both expressions and poses.
    pub fn default_features() -> Features {
        Features(vec![Feature::Name("hog".into()), Feature::Name("lbp".into())])
    }

    /// The frame has the pictures' usual shape, and a longer side of `size` or, by default, no more than theirs.
    pub fn new(
        images: &Images,
        rows: &[usize],
        features: &Features,
        size: Option<usize>,
        aligned: bool,
    ) -> Result<Self> {
        let descriptor = |feature: &Feature| {
            let name = if let Feature::Name(name) = feature { name.as_str() } else { "" };
            let known = DESCRIPTORS.into_iter().find(|(known, _)| *known == name).map(|(_, descriptor)| descriptor);
            known.ok_or_else(|| {
                Error::parameter(
                    "features",
                    format!("images have their own features. {}", suggest(name, DESCRIPTORS.map(|known| known.0))),
                )
            })
        };
        let descriptors: Vec<Descriptor> = features.0.iter().map(descriptor).try_collect()?;
        let mut encoder = Self { descriptors: descriptors.into_iter().unique().collect(), frame: [0; 2], aligned };
        let pictures = rows.iter().filter_map(|&row| encoder.picture(&images.photographs[row])).collect_vec();
        let median = |side: fn(&GrayImage) -> u32| {
            pictures.iter().map(|picture| side(picture)).sorted().nth(pictures.len() / 2).unwrap_or(1) as usize
        };
        let sides = [median(GrayImage::width), median(GrayImage::height)];
        let longer = sides[0].max(sides[1]);
        let usual = if encoder.descriptors.contains(&Descriptor::Lbp) { 8 * lbp::CELL } else { 8 * hog::CELL };
        let size = size.unwrap_or(longer.clamp(2 * hog::MIN_SIDE, usual));
        encoder.frame = sides.map(|side| ((side * size + longer / 2) / longer).max(hog::MIN_SIDE));
        Ok(encoder)
    }

    /// The picture that the model sees, which is none if it needs eyes that are not given.
    pub fn picture<'a>(&self, photograph: &'a Photograph) -> Option<&'a GrayImage> {
        if self.aligned { photograph.face.as_ref() } else { Some(&photograph.whole) }
    }

    pub fn width(&self) -> usize {
        self.describe_frame(Array2::zeros((self.frame[1], self.frame[0])).view()).len()
    }

    pub fn encode(&self, pictures: &[&GrayImage], progress: &Progress) -> Result<Design> {
        design(pictures, self.width(), progress, |picture| self.describe_frame(fit_frame(picture, self.frame).view()))
    }

    /// The pixels along the pictures' edges, which show the background and where the head is, but no face.
    pub fn encode_borders(&self, pictures: &[&GrayImage], progress: &Progress) -> Result<Design> {
        let longer = self.frame[0].max(self.frame[1]);
        let [width, height] = self.frame.map(|side| (side * BORDER_FRAME / longer).max(4 * BORDER));
        let on_border = |y: usize, x: usize| y.min(x).min(height - 1 - y).min(width - 1 - x) < BORDER;
        design(pictures, width * height - (width - 2 * BORDER) * (height - 2 * BORDER), progress, |picture| {
            let framed = fit_frame(picture, [width, height]);
            framed.indexed_iter().filter(|((y, x), _)| on_border(*y, *x)).map(|(_, &grey)| grey).collect()
        })
    }

    fn describe_frame(&self, framed: ArrayView2<f32>) -> Vec<f32> {
        let describe = |descriptor: &Descriptor| match descriptor {
            Descriptor::Pixels => framed.iter().copied().collect(),
            Descriptor::Hog => hog::hog(framed),
            // Beside HOG, which has four blocks of unit length to each of its cells, this gives it an equal say.
            Descriptor::Lbp => lbp::lbp(framed).into_iter().map(|value| 2.0 * value).collect(),
        };
        self.descriptors.iter().map(describe).concat()
    }

    /// The features in words, for a methods paragraph.
    pub fn describe(&self) -> String {
        let mut descriptors = self.descriptors.iter().map(|descriptor| match descriptor {
            Descriptor::Pixels => "their grey values",
            Descriptor::Hog => "histograms of oriented gradients (9 orientations, cells of 8 pixels, blocks of 2 x 2 cells, L2-Hys; Dalal & Triggs, 2005)",
            Descriptor::Lbp => {
                "square-rooted histograms of uniform local binary patterns (8 neighbours, radius 2, cells of 16 pixels; Ojala, Pietikäinen & Mäenpää, 2002)"
            }
        });
        let aligned = if self.aligned { ", aligned on the eyes," } else { "" };
        format!(
            "Images were made grey{aligned} and scaled to {} x {} pixels, and described by {}",
            self.frame[0],
            self.frame[1],
            descriptors.join(" and ")
        )
    }
}

fn design(
    pictures: &[&GrayImage],
    width: usize,
    progress: &Progress,
    describe: impl Fn(&GrayImage) -> Vec<f32> + Sync,
) -> Result<Design> {
    let mut values = vec![0.0; pictures.len() * width];
    values.par_chunks_mut(width).zip(pictures).try_for_each(|(row, picture)| {
        row.iter_mut().zip(describe(picture)).for_each(|(out, value)| *out = value.into());
        progress.step()
    })?;
    let dense = Array2::from_shape_vec((pictures.len(), width), values).map_err(Error::internal)?;
    Ok(Design::dense(dense))
}
