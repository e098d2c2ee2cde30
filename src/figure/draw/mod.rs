//! Lays a figure out. The page grows to hold what is on it, so nothing is squeezed or cut off.

mod canvas;
mod cells;
mod key;
mod labels;
mod marks;
mod output;
mod plot;
mod ruler;
mod text;

use itertools::Itertools;

use self::canvas::{Anchor, Canvas, Pen};
use self::key::{Bar, Legend, Shades};
use self::plot::{Margins, Plot, block_height, is_bare};
use self::text::{SMALL, TITLE};
use super::{Colour, Figure};

const PAGE_MARGIN: f64 = 12.0;
const GAP: f64 = 16.0;
const GALLERY_GAP: f64 = 10.0;
/// Panels wrap to a new row at about this width.
const PAGE_WIDTH: f64 = 1050.0;
/// Text above and below may make a narrow figure this wide before it wraps.
const TEXT_WIDTH: f64 = 460.0;

/// Where each column's or row's plotting areas start, and the room that they all take.
struct Tracks {
    starts: Vec<f64>,
    /// Of each one's largest plotting area.
    sizes: Vec<f64>,
    length: f64,
}

impl Tracks {
    /// `needs` holds each plot's track and `[margin before, size, margin after]`.
    fn new(needs: impl Iterator<Item = (usize, [f64; 3])>, gap: f64) -> Self {
        let largest = needs.into_grouping_map().reduce(|a, _, b| [0, 1, 2].map(|part| a[part].max(b[part])));
        let mut tracks = Self { starts: Vec::new(), sizes: Vec::new(), length: 0.0 };
        for (track, [before, size, after]) in largest.into_iter().sorted_by_key(|(track, _)| *track) {
            let start = (tracks.length + before + if track > 0 { gap } else { 0.0 }).ceil();
            tracks.starts.push(start);
            tracks.sizes.push(size);
            tracks.length = start + size + after;
        }
        tracks
    }
}

pub fn figure(figure: &Figure) -> Canvas {
    let mut plots = figure.panels.iter().map(|panel| Plot::new(panel, figure.panels.len())).collect_vec();
    let gap = if figure.panels.iter().all(is_bare) { GALLERY_GAP } else { GAP };
    let columns = figure.columns.unwrap_or_else(|| natural_columns(&plots, gap)).max(1);
    for index in (0..plots.len()).filter(|index| index % columns > 0) {
        if plots[index].rulers[1] == plots[index - 1].rulers[1] {
            plots[index].share_y();
        }
    }
    let needs = plots.iter().map(|plot| (plot.margins(), plot.size())).enumerate().collect_vec();
    let across = Tracks::new(needs.iter().map(|(at, (m, size))| (at % columns, [m.left, size[0], m.right])), gap);
    let down = Tracks::new(needs.iter().map(|(at, (m, size))| (at / columns, [m.top, size[1], m.bottom])), gap);

    let (shades, legend) = (Shades::of_figure(figure), Legend::new(figure));
    let first = down.starts.first().copied().unwrap_or_default();
    let shaded = plots.iter().find(|plot| plot.panel.layers.iter().any(|layer| layer.shaded().is_some()));
    let bar = figure.colour_bar.as_ref().map(|_| Bar::new(&shades, shaded.map_or(0.0, |plot| plot.size()[1])));
    let body_width = across.length + bar.as_ref().map_or(0.0, |bar| GAP + bar.width());
    let body_height = down.length.max(bar.as_ref().map_or(0.0, |bar| first + bar.height + SMALL.size));
    let text_width = TITLE.width(&figure.title).max(SMALL.width(&figure.note)).min(TEXT_WIDTH);
    let width = body_width.max(text_width + 1.0).max(legend.least_width()).ceil();

    let (title, note) = (TITLE.wrap(&figure.title, width, 3), SMALL.wrap(&figure.note, width, 8));
    let left = PAGE_MARGIN + ((width - body_width) / 2.0).round();
    let top = PAGE_MARGIN + block_height(TITLE, &title) + 4.0;
    let legend_top = top + body_height + 8.0;
    let note_top = legend_top + legend.height(width) + if note.is_empty() { 0.0 } else { 5.0 };
    let size = [width + 2.0 * PAGE_MARGIN, note_top + note.len() as f64 * SMALL.line_height() + PAGE_MARGIN];

    let mut canvas = Canvas::new(size, &figure.title);
    canvas.paragraph(&title, [PAGE_MARGIN, PAGE_MARGIN], Pen::new(TITLE, Anchor::Start));
    for (index, plot) in plots.iter().enumerate() {
        let (column, row) = (index % columns, index / columns);
        let indent = if is_bare(plot.panel) { (across.sizes[column] - plot.size()[0]) / 2.0 } else { 0.0 };
        plot.draw(&mut canvas, [left + across.starts[column] + indent, top + down.starts[row]], &shades);
    }
    if let Some(bar) = bar {
        bar.draw(&mut canvas, [left + across.length + GAP, top + first]);
    }
    legend.draw(&mut canvas, [PAGE_MARGIN, legend_top], width);
    canvas.paragraph(&note, [PAGE_MARGIN, note_top], Pen { colour: Colour::Grey, ..Pen::new(SMALL, Anchor::Start) });
    canvas
}

/// As few rows as the page's width allows, filled evenly.
fn natural_columns(plots: &[Plot], gap: f64) -> usize {
    let width = |plot: &Plot| {
        let Margins { left, right, .. } = plot.margins();
        left.min(50.0) + plot.size()[0] + right + gap
    };
    let widest = plots.iter().map(width).fold(1.0, f64::max);
    let most = ((PAGE_WIDTH / widest) as usize).max((plots.len() as f64).sqrt() as usize).max(1);
    plots.len().div_ceil(plots.len().div_ceil(most).max(1))
}
