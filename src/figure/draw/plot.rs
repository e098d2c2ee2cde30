//! One panel laid out: its size, the room that its labels need, and its axes.

use itertools::Itertools;

use super::canvas::{Anchor, Canvas, Paint, Path, Pen, Point, centre};
use super::key::Shades;
use super::marks::{self, Frame};
use super::ruler::{Ruler, Ticks};
use super::text::{Font, LABEL, SMALL, TICK};
use crate::dataset::Rect;
use crate::figure::axis::Scale;
use crate::figure::layer::Mark;
use crate::figure::numbers::span;
use crate::figure::{Colour, Panel};

pub const TICK_LENGTH: f64 = 4.0;
/// From the axis to its tick labels.
pub const TICK_ROOM: f64 = 7.0;
const TITLE_GAP: f64 = 6.0;
const LONGEST_SIDE: f64 = 1500.0;
/// With more categories than can be named, a side is this long.
const CROWDED_SIDE: f64 = 560.0;

pub struct Plot<'a> {
    pub panel: &'a Panel,
    /// x, then y, as in every pair here.
    pub rulers: [Ruler<'a>; 2],
    ticks: [Ticks; 2],
    axis_labels: [Vec<String>; 2],
    title: Vec<String>,
    /// How many layers come before the first that leaves the plotting area. Clipping is slow, so they are spared it.
    contained: usize,
}

/// The room that labels take around the plotting area.
#[derive(Debug, Clone, Copy)]
pub struct Margins {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl<'a> Plot<'a> {
    /// `panels` is how many the figure has.
    pub fn new(panel: &'a Panel, panels: usize) -> Self {
        let reach = panel.layers.iter().map(|layer| marks::reach(layer, panel)).collect_vec();
        let has_bars = panel.layers.iter().any(|layer| matches!(layer.mark, Mark::Bars(_)));
        let mut rulers = [(0, &panel.x), (1, &panel.y)].map(|(side, axis)| {
            let values = reach
                .iter()
                .flatten()
                .map(|point| point[side])
                .filter(|value| axis.scale != Scale::Log || *value > 0.0);
            Ruler::new(axis, side == 1, span(values), has_bars)
        });
        for side in [0, 1] {
            rulers[side].length = panel.size[side].unwrap_or_else(|| natural_length(panel, side, panels)).max(8.0);
        }
        if panel.equal_aspect {
            equalise(&mut rulers);
        }
        let outside = |point: &Point| (0..2).any(|side| point[side].is_finite() && !rulers[side].shows(point[side]));
        let label = |ruler: &Ruler| LABEL.wrap(&ruler.axis.label, ruler.length.max(130.0), 3);
        Self {
            panel,
            ticks: rulers.each_ref().map(Ruler::ticks),
            axis_labels: rulers.each_ref().map(label),
            title: title_font(panel).wrap(&panel.title, rulers[0].length.max(title_room(panel)), 3),
            contained: reach.iter().take_while(|points| !points.iter().any(outside)).count(),
            rulers,
        }
    }

    /// Leaves out what the neighbour on the left already says.
    pub fn share_y(&mut self) {
        self.axis_labels[1].clear();
        if self.panel.y.count().is_some() {
            self.ticks[1].labels.clear();
        }
    }

    pub fn size(&self) -> [f64; 2] {
        self.rulers.each_ref().map(|ruler| ruler.length)
    }

    /// How far the tick labels reach from the axis.
    fn tick_depth(&self, side: usize) -> f64 {
        let Ticks { labels, turn } = &self.ticks[side];
        let widest = TICK.widest(labels.iter().map(|(_, label)| label));
        let (sin, cos) = turn.to_radians().sin_cos();
        match side {
            _ if labels.is_empty() => 0.0,
            0 => TICK_ROOM + widest * sin + TICK.line_height() * cos,
            _ => TICK_ROOM + widest,
        }
    }

    fn depth(&self, side: usize) -> f64 {
        self.tick_depth(side) + block_height(LABEL, &self.axis_labels[side])
    }

    pub fn margins(&self) -> Margins {
        let [width, height] = self.size();
        let (turn, half_line) = (self.ticks[0].turn, TICK.line_height() / 2.0);
        let ends = self.ticks[0].labels.iter().flat_map(|(at, label)| match TICK.width(label) {
            long if turn == 0.0 => [at - long / 2.0, at + long / 2.0],
            long => [at - long * turn.to_radians().cos() - half_line, at + half_line],
        });
        let [leftmost, rightmost] = span(ends).unwrap_or([0.0, 0.0]);
        let wide = LABEL.widest(&self.axis_labels[0]).max(title_font(self.panel).widest(&self.title));
        let beside = (wide - width) / 2.0;
        let above = ((LABEL.widest(&self.axis_labels[1]) - height) / 2.0).max(0.0);
        let above = if self.ticks[1].labels.is_empty() { above } else { above.max(half_line) };
        Margins {
            left: self.depth(1).max(-leftmost).max(beside),
            top: block_height(title_font(self.panel), &self.title).max(above),
            right: (rightmost - width).max(beside).max(0.0),
            bottom: self.depth(0).max(above),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, [left, top]: Point, shades: &Shades) {
        let [width, height] = self.size();
        let area = Rect { left, top, width, height };
        let frame = Frame { panel: self.panel, rulers: &self.rulers, area, shades };
        let filled = self.panel.layers.iter().any(|layer| matches!(layer.mark, Mark::Cells { .. }));
        let boxed = filled || self.panel.equal_aspect;
        if !boxed {
            self.grid_lines(canvas, area);
        }
        let (contained, rest) = self.panel.layers.split_at(self.contained);
        frame.draw(canvas, contained);
        if !rest.is_empty() {
            canvas.clipped(area, |canvas| frame.draw(canvas, rest));
        }
        self.axes(canvas, area, boxed);
        frame.write(canvas);
        self.write(canvas, area);
    }

    fn grid_lines(&self, canvas: &mut Canvas, area: Rect) {
        let mut lines = Path::default();
        if self.panel.y.count().is_some() && self.panel.x.count().is_none() {
            for (at, _) in &self.ticks[0].labels {
                lines.line([[area.left + at, area.top], [area.left + at, area.bottom()]]);
            }
        } else if self.panel.y.count().is_none() {
            for (at, _) in &self.ticks[1].labels {
                lines.line([[area.left, area.top + at], [area.right(), area.top + at]]);
            }
        }
        canvas.draw(&lines, Paint::stroke(Colour::Pale, 0.7));
    }

    fn axes(&self, canvas: &mut Canvas, area: Rect, boxed: bool) {
        let (mut lines, corner) = (Path::default(), [area.left, area.bottom()]);
        if is_bare(self.panel) {
            return;
        } else if boxed {
            lines.rect(area);
        } else {
            let ends = [(&self.panel.x, [area.right(), area.bottom()]), (&self.panel.y, [area.left, area.top])];
            for (_, end) in ends.into_iter().filter(|(axis, _)| !axis.hidden) {
                lines.line([corner, end]);
            }
        }
        for at in self.tick_marks(0) {
            lines.line([[area.left + at, area.bottom()], [area.left + at, area.bottom() + TICK_LENGTH]]);
        }
        for at in self.tick_marks(1) {
            lines.line([[area.left - TICK_LENGTH, area.top + at], [area.left, area.top + at]]);
        }
        canvas.draw(&lines, Paint::stroke(Colour::Grey, 0.8));
    }

    /// At the labels, or between groups.
    fn tick_marks(&self, side: usize) -> Vec<f64> {
        let (ruler, labels) = (&self.rulers[side], &self.ticks[side].labels);
        match &ruler.axis.scale {
            Scale::Groups(groups) if groups.len() == labels.len() => {
                let edges = groups.iter().scan(-0.5, |edge, (_, count)| {
                    *edge += *count as f64;
                    Some(*edge)
                });
                edges.chain([-0.5]).map(|edge| ruler.place(edge)).collect()
            }
            _ => labels.iter().map(|(at, _)| *at).collect(),
        }
    }

    fn write(&self, canvas: &mut Canvas, area: Rect) {
        let turn = self.ticks[0].turn;
        let anchor = if turn == 0.0 { Anchor::Middle } else { Anchor::End };
        let below = area.bottom() + TICK_ROOM + TICK.size / 2.0 * turn.to_radians().cos();
        for (at, label) in &self.ticks[0].labels {
            canvas.text(label, [area.left + at, below], Pen { turn, ..Pen::new(TICK, anchor) });
        }
        for (at, label) in &self.ticks[1].labels {
            canvas.text(label, [area.left - TICK_ROOM, area.top + at], Pen::new(TICK, Anchor::End));
        }
        let ([x, y], pen, font) = (centre(area), Pen::new(LABEL, Anchor::Middle), title_font(self.panel));
        canvas.paragraph(&self.axis_labels[0], [x, area.bottom() + self.tick_depth(0) + TITLE_GAP], pen);
        canvas.paragraph(&self.axis_labels[1], [area.left - self.depth(1), y], Pen { turn: 90.0, ..pen });
        canvas.paragraph(&self.title, [x, area.top - block_height(font, &self.title)], Pen { font, ..pen });
    }
}

/// With the gap that sets it off.
pub fn block_height(font: Font, lines: &[String]) -> f64 {
    if lines.is_empty() { 0.0 } else { lines.len() as f64 * font.line_height() + TITLE_GAP }
}

/// As in a gallery.
pub fn is_bare(panel: &Panel) -> bool {
    panel.x.hidden && panel.y.hidden
}

fn title_font(panel: &Panel) -> Font {
    if is_bare(panel) { SMALL } else { LABEL }
}

fn title_room(panel: &Panel) -> f64 {
    panel.size[0].filter(|_| is_bare(panel)).unwrap_or(150.0)
}

fn natural_length(panel: &Panel, side: usize, panels: usize) -> f64 {
    let usual = match (panels, panel.equal_aspect) {
        (1, true) => [640.0, 520.0],
        (1, false) => [480.0, 300.0],
        (2..=4, true) => [380.0, 320.0],
        (2..=4, false) => [320.0, 220.0],
        _ => [240.0, 170.0],
    };
    let Some(count) = [&panel.x, &panel.y][side].count() else { return usual[side] };
    let count = count.max(1) as f64;
    let bars = panel.layers.iter().filter(|layer| matches!(layer.mark, Mark::Bars(_))).count() as f64;
    let cells = panel.layers.iter().find(|layer| matches!(layer.mark, Mark::Cells { .. }));
    let pitch = match cells {
        Some(cells) => {
            let longest = panel.x.count().max(panel.y.count()).unwrap_or(1).max(1) as f64;
            let least = match &cells.style.labels[..] {
                [] if side == 1 && panel.x.count() != panel.y.count() => TICK.line_height(),
                labels => (SMALL.widest(labels.iter().unique()) + 6.0).max(17.0),
            };
            (usual[1] * 1.1 / longest).min(if panels == 1 { 90.0 } else { 64.0 }).max(least).round()
        }
        None if side == 0 => (usual[0] / count).min(70.0 + 30.0 * bars).max(8.0 + 10.0 * bars.max(1.0)),
        None => (usual[1] / count).min(18.0 + 14.0 * bars.max(1.0)).max(6.0 + 10.0 * bars.max(1.0)),
    };
    match pitch * count {
        length if length <= LONGEST_SIDE => length,
        _ if TICK.line_height() * count <= LONGEST_SIDE => TICK.line_height() * count,
        _ => CROWDED_SIDE,
    }
}

/// Shortens a side whose range is fixed, and widens a range that is not.
fn equalise(rulers: &mut [Ruler; 2]) {
    let per_pixel = rulers.iter().map(|ruler| ruler.span() / ruler.length).fold(0.0, f64::max);
    for ruler in rulers {
        if ruler.axis.range.iter().all(Option::is_some) || ruler.axis.count().is_some() {
            ruler.length = (ruler.span() / per_pixel).max(24.0);
        }
        let spare = (per_pixel * ruler.length - ruler.span()) / 2.0;
        ruler.range = [ruler.range[0] - spare, ruler.range[1] + spare];
    }
}
