//! Draws a panel's layers.

use std::f64::consts::TAU;

use itertools::Itertools;

use super::canvas::{Canvas, Paint, Path, Point, between, is_finite};
use super::key::Shades;
use super::ruler::Ruler;
use crate::dataset::Rect;
use crate::figure::layer::{Mark, Style};
use crate::figure::numbers::Numbers;
use crate::figure::{Colour, Layer, Panel};

/// The share of a category's width that its bars fill.
const BARS_WIDTH: f64 = 0.78;
/// Room for the label at either end of an arrow.
const ARROW_CLEARANCE: f64 = 13.0;
/// Dots on one spot beyond this many would change nothing.
const DEEPEST_PILE: u8 = 4;

/// A plotting area on the page.
pub struct Frame<'a> {
    pub panel: &'a Panel,
    pub rulers: &'a [Ruler<'a>; 2],
    pub area: Rect,
    pub shades: &'a Shades,
}

/// The points that the axes must hold to show all of a layer.
pub fn reach(layer: &Layer, panel: &Panel) -> Vec<Point> {
    let ends = |&[at, low, high]: &[f64; 3]| [[at, low], [at, high]];
    match &layer.mark {
        Mark::Cells { .. } => Vec::new(),
        Mark::Density { area, .. } | Mark::Image { area, .. } => corners(area).to_vec(),
        Mark::Line(all) | Mark::Points(all) | Mark::Polygon(all) | Mark::Outline(all) => all.rows().to_vec(),
        Mark::Rectangles(all) | Mark::Text(all) => all.rows().to_vec(),
        Mark::Intervals(all) => all.rows().iter().flat_map(ends).map(|point| oriented(panel, point)).collect(),
        Mark::Bubbles(all) => all.rows().iter().map(|&[x, y, _]| [x, y]).collect(),
        Mark::Arrows(all) => all.rows().iter().flat_map(|&[x0, y0, x1, y1, _]| [[x0, y0], [x1, y1]]).collect(),
        Mark::Horizontal(all) => all.iter().map(|&y| [f64::NAN, y]).collect(),
        Mark::Vertical(all) => all.iter().map(|&x| [x, f64::NAN]).collect(),
        Mark::Bars(all) => {
            let headroom = if layer.style.labels.is_empty() { 1.0 } else { 1.1 };
            all.iter().chain(&[0.0]).map(|value| oriented(panel, [f64::NAN, value * headroom])).collect()
        }
    }
}

/// `[position, value]` as `[x, y]`.
pub fn oriented(panel: &Panel, [position, value]: Point) -> Point {
    if lies_down(panel) { [value, position] } else { [position, value] }
}

pub fn lies_down(panel: &Panel) -> bool {
    panel.y.count().is_some()
}

fn corners(area: &Numbers) -> [Point; 2] {
    let [left, top, width, height] = area.rows().first().copied().unwrap_or_default();
    [[left, top], [left + width, top + height]]
}

impl Frame<'_> {
    pub fn place(&self, [x, y]: Point) -> Point {
        [self.area.left + self.rulers[0].place(x), self.area.top + self.rulers[1].place(y)]
    }

    fn places(&self, points: &Numbers) -> impl Iterator<Item = Point> {
        points.rows().iter().map(|&point| self.place(point))
    }

    pub fn covered(&self, area: &Numbers) -> Rect {
        let [first, second] = corners(area).map(|corner| self.place(corner));
        between(first, second)
    }

    pub fn rectangle(&self, [x0, y0, x1, y1]: [f64; 4]) -> Rect {
        let or = |[x, y]: Point, edge: Point| {
            [if x.is_finite() { x } else { edge[0] }, if y.is_finite() { y } else { edge[1] }]
        };
        let Rect { left, top, .. } = self.area;
        let (right, bottom) = (self.area.right(), self.area.bottom());
        between(or(self.place([x0, y0]), [left, bottom]), or(self.place([x1, y1]), [right, top]))
    }

    /// The middle of a layer's bar in the first category, and its width.
    pub fn slot(&self, layer: &Layer) -> [f64; 2] {
        let bars = self.panel.layers.iter().filter(|other| matches!(other.mark, Mark::Bars(_))).collect_vec();
        let index = bars.iter().position(|other| std::ptr::eq(*other, layer)).unwrap_or(0);
        let width = BARS_WIDTH / bars.len() as f64;
        [(index as f64 + 0.5) * width - BARS_WIDTH / 2.0, width]
    }

    pub fn draw(&self, canvas: &mut Canvas, layers: &[Layer]) {
        layers.iter().for_each(|layer| self.layer(canvas, layer));
    }

    fn layer(&self, canvas: &mut Canvas, layer: &Layer) {
        let (style, area, mut path) = (&layer.style, self.area, Path::default());
        match &layer.mark {
            Mark::Cells { columns, values } => self.cells(canvas, *columns, values),
            Mark::Density { columns, values, area } => self.density(canvas, *columns, values, self.covered(area)),
            Mark::Image { image, area } => {
                canvas.image(image, self.covered(area), true);
                // A white veil is quicker to draw than a translucent picture.
                if let Some(opacity) = style.opacity {
                    canvas.draw(path.rect(self.covered(area)), Paint::fill(Colour::White.rgb(), 1.0 - opacity));
                }
            }
            Mark::Line(points) => canvas.draw(path.line(self.places(points)), style.line()),
            Mark::Points(points) => self.points(canvas, points, style),
            Mark::Bubbles(rows) => {
                let paint = style.fill(0.6).edged(Colour::White, 0.6);
                for &[x, y, radius] in rows.rows().iter().filter(|row| is_finite(*row) && row[2] > 0.0) {
                    canvas.draw(Path::default().circle(self.place([x, y]), radius), paint);
                }
            }
            Mark::Bars(rows) => self.bars(canvas, rows.rows(), layer),
            Mark::Intervals(rows) => self.intervals(canvas, rows.rows().iter().copied(), style.colour),
            Mark::Rectangles(rows) => {
                rows.rows().iter().for_each(|&sides| _ = path.rect(self.rectangle(sides)));
                canvas.draw(&path, style.fill(1.0));
            }
            Mark::Polygon(corners) => {
                canvas.draw(path.polygon(self.places(corners)), style.fill(0.18).edged(style.colour, 1.2));
            }
            Mark::Outline(corners) => outline(canvas, path.polygon(self.places(corners)), style),
            Mark::Arrows(rows) => {
                for &[x0, y0, x1, y1, width] in rows.rows().iter().filter(|row| is_finite(*row)) {
                    arrow(canvas, self.place([x0, y0]), self.place([x1, y1]), width, style);
                }
            }
            Mark::Horizontal(all) => {
                let levels = all.iter().map(|&y| self.place([0.0, y])[1]);
                levels.for_each(|y| canvas.line([area.left, y], [area.right(), y], style.rule()));
            }
            Mark::Vertical(all) => {
                let levels = all.iter().map(|&x| self.place([x, 0.0])[0]);
                levels.for_each(|x| canvas.line([x, area.top], [x, area.bottom()], style.rule()));
            }
            Mark::Text(_) => {}
        }
    }

    fn points(&self, canvas: &mut Canvas, points: &Numbers, style: &Style) {
        let count = |layer: &Layer| if let Mark::Points(all) = &layer.mark { all.len() / 2 } else { 0 };
        let (radius, opacity) = match self.panel.layers.iter().map(count).sum() {
            0..=100 => (3.0, 1.0),
            101..=1500 => (2.3, 0.7),
            _ => (1.5, 0.5),
        };
        // A layer with a size of its own, such as the centres of clusters, is meant to stand out.
        let paint = match style.size {
            Some(size) if size > 3.0 => style.fill(1.0).edged(Colour::White, 1.0),
            Some(_) => style.fill(1.0),
            None => style.fill(opacity),
        };
        let mut piles = foldhash::HashMap::<[i32; 2], u8>::default();
        for point in self.places(points).filter(|point| is_finite(point)) {
            let pile = piles.entry(point.map(|at| at as i32)).or_default();
            if *pile < DEEPEST_PILE {
                *pile += 1;
                canvas.draw(&marker(point, style.size.unwrap_or(radius), style.colour), paint);
            }
        }
    }

    fn bars(&self, canvas: &mut Canvas, rows: &[[f64; 3]], layer: &Layer) {
        let ([middle, width], mut path) = (self.slot(layer), Path::default());
        let at = |index: usize| index as f64 + middle;
        for (index, &[value, ..]) in rows.iter().enumerate().filter(|(_, row)| row[0].is_finite()) {
            let [x0, y0] = oriented(self.panel, [at(index) - width * 0.47, 0.0]);
            let [x1, y1] = oriented(self.panel, [at(index) + width * 0.47, value]);
            path.rect(self.rectangle([x0, y0, x1, y1]));
        }
        canvas.draw(&path, layer.style.fill(1.0));
        let intervals = rows.iter().enumerate().map(|(index, &[_, low, high])| [at(index), low, high]);
        self.intervals(canvas, intervals, Colour::Ink);
    }

    fn intervals(&self, canvas: &mut Canvas, rows: impl Iterator<Item = [f64; 3]>, colour: Colour) {
        let ([dx, dy], mut path) = (oriented(self.panel, [3.0, 0.0]), Path::default());
        for [at, low, high] in rows.filter(|row| is_finite(row)) {
            let ends = [low, high].map(|end| self.place(oriented(self.panel, [at, end])));
            path.line(ends);
            ends.into_iter().for_each(|[x, y]| _ = path.line([[x - dx, y - dy], [x + dx, y + dy]]));
        }
        canvas.draw(&path, Paint::stroke(colour, 1.1));
    }
}

impl Style {
    pub(super) fn fill(&self, usual_opacity: f64) -> Paint {
        Paint::fill(self.colour.rgb(), self.opacity.unwrap_or(usual_opacity))
    }

    fn stroke(&self, usual_width: f64) -> Paint {
        let solid = Paint::stroke(self.colour, self.size.unwrap_or(usual_width));
        Paint { stroke_opacity: self.opacity.unwrap_or(1.0), dashed: self.dashed, ..solid }
    }

    pub(super) fn line(&self) -> Paint {
        self.stroke(1.8)
    }

    pub(super) fn rule(&self) -> Paint {
        self.stroke(1.2)
    }
}

/// Shapes tell series apart where colour does not.
pub fn marker([x, y]: Point, radius: f64, colour: Colour) -> Path {
    let mut path = Path::default();
    let (corners, start, stretch) = match colour {
        Colour::Series(index) if index % 5 > 0 => {
            [(4, 0.125, 1.25), (3, 0.75, 1.4), (4, 0.0, 1.3), (3, 0.25, 1.4)][index % 5 - 1]
        }
        _ => {
            path.circle([x, y], radius);
            return path;
        }
    };
    let directions = (0..corners).map(|corner| ((start + f64::from(corner) / f64::from(corners)) * TAU).sin_cos());
    path.polygon(directions.map(|(sin, cos)| [x + radius * stretch * cos, y + radius * stretch * sin]));
    path
}

pub fn outline(canvas: &mut Canvas, path: &Path, style: &Style) {
    let width = style.size.unwrap_or(1.4);
    canvas.draw(path, Paint { stroke_opacity: 0.85, ..Paint::stroke(Colour::White, width + 1.6) });
    canvas.draw(path, style.stroke(width));
}

fn arrow(canvas: &mut Canvas, from: Point, to: Point, width: f64, style: &Style) {
    let distance = |a: Point, b: Point| (b[0] - a[0]).hypot(b[1] - a[1]);
    let towards = |a: Point, b: Point, by: f64| [0, 1].map(|side| a[side] + (b[side] - a[side]) * by / distance(a, b));
    let length = distance(from, to);
    if length < 1.0 {
        return;
    }
    let bend = [(from[0] + to[0]) / 2.0 + (to[1] - from[1]) * 0.16, (from[1] + to[1]) / 2.0 - (to[0] - from[0]) * 0.16];
    let (clearance, head) = (ARROW_CLEARANCE.min(length / 5.0), (5.0 + 1.5 * width).min(length / 4.0));
    let [tip, neck] = [clearance, clearance + head].map(|by| towards(to, bend, by));
    let spread = (2.5 + width) / head;
    let [dx, dy] = [(tip[1] - neck[1]) * spread, (neck[0] - tip[0]) * spread];
    let (mut shaft, mut point) = (Path::default(), Path::default());
    shaft.curve(towards(from, bend, clearance), bend, neck);
    point.polygon([tip, [neck[0] + dx, neck[1] + dy], [neck[0] - dx, neck[1] - dy]]);
    canvas.draw(&shaft, Paint { stroke_opacity: 0.7, ..Paint::stroke(Colour::White, width + 1.4) });
    canvas.draw(&point, style.fill(1.0).edged(Colour::White, 0.6));
    canvas.draw(&shaft, style.stroke(width));
}
