//! Figures of every kind, ordinary and awkward.

use image::GrayImage;
use itertools::Itertools;
use scanlab::figure::{Axis, Colour, ColourBar, Figure, Image, Layer, Panel, Ramp};

pub const HOSTILE: [&str; 6] = [
    "</text><script>alert(1)</script>",
    r#""/><image href="/etc/hostname"/>"#,
    "&amp; &lt; ]]> <!--",
    "nul\u{0}bell\u{7}\u{FFFF}",
    "two\nlines\tand \u{202E}backwards",
    "Größe µ α Привет",
];

fn wave(index: usize) -> f64 {
    0.5 + 0.45 * (index as f64 * 0.37).sin() * (index as f64 * 0.011).cos()
}

pub fn confusion(names: &[String]) -> Figure {
    let count = |truth: usize, guess: usize| if truth == guess { 40 + truth } else { (truth * 7 + guess) % 5 / 3 };
    let counts =
        (0..names.len()).map(|truth| (0..names.len()).map(|guess| count(truth, guess)).collect()).collect_vec();
    Figure::confusion("Confusion", names, &counts)
}

/// The names as categories on both axes, as a legend, as titles and as free text.
pub fn named_everywhere(names: &[String]) -> Figure {
    let first = names.first().cloned().unwrap_or_default();
    let bars = || Layer::bars((0..names.len()).map(wave)).labels(names);
    let standing = Panel::new(Axis::categories(&first, names), Axis::linear(&first)).with(bars());
    let lying = Panel::new(Axis::linear(&first), Axis::categories(&first, names)).with(bars());
    let series = names.iter().enumerate().map(|(at, name)| Layer::points([[at as f64, wave(at)]]).series(at, name));
    let tags = Layer::text(names.iter().enumerate().map(|(at, name)| ([at as f64, wave(at)], name)));
    let scatter = Panel::new(Axis::linear(&first), Axis::linear(&first)).with_all(series).with(tags);
    Figure::grid(&first, [standing, lying, scatter].map(|panel| panel.title(&first))).legend_title(&first).note(&first)
}

fn sweep() -> Figure {
    let panel = |at: usize| {
        Panel::new(Axis::categories("n-gram length", 1..=10), Axis::categories("Alphabet size", 2..=26))
            .title(format!("encoding {at}"))
            .with(Layer::cells(10, (0..250).map(|cell| if cell == 249 { f64::NAN } else { wave(cell + 250 * at) })))
            .with(Layer::marked(1..2, 0..25).named("Markov model"))
    };
    Figure::grid("Every cell", (0..7).map(panel)).colour_bar(ColourBar::new("Accuracy", Ramp::Viridis).percent())
}

fn lines() -> Figure {
    let series = |at: usize| {
        let error = move |k: u32| [f64::from(k), (0.1 + 0.07 * at as f64) / f64::from(k)];
        let bars = Layer::intervals((1..=5).map(error).map(|[k, error]| [k, error * 0.8, error * 1.25]));
        [bars, Layer::line((1..=5).map(error)), Layer::points((1..=5).map(error))]
            .map(|layer| layer.series(at, format!("method {at}")))
    };
    let panel = |y: Axis| {
        let full = Layer::horizontal(0.015).named("all templates");
        Panel::new(Axis::linear("Templates per class").whole(), y.percent())
            .with_all((0..4).flat_map(series))
            .with(full)
    };
    Figure::grid("Errors", [Axis::linear("Error").from_zero(), Axis::log("Error")].map(panel))
}

fn bars() -> Figure {
    let series = |at: usize| {
        let rows = (0..5).map(|bar| wave(bar * 3 + at * 5) - 0.2).map(|value| [value, value - 0.05, value + 0.08]);
        Layer::bars_with_intervals(rows).series(at, format!("class {at}"))
    };
    let names = || Axis::categories("Pattern", ["abba", "cab", "dd", "abcabc", "ba"]);
    let panels = [Panel::new(names(), Axis::linear("Rate")), Panel::new(Axis::linear("Rate"), names())];
    Figure::grid("Rates", panels.map(|panel| panel.with_all((0..3).map(series))))
}

fn scatter() -> Figure {
    let cloud = |at: usize| {
        let point =
            move |index: usize| [1e6 * (at as f64 * 0.6 + wave(index)), 1e-4 * (wave(index * 7 + 3) + at as f64 * 0.3)];
        Layer::points((0..1000).map(point)).series(at, format!("cluster {at}"))
    };
    let centres = Layer::points([[5e5, 5e-5], [1.1e6, 8e-5]]).colour(Colour::Ink).size(5.0).named("centre");
    Figure::new(
        "Clusters",
        Panel::new(Axis::linear("Area (mm²)"), Axis::linear("Ratio")).with_all((0..5).map(cloud)).with(centres),
    )
}

fn matrix() -> Figure {
    let axis = || Axis::groups("Scanpaths", (0..1000).map(|at| ["adult", "child", "infant"][at / 450]));
    let alike =
        |cell: usize| wave(cell % 1000 + cell / 1000) * 0.5 + 0.3 * f64::from(cell % 1000 / 450 == cell / 450_000);
    Figure::new("Pairs", Panel::new(axis(), axis()).with(Layer::cells(1000, (0..1_000_000).map(alike))))
        .colour_bar(ColourBar::new("Similarity", Ramp::Viridis))
}

fn gallery() -> Figure {
    let picture = |at: u32| Image::new(GrayImage::from_fn(48, 56, |x, y| [(x * 4 + y * at) as u8].into()));
    let spiral = |at: usize| {
        (0..40)
            .map(|step| f64::from(step) * 0.05 * at as f64)
            .map(|turn| [turn * turn.cos(), turn * turn.sin()])
            .collect()
    };
    let pictures =
        (0..7).map(|at| Panel::picture(format!("photograph_number_{at}.png\nhappy, taken for sad"), picture(at)));
    Figure::grid("Gallery", pictures.chain((0..7).map(|at| Panel::strokes(format!("spiral {at}"), [spiral(at)]))))
}

fn extremes() -> Figure {
    let plain = || Panel::new(Axis::linear("x"), Axis::linear("y"));
    let panels = [
        plain(),
        plain().with(Layer::points([[3.0, 3.0]])),
        plain().with(Layer::line([
            [0.0, 1.0],
            [1.0, 2.0],
            [f64::NAN, 1.0],
            [2.0, f64::INFINITY],
            [3.0, 0.0],
            [4.0, 1.0],
        ])),
        plain().with(Layer::line([[-1e300, 1e-200], [1e300, 2e-200]])),
        plain().with(Layer::line([[1.7e12, 0.999_999], [1.7e12 + 50.0, 1.000_001]])),
        Panel::new(Axis::log("x"), Axis::log("y")).with(Layer::points([[0.0, -1.0], [1e-9, 3.0], [1e9, 4.0]])),
        Panel::new(Axis::linear("x").range(0.0, 1.0), Axis::linear("y")).with(Layer::line([[-5.0, 0.0], [5.0, 1.0]])),
        Panel::confusion(&[], &[], &[]),
    ];
    Figure::grid("Extremes", panels)
}

pub fn all() -> Vec<(&'static str, Figure)> {
    let numbered = |count: usize, name: &str| (0..count).map(|at| name.replace('#', &at.to_string())).collect_vec();
    let long =
        "A portrait of a lady in a garden, painted at dusk, # and then left for years in an attic in the country";
    vec![
        ("sweep", sweep()),
        ("lines", lines()),
        ("bars", bars()),
        ("scatter", scatter()),
        ("matrix", matrix()),
        ("gallery", gallery()),
        ("extremes", extremes()),
        ("nothing", Figure::default()),
        ("two_classes", confusion(&["adult".into(), "child".into()])),
        ("long_names", confusion(&numbered(12, long))),
        ("many_classes", confusion(&numbered(300, "scene #"))),
        ("hostile", named_everywhere(&HOSTILE.map(String::from))),
        ("crowded", named_everywhere(&numbered(70, "name #"))),
    ]
}
