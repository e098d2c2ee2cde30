//! An axis with its range and length settled: where values fall, and which ticks it has.

use itertools::Itertools;

use super::text::TICK;
use crate::figure::Axis;
use crate::figure::axis::Scale;
use crate::figure::numbers::Format;

/// The share of the data's span that is left free at an end.
const PADDING: f64 = 0.05;
/// How wide a name may be beside an axis, where it reads easily, and elsewhere.
const ROW_NAME_WIDTH: f64 = 300.0;
pub const NAME_WIDTH: f64 = 170.0;
const LABEL_GAP: f64 = 3.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Ruler<'a> {
    pub axis: &'a Axis,
    pub upright: bool,
    /// Logarithms, on a log axis.
    pub range: [f64; 2],
    pub length: f64,
}

#[derive(Debug, Default)]
pub struct Ticks {
    /// Each label, and its distance from the panel's left or top edge.
    pub labels: Vec<(f64, String)>,
    /// Degrees by which the labels are turned.
    pub turn: f64,
}

impl<'a> Ruler<'a> {
    /// `data` is the span of what is drawn. With `from_zero`, as under bars, an end at zero gets no padding.
    pub fn new(axis: &'a Axis, upright: bool, data: Option<[f64; 2]>, from_zero: bool) -> Self {
        let mut ruler = Self { axis, upright, range: [0.0, 1.0], length: 1.0 };
        if let Some(count) = axis.count() {
            ruler.range = [-0.5, count.max(1) as f64 - 0.5];
            return ruler;
        }
        let given = axis.range.map(|end| end.map(|end| ruler.scaled(end)).filter(|end| end.is_finite()));
        let data = data.map_or([0.0, 1.0], |ends| ends.map(|end| ruler.scaled(end)));
        let [low, high] = [0, 1].map(|end| given[end].unwrap_or(data[end]));
        let padding = |end: usize| match given[end].is_some() || (from_zero && data[end] == 0.0) {
            true => 0.0,
            false => high * PADDING - low * PADDING,
        };
        ruler.range = if high - low > low.abs().max(1e-290) * 1e-12 {
            [low - padding(0), high + padding(1)]
        } else {
            let reach = if low == 0.0 || axis.format == Format::Whole { 1.0 } else { low.abs() / 10.0 };
            [if given[0].is_some() || from_zero { low } else { low - reach }, low + reach]
        };
        ruler
    }

    fn scaled(&self, value: f64) -> f64 {
        if self.axis.scale == Scale::Log { value.log10() } else { value }
    }

    pub fn span(&self) -> f64 {
        self.range[1] - self.range[0]
    }

    /// The distance from the panel's left or top edge.
    pub fn place(&self, value: f64) -> f64 {
        let share = (self.scaled(value) - self.range[0]) / self.span();
        let grows_up = self.upright && self.axis.count().is_none();
        self.length * if grows_up != self.axis.reversed { 1.0 - share } else { share }
    }

    pub fn shows(&self, value: f64) -> bool {
        (-0.01..=self.length + 0.01).contains(&self.place(value))
    }

    pub fn ticks(&self) -> Ticks {
        match &self.axis.scale {
            _ if self.axis.hidden => Ticks::default(),
            Scale::Linear | Scale::Log => self.numbered(),
            Scale::Categories(names) => self.named(names.iter().enumerate().map(|(at, name)| (at as f64, name))),
            Scale::Groups(groups) => {
                let middles = groups.iter().scan(-0.5, |edge, (name, count)| {
                    *edge += *count as f64;
                    Some((*edge - *count as f64 / 2.0, name))
                });
                self.named(middles)
            }
        }
    }

    /// As many round numbers as leave air between their labels.
    fn numbered(&self) -> Ticks {
        let wanted = (self.length / if self.upright { 38.0 } else { 55.0 }).clamp(4.0, 7.5);
        let at_most = |count: f64| {
            let values = if self.axis.scale == Scale::Log { self.powers(count) } else { self.steps(self.range, count) };
            let shown = values.into_iter().filter(|(value, _)| self.shows(*value));
            shown.map(|(value, step)| (self.place(value), self.axis.format.write(value, step))).collect_vec()
        };
        let airy = |labels: &Vec<_>| self.apart(labels.clone(), self.upright, 8.0).len() == labels.len();
        let labels = [1.0, 0.7, 0.5, 0.35].into_iter().map(|share| at_most(wanted * share)).find(airy);
        Ticks { labels: labels.unwrap_or_else(|| self.apart(at_most(wanted), self.upright, 8.0)), turn: 0.0 }
    }

    /// Multiples of 1, 2 or 5 times a power of ten, each with that step.
    fn steps(&self, [low, high]: [f64; 2], count: f64) -> Vec<(f64, f64)> {
        let least = ((high - low) / count).max(if self.axis.format == Format::Whole { 1.0 } else { 0.0 });
        let power = 10f64.powf(least.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least * 0.8).unwrap_or(10.0);
        let first = (low / step).floor();
        (0..count as u32 * 2 + 3).map(|index| ((first + f64::from(index)) * step, step)).collect()
    }

    fn powers(&self, count: f64) -> Vec<(f64, f64)> {
        if self.span() < 0.7 {
            return self.steps(self.range.map(|end| 10f64.powf(end)), count);
        }
        let factors: &[f64] = if self.span() * 3.0 <= count + 1.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades = (self.range[0].floor() as i32..=self.range[1].ceil() as i32).map(|power| 10f64.powi(power));
        let decades = decades.step_by((self.span() / count).ceil().max(1.0) as usize);
        decades.flat_map(|decade| factors.iter().map(move |factor| (factor * decade, decade))).collect()
    }

    fn named<'n>(&self, names: impl Iterator<Item = (f64, &'n String)>) -> Ticks {
        let names = names.map(|(at, name)| (self.place(at), name.clone())).collect_vec();
        let stacked = self.apart(names.clone(), true, 0.0);
        let labels = shortened(stacked, if self.upright { ROW_NAME_WIDTH } else { NAME_WIDTH });
        let narrow = TICK.widest(labels.iter().map(|(_, name)| name)) < 2.0 * TICK.size;
        let numbers = narrow && names.iter().all(|(_, name)| name.parse::<f64>().is_ok());
        if self.upright {
            return Ticks { labels, turn: 0.0 };
        }
        let level = self.apart(labels.clone(), false, if narrow { LABEL_GAP } else { 2.0 * LABEL_GAP });
        if numbers || level.len() == labels.len() {
            return Ticks { labels: level, turn: 0.0 };
        }
        let roomy = labels.iter().tuple_windows().all(|(a, b)| (b.0 - a.0).abs() >= TICK.line_height() * 1.42);
        Ticks { labels, turn: if roomy { 45.0 } else { 90.0 } }
    }

    /// Without the labels that would touch the one before. `stacked` labels lie across the axis.
    fn apart(&self, mut labels: Vec<(f64, String)>, stacked: bool, gap: f64) -> Vec<(f64, String)> {
        let mut last: Option<(f64, f64)> = None;
        labels.retain(|(at, label)| {
            let half = if stacked { TICK.size * 1.18 } else { TICK.width(label) } / 2.0;
            let clear = last.is_none_or(|(before, its_half)| (at - before).abs() >= half + its_half + gap);
            last = if clear { Some((*at, half)) } else { last };
            clear
        });
        labels
    }
}

fn shortened(labels: Vec<(f64, String)>, room: f64) -> Vec<(f64, String)> {
    let names = distinct_within(labels.iter().map(|(_, name)| name.as_str()), room);
    labels.iter().map(|(at, _)| *at).zip(names).collect()
}

/// The names cut to `room`. If two then look the same they get more room, and failing that, numbers.
pub fn distinct_within<'n>(names: impl Iterator<Item = &'n str> + Clone, room: f64) -> Vec<String> {
    let distinct = names.clone().unique().count();
    let cut = |room| names.clone().map(|name| TICK.fit(name, room)).collect_vec();
    [room, 1.6 * room].into_iter().map(cut).find(|cut| cut.iter().unique().count() == distinct).unwrap_or_else(|| {
        let numbered = cut(room).into_iter().enumerate();
        numbered.map(|(index, name)| format!("{name} ({})", index + 1)).collect()
    })
}
