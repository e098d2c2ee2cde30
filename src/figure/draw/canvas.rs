//! The page: the one place that writes SVG. Lengths are CSS pixels, and y grows downwards.

use std::fmt::{Display, Write};

use quick_xml::escape::escape;

use super::text::{Font, one_line};
use crate::dataset::Rect;
use crate::figure::colour::Rgb;
use crate::figure::{Colour, Image};

pub type Point = [f64; 2];

/// Far off any page, yet near enough for the rasteriser's arithmetic.
const FARTHEST: f64 = 1e6;

#[derive(Default)]
pub struct Canvas {
    pub size: [f64; 2],
    pub title: String,
    pub body: String,
    /// The text once more, as it was given.
    pub words: String,
    clips: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Paint {
    pub fill: Option<(Rgb, f64)>,
    pub stroke: Option<(Rgb, f64)>,
    pub stroke_opacity: f64,
    pub dashed: bool,
    /// Edges snap to pixels, so that neighbours show no seam.
    pub crisp: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Pen {
    pub font: Font,
    pub colour: Colour,
    pub anchor: Anchor,
    /// Degrees anticlockwise.
    pub turn: f64,
}

#[derive(Debug, Default)]
pub struct Path(String);

impl Paint {
    const NONE: Self = Self { fill: None, stroke: None, stroke_opacity: 1.0, dashed: false, crisp: false };

    pub fn fill(colour: Rgb, opacity: f64) -> Self {
        Self { fill: Some((colour, opacity)), ..Self::NONE }
    }

    pub fn stroke(colour: Colour, width: f64) -> Self {
        Self::NONE.edged(colour, width)
    }

    pub fn edged(self, colour: Colour, width: f64) -> Self {
        Self { stroke: Some((colour.rgb(), width)), ..self }
    }
}

impl Display for Paint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.fill {
            Some((colour, opacity)) => write!(out, r#"fill="{colour}" fill-opacity="{}""#, Length(opacity))?,
            None => out.write_str(r#"fill="none""#)?,
        }
        if let Some((colour, width)) = self.stroke {
            let (width, opacity) = (Length(width), Length(self.stroke_opacity));
            write!(out, r#" stroke="{colour}" stroke-width="{width}" stroke-opacity="{opacity}""#)?;
        }
        out.write_str(if self.dashed { r#" stroke-dasharray="5 3""# } else { "" })?;
        out.write_str(if self.crisp { r#" shape-rendering="crispEdges""# } else { "" })
    }
}

impl Pen {
    pub fn new(font: Font, anchor: Anchor) -> Self {
        Self { font, colour: Colour::Ink, anchor, turn: 0.0 }
    }
}

impl Path {
    fn step(&mut self, command: char, points: &[Point]) -> &mut Self {
        self.0.push(command);
        points.iter().for_each(|&[x, y]| append(&mut self.0, format_args!("{} {} ", Length(x), Length(y))));
        self
    }

    /// A point that is not finite lifts the pen. Steps too small to see are skipped.
    pub fn line(&mut self, points: impl IntoIterator<Item = Point>) -> &mut Self {
        let mut last: Option<Point> = None;
        for point in points {
            match last {
                _ if !is_finite(&point) => last = None,
                Some([x, y]) if (point[0] - x).abs() + (point[1] - y).abs() < 0.25 => {}
                _ => {
                    self.step(if last.is_some() { 'L' } else { 'M' }, &[point]);
                    last = Some(point);
                }
            }
        }
        self
    }

    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Point>) -> &mut Self {
        let start = self.0.len();
        for corner in corners.into_iter().filter(|corner| is_finite(corner)) {
            self.step(if self.0.len() > start { 'L' } else { 'M' }, &[corner]);
        }
        if self.0.len() > start { self.step('Z', &[]) } else { self }
    }

    pub fn rect(&mut self, r: Rect) -> &mut Self {
        self.polygon([[r.left, r.top], [r.right(), r.top], [r.right(), r.bottom()], [r.left, r.bottom()]])
    }

    pub fn curve(&mut self, from: Point, control: Point, to: Point) -> &mut Self {
        self.step('M', &[from]).step('Q', &[control, to])
    }

    pub fn circle(&mut self, [x, y]: Point, radius: f64) -> &mut Self {
        let (r, across) = (Length(radius), Length(2.0 * radius));
        self.step('M', &[[x - radius, y]]);
        append(&mut self.0, format_args!("a{r} {r} 0 0 1 {across} 0a{r} {r} 0 0 1 -{across} 0Z"));
        self
    }
}

impl Canvas {
    pub fn new(size: [f64; 2], title: &str) -> Self {
        let mut canvas = Self { size: size.map(f64::ceil), title: escape(one_line(title)).into(), ..Self::default() };
        let page = Rect::sized(canvas.size[0], canvas.size[1]);
        canvas.draw(Path::default().rect(page), Paint { crisp: true, ..Paint::fill(Colour::White.rgb(), 1.0) });
        canvas
    }

    pub fn draw(&mut self, path: &Path, paint: Paint) {
        if !path.0.is_empty() {
            append(&mut self.body, format_args!(r#"<path d="{}" {paint}/>"#, path.0));
        }
    }

    pub fn line(&mut self, from: Point, to: Point, paint: Paint) {
        self.draw(Path::default().line([from, to]), paint);
    }

    /// `at` is halfway up the digits.
    pub fn text(&mut self, text: &str, at: Point, pen: Pen) {
        let text = one_line(text);
        if text.is_empty() || !is_finite(&at) {
            return;
        }
        let anchor = match pen.anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let [x, y, turn, drop] = [at[0], at[1], -pen.turn, pen.font.size * 0.36].map(Length);
        let (size, weight) = (pen.font.size, if pen.font.bold { "bold" } else { "normal" });
        let place = format!(r#"transform="translate({x} {y}) rotate({turn})" y="{drop}" text-anchor="{anchor}""#);
        let tag = format!(r#"text {place} font-size="{size}" font-weight="{weight}""#);
        let printed = escape(pen.font.printable(&text));
        append(&mut self.body, format_args!(r#"<{tag} fill="{}">{printed}</text>"#, pen.colour.rgb()));
        append(&mut self.words, format_args!("<{tag}>{}</text>", escape(text)));
    }

    /// Lines under each other, the first with its top at `y`.
    pub fn paragraph(&mut self, lines: &[String], [x, y]: Point, pen: Pen) {
        for (index, line) in lines.iter().enumerate() {
            let (down, (sin, cos)) = ((index as f64 + 0.5) * pen.font.line_height(), pen.turn.to_radians().sin_cos());
            self.text(line, [x + down * sin, y + down * cos], pen);
        }
    }

    pub fn image(&mut self, image: &Image, area: Rect, smooth: bool) {
        let [x, y, width, height] = [area.left, area.top, area.width, area.height].map(Length);
        let place = format!(r#"x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none""#);
        let (rendering, uri) = (if smooth { "smooth" } else { "pixelated" }, escape(&image.data_uri));

        append(&mut self.body, format_args!(r#"<image {place} style="image-rendering:{rendering}" href="{uri}"/>"#));
    }

    pub fn clipped(&mut self, area: Rect, draw: impl FnOnce(&mut Self)) {
        self.clips += 1;
        let (id, mut edge) = (self.clips, Path::default());
        edge.rect(area);
        append(&mut self.body, format_args!(r#"<clipPath id="clip{id}"><path d="{}"/></clipPath>"#, edge.0));
        append(&mut self.body, format_args!(r#"<g clip-path="url(#clip{id})">"#));
        draw(self);
        self.body.push_str("</g>");
    }
}

pub fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// The rectangle with these opposite corners.
pub fn between([x0, y0]: Point, [x1, y1]: Point) -> Rect {
    Rect { left: x0.min(x1), top: y0.min(y1), width: (x1 - x0).abs(), height: (y1 - y0).abs() }
}

pub fn centre(area: Rect) -> Point {
    [area.left + area.width / 2.0, area.top + area.height / 2.0]
}

fn append(text: &mut String, more: std::fmt::Arguments) {
    text.write_fmt(more).expect("a string can be written to");
}

/// Written to a hundredth.
struct Length(f64);

impl Display for Length {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        ((self.0.clamp(-FARTHEST, FARTHEST) * 100.0).round() / 100.0).fmt(out)
    }
}
