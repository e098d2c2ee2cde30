//! What the colours mean: the colour bar and the legend.

use indexmap::IndexMap;
use itertools::Itertools;

use super::canvas::{Anchor, Canvas, Paint, Path, Pen, Point};
use super::marks::{marker, outline};
use super::plot::{TICK_LENGTH, TICK_ROOM, block_height};
use super::ruler::{NAME_WIDTH, Ruler, distinct_within};
use super::text::{LABEL, TICK};
use crate::dataset::Rect;
use crate::figure::colour::Rgb;
use crate::figure::layer::{Mark, Style};
use crate::figure::numbers::span;
use crate::figure::{Axis, Colour, Figure, Layer};

const SHADES: usize = 256;
const BAR_WIDTH: f64 = 12.0;
const SWATCH_WIDTH: f64 = 22.0;
const ROW_HEIGHT: f64 = 18.0;
const COLUMN_GAP: f64 = 18.0;
const MOST_ENTRIES: usize = 60;

/// The colours of values.
pub struct Shades {
    axis: Axis,
    range: [f64; 2],
    table: Vec<Rgb>,
    fades: bool,
}

impl Shades {
    pub fn of_figure(figure: &Figure) -> Self {
        let bar = figure.colour_bar.clone().unwrap_or_default();
        let values = layers(figure).filter_map(Layer::shaded).flatten();
        let data = span(values.copied()).unwrap_or([0.0, 1.0]);
        let [low, high] = [0, 1].map(|end| bar.range[end].unwrap_or(data[end]));
        let axis = Axis { format: bar.format, ..Axis::linear(bar.label).range(low, high) };
        Self {
            range: Ruler::new(&axis, true, None, false).range,
            axis,
            table: (0..SHADES).map(|shade| bar.ramp.at(shade as f64 / (SHADES - 1) as f64)).collect(),
            fades: layers(figure).any(|layer| matches!(layer.mark, Mark::Density { .. })),
        }
    }

    fn share(&self, value: f64) -> f64 {
        ((value - self.range[0]) / (self.range[1] - self.range[0])).clamp(0.0, 1.0)
    }

    pub fn of(&self, value: f64) -> Rgb {
        match value.is_nan() {
            true => Colour::Pale.rgb(),
            false => self.table[(self.share(value) * (SHADES - 1) as f64 + 0.5) as usize],
        }
    }

    /// A density lets the picture through, and wholly where nobody looked.
    pub fn opacity(&self, value: f64) -> f64 {
        if self.fades { (self.share(value) * 4.0).min(1.0).powf(0.7) * 0.8 } else { 1.0 }
    }
}

pub struct Bar<'a> {
    shades: &'a Shades,
    pub height: f64,
    ticks: Vec<(f64, String)>,
    label: Vec<String>,
}

impl<'a> Bar<'a> {
    /// `beside` is the height of the panel that it explains.
    pub fn new(shades: &'a Shades, beside: f64) -> Self {
        let height = beside.clamp(120.0, 600.0);
        let ruler = Ruler { length: height, ..Ruler::new(&shades.axis, true, None, false) };
        Self { shades, height, ticks: ruler.ticks().labels, label: LABEL.wrap(&shades.axis.label, height, 3) }
    }

    pub fn width(&self) -> f64 {
        BAR_WIDTH + TICK_ROOM + TICK.widest(self.ticks.iter().map(|(_, tick)| tick)) + block_height(LABEL, &self.label)
    }

    pub fn draw(&self, canvas: &mut Canvas, [left, top]: Point) {
        let (area, [low, high]) = (Rect { left, top, width: BAR_WIDTH, height: self.height }, self.shades.range);
        let values = (0..SHADES).map(|shade| high - (high - low) * shade as f64 / (SHADES - 1) as f64).collect_vec();
        if let Some(image) = self.shades.image(1, &values) {
            canvas.image(&image, area, true);
        }
        let mut lines = Path::default();
        for (at, tick) in &self.ticks {
            lines.line([[area.right(), top + at], [area.right() + TICK_LENGTH, top + at]]);
            canvas.text(tick, [area.right() + TICK_ROOM, top + at], Pen::new(TICK, Anchor::Start));
        }
        canvas.draw(lines.rect(area), Paint::stroke(Colour::Grey, 0.8));
        let x = left + self.width() - self.label.len() as f64 * LABEL.line_height();
        canvas.paragraph(
            &self.label,
            [x, top + self.height / 2.0],
            Pen { turn: 90.0, ..Pen::new(LABEL, Anchor::Middle) },
        );
    }
}

pub struct Legend<'a> {
    /// Each name, with one layer of each kind that bears it. A heading has none.
    entries: Vec<(String, Vec<&'a Layer>)>,
}

impl<'a> Legend<'a> {
    pub fn new(figure: &'a Figure) -> Self {
        let mut named = IndexMap::<_, Vec<&Layer>>::new();
        for (name, layer) in layers(figure).filter_map(|layer| Some((layer.style.name.as_deref()?, layer))) {
            let kinds = named.entry((name, layer.style.colour)).or_default();
            if kinds.iter().all(|other| std::mem::discriminant(&other.mark) != std::mem::discriminant(&layer.mark)) {
                kinds.push(layer);
            }
        }
        named.sort_by_key(|(_, colour), _| if let Colour::Series(index) = colour { *index } else { usize::MAX });
        let more = named.len().saturating_sub(MOST_ENTRIES);
        named.truncate(MOST_ENTRIES);
        let names = named.keys().map(|(name, _)| *name);
        // A few entries are often whole phrases, and there is room for them.
        let names = distinct_within(names, if named.len() <= 6 { 420.0 } else { NAME_WIDTH });
        let mut entries = names.into_iter().zip(named.into_values()).collect_vec();
        if !entries.is_empty() && !figure.legend_title.is_empty() {
            entries.insert(0, (TICK.fit(&figure.legend_title, NAME_WIDTH) + ":", Vec::new()));
        }
        entries.extend((more > 0).then(|| (format!("and {more} more"), Vec::new())));
        Self { entries }
    }

    fn widths(&self) -> impl Iterator<Item = f64> {
        self.entries
            .iter()
            .map(|(name, layers)| TICK.width(name) + if layers.is_empty() { 0.0 } else { SWATCH_WIDTH + 5.0 })
    }

    pub fn least_width(&self) -> f64 {
        self.widths().fold(0.0, f64::max)
    }

    /// Where each entry starts: in one row if they fit in `room`, else in a table.
    fn places(&self, room: f64) -> Vec<Point> {
        let in_a_row = self.widths().map(|width| width + COLUMN_GAP).sum::<f64>() - COLUMN_GAP;
        if in_a_row <= room {
            let starts = self
                .widths()
                .scan((room - in_a_row) / 2.0, |next, width| Some(std::mem::replace(next, *next + width + COLUMN_GAP)));
            return starts.map(|x| [x, 0.0]).collect();
        }
        let pitch = self.least_width() + COLUMN_GAP;
        let columns = (((room + COLUMN_GAP) / pitch) as usize).max(1);
        let indent = (room + COLUMN_GAP - columns as f64 * pitch) / 2.0;
        let place = |index| [indent + (index % columns) as f64 * pitch, (index / columns) as f64 * ROW_HEIGHT];
        (0..self.entries.len()).map(place).collect()
    }

    pub fn height(&self, room: f64) -> f64 {
        self.places(room).last().map_or(0.0, |[_, y]| y + ROW_HEIGHT)
    }

    pub fn draw(&self, canvas: &mut Canvas, [left, top]: Point, room: f64) {
        for ((name, layers), [x, y]) in self.entries.iter().zip(self.places(room)) {
            let [x, y] = [left + x, top + y + ROW_HEIGHT / 2.0];
            layers.iter().for_each(|layer| swatch(canvas, layer, [x, y]));
            let indent = if layers.is_empty() { 0.0 } else { SWATCH_WIDTH + 5.0 };
            canvas.text(name, [x + indent, y], Pen::new(TICK, Anchor::Start));
        }
    }
}

fn swatch(canvas: &mut Canvas, layer: &Layer, [x, y]: Point) {
    let solid = Style { colour: layer.style.colour, dashed: layer.style.dashed, ..Style::default() };
    let (ends, middle) = ([[x, y], [x + SWATCH_WIDTH, y]], [x + SWATCH_WIDTH / 2.0, y]);
    let mut path = Path::default();
    let block = Rect { left: x + 3.0, top: y - 5.0, width: SWATCH_WIDTH - 6.0, height: 10.0 };
    match layer.mark {
        Mark::Line(_) | Mark::Arrows(_) | Mark::Intervals(_) => canvas.draw(path.line(ends), solid.line()),
        Mark::Horizontal(_) | Mark::Vertical(_) => canvas.draw(path.line(ends), solid.rule()),
        Mark::Points(_) => canvas.draw(&marker(middle, 3.5, solid.colour), solid.fill(1.0)),
        Mark::Bubbles(_) => canvas.draw(path.circle(middle, 4.5), solid.fill(1.0)),
        Mark::Outline(_) => outline(canvas, path.rect(block), &layer.style),
        Mark::Polygon(_) => canvas.draw(path.rect(block), layer.style.fill(0.25)),
        _ => canvas.draw(path.rect(block), layer.style.fill(1.0)),
    }
}

fn layers(figure: &Figure) -> impl Iterator<Item = &Layer> {
    figure.panels.iter().flat_map(|panel| &panel.layers)
}
