//! Writes the text that belongs to layers, where it fits inside the panel and covers no other.

use super::canvas::{Anchor, Canvas, Paint, Path, Pen, Point, centre, is_finite};
use super::marks::{Frame, lies_down, oriented};
use super::ruler::NAME_WIDTH;
use super::text::{Font, LABEL, SMALL, TICK};
use crate::dataset::Rect;
use crate::figure::layer::Mark;
use crate::figure::{Colour, Layer};

impl Frame<'_> {
    pub fn write(&self, canvas: &mut Canvas) {
        let mut taken = Vec::new();
        // Free text goes first, as nothing else says what it says.
        let (free, bound): (Vec<_>, Vec<_>) =
            self.panel.layers.iter().partition(|layer| matches!(layer.mark, Mark::Text(_)));
        for layer in free.into_iter().chain(bound) {
            for (index, label) in layer.style.labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
                self.label(canvas, layer, index, label, &mut taken);
            }
        }
    }

    fn label(
        &self,
        canvas: &mut Canvas,
        layer: &Layer,
        index: usize,
        label: &str,
        taken: &mut Vec<Rect>,
    ) -> Option<()> {
        let on_own_colour = layer.style.colour.rgb().contrast();
        let fits = |room: &Rect, font: Font| font.width(label) + 2.0 <= room.width && font.size + 2.0 <= room.height;
        let (at, font, colour) = match &layer.mark {
            Mark::Cells { columns, values } => {
                let cell = self.cell(*columns, index);
                let font = if cell.width.min(cell.height) >= 44.0 { LABEL } else { SMALL };
                let pen =
                    Pen { colour: self.shades.of(*values.get(index)?).contrast(), ..Pen::new(font, Anchor::Middle) };
                return fits(&cell, font).then(|| canvas.text(label, centre(cell), pen));
            }
            Mark::Rectangles(rows) => {
                let room = Some(self.rectangle(*rows.rows().get(index)?)).filter(|room| fits(room, SMALL))?;
                (centre(room), SMALL, on_own_colour)
            }
            Mark::Bubbles(rows) => {
                let [x, y, radius] = *rows.rows().get(index)?;
                (radius * 2.0 >= SMALL.width(label).max(SMALL.size)).then_some(())?;
                (self.place([x, y]), SMALL, on_own_colour)
            }
            Mark::Bars(rows) => (self.past_bar(layer, index, *rows.rows().get(index)?, label)?, SMALL, Colour::Ink),
            Mark::Text(points) => return self.tag(canvas, self.place(*points.rows().get(index)?), label, layer, taken),
            _ => return None,
        };
        self.claim(around(at, font.width(label), font.size * 1.2), taken)?;
        canvas.text(label, at, Pen { colour, ..Pen::new(font, Anchor::Middle) });
        Some(())
    }

    fn past_bar(&self, layer: &Layer, index: usize, [value, low, high]: [f64; 3], label: &str) -> Option<Point> {
        let (end, sign) = if value < 0.0 { (value.min(low), -1.0) } else { (value.max(high), 1.0) };
        let [x, y] = self.place(oriented(self.panel, [index as f64 + self.slot(layer)[0], end]));
        if lies_down(self.panel) {
            return Some([x + sign * (SMALL.width(label) / 2.0 + 4.0), y]);
        }
        let room = self.slot(layer)[1] * self.area.width / self.rulers[0].span();
        (SMALL.width(label) <= room + 4.0).then_some([x, y - sign * 9.0])
    }

    /// Text on a white ground, moved inside the panel and off its neighbours.
    fn tag(&self, canvas: &mut Canvas, [x, y]: Point, label: &str, layer: &Layer, taken: &mut Vec<Rect>) -> Option<()> {
        is_finite(&[x, y]).then_some(())?;
        let label = TICK.fit(label, (self.area.width - 8.0).min(NAME_WIDTH));
        let (width, height, area) = (TICK.width(&label) + 6.0, TICK.line_height() + 1.0, self.area);
        let x = x.min(area.right() - width / 2.0).max(area.left + width / 2.0);
        let y = y.min(area.bottom() - height / 2.0).max(area.top + height / 2.0);
        let mut places = [0.0, 1.0, -1.0, 2.0, -2.0].into_iter().map(|by| around([x, y + by * height], width, height));
        let ground = places.find_map(|place| self.claim(place, taken))?;
        canvas.draw(Path::default().rect(ground), Paint::fill(Colour::White.rgb(), 0.85));
        canvas.text(&label, centre(ground), Pen { colour: layer.style.colour, ..Pen::new(TICK, Anchor::Middle) });
        Some(())
    }

    fn claim(&self, place: Rect, taken: &mut Vec<Rect>) -> Option<Rect> {
        let inside = self.area.contains(place.left + 0.1, place.top + 0.1)
            && self.area.contains(place.right() - 0.1, place.bottom() - 0.1);
        let covers = |other: &Rect| {
            place.left.max(other.left) + 0.1 < place.right().min(other.right())
                && place.top.max(other.top) + 0.1 < place.bottom().min(other.bottom())
        };
        (inside && !taken.iter().any(covers)).then(|| taken.push(place)).map(|()| place)
    }
}

fn around([x, y]: Point, width: f64, height: f64) -> Rect {
    Rect { left: x - width / 2.0, top: y - height / 2.0, width, height }
}
