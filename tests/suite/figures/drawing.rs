//! What holds for every figure.

use std::path::Path;

use itertools::Itertools;
use proptest::prelude::*;
use quick_xml::events::Event;
use scanlab::error::Code;
use scanlab::figure::{Axis, Figure, Image, Layer, Panel};

use super::page::{Page, pixels};
use super::specimens::{self, HOSTILE};

#[test]
fn every_kind_of_figure_is_legible_and_survives_storage() {
    // Left there for whoever changes the look.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("figures");
    std::fs::create_dir_all(&folder).unwrap();
    for (name, figure) in specimens::all() {
        std::fs::write(folder.join(format!("{name}.png")), figure.png(None).unwrap()).unwrap();
        let page = Page::of(&figure);
        std::fs::write(folder.join(format!("{name}.svg")), &page.svg).unwrap();
        page.assert_legible(name);
        let stored: Figure = serde_json::from_slice(&serde_json::to_vec(&figure).unwrap()).unwrap();
        assert!(stored.svg().unwrap() == page.svg, "{name} changed in storage");
    }
}

/// Written by version 0.1.0, with every kind of layer and axis. Add to it, but never change it.
#[test]
fn a_figure_stored_by_the_first_release_still_opens() {
    let page = Page::of(&serde_json::from_str(include_str!("stored.json")).unwrap());
    page.assert_legible("stored");
    for text in ["Stored", "Time (s)", "adult", "a line", "Accuracy", "50%", "a tag"] {
        page.find(text);
    }
}

/// Known fault 19.
#[test]
fn a_confusion_matrix_has_the_truth_as_rows_and_says_so() {
    let page = Page::of(&Figure::confusion("", &["m".into(), "n".into()], &[vec![2, 0], vec![1, 2]]));
    let leftmost = |text| page.all(text).into_iter().min_by(|a, b| a[0].total_cmp(&b[0])).unwrap();
    let lowest = |text| page.all(text).into_iter().max_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
    assert!(page.find("True class")[0] < leftmost("n")[0] && page.find("Predicted class")[1] > lowest("n")[1]);
    // One n was taken for an m, and no m for an n.
    for (count, truth, predicted) in [("1", "n", "m"), ("0", "m", "n")] {
        let [x, y] = page.find(count);
        assert!((y - leftmost(truth)[1]).abs() < 1.0 && (x - lowest(predicted)[0]).abs() < 1.0);
    }
    assert!(page.text().contains("Rows are the truth"));
}

#[test]
fn a_point_is_drawn_at_its_ticks() {
    let panel = Panel::new(Axis::linear("").range(0.0, 50.0), Axis::log("").range(100.0, 1e6));
    let figure = Figure::new("", panel.with(Layer::points([[30.0, 1000.0]])));
    let page = Page::of(&figure);
    let (picture, x, y) = (pixels(&figure, Some(page.size[0] as u32)), page.find("30")[0], page.find("1000")[1]);
    assert_eq!(picture.get_pixel(x as u32, y as u32).0, [0x00, 0x72, 0xB2]);
    assert!(page.find("100")[1] > y, "values grow upwards");
}

#[test]
fn users_text_stays_text() {
    for name in HOSTILE {
        let page = Page::of(&specimens::named_everywhere(&[name.into()]));
        let mut reader = quick_xml::Reader::from_str(&page.svg);
        let elements = std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
        let names = elements.filter_map(|event| match event {
            Event::Start(tag) | Event::Empty(tag) => Some(tag.name().into_inner().to_owned()),
            _ => None,
        });
        assert_eq!(
            names.unique().filter(|name| name != "defs").sorted().collect_vec(),
            ["g", "path", "svg", "text", "title"]
        );
    }
    for name in &HOSTILE[..3] {
        Page::of(&specimens::named_everywhere(&[name.to_string()])).find(name);
    }
}

#[test]
fn long_names_stay_distinct() {
    let names = ["A", "B"].map(|letter| format!("{0}{letter}{0}", "the same words ".repeat(20)));
    let panel = Panel::new(Axis::hidden(), Axis::categories("", names));
    let shown = Page::of(&Figure::new("", panel)).words.into_iter().map(|word| word.text).collect_vec();
    assert!(shown.len() == 2 && shown[0] != shown[1], "{shown:?}");
}

#[test]
fn names_in_a_script_that_the_font_lacks_look_different() {
    let [cat, dog] = ["猫", "犬"].map(|name| specimens::confusion(&[name.into()]));
    assert!(pixels(&cat, Some(300)) != pixels(&dog, Some(300)));
    assert!(cat.svg().unwrap().contains(">猫</text>"));
}

#[test]
fn a_png_has_the_width_asked_for_within_limits() {
    let figure = specimens::confusion(&["a".into(), "b".into()]);
    assert_eq!(pixels(&figure, Some(333)).width(), 333);
    assert_eq!(pixels(&figure, None).width() as f32, 2.0 * Page::of(&figure).size[0]);
    for width in [0, 100_000] {
        assert_eq!(figure.png(Some(width)).unwrap_err().code, Code::InvalidParameter);
    }
}

#[test]
fn a_large_picture_is_stored_small() {
    let picture = image::GrayImage::from_fn(4000, 1000, |x, y| [(x / 16 + y / 16) as u8].into());
    let stored = serde_json::to_value(Image::new(picture)).unwrap();
    assert_eq!((stored["width"].as_u64(), stored["height"].as_u64()), (Some(1280), Some(320)));
}

proptest! {
    #![proptest_config(crate::common::seeded(24))]

    #[test]
    fn no_names_make_labels_touch_or_run_off_the_page(
        names in prop::collection::vec("[a-zW]{1,3}|[0-9]{1,5}|[ -~]{0,25}|[Wil ]{30,90}", 1..25),
    ) {
        Page::of(&specimens::named_everywhere(&names)).assert_legible("names");
        Page::of(&specimens::confusion(&names[..names.len().min(9)])).assert_legible("confusion");
    }

    #[test]
    fn any_range_gets_distinct_ticks(start in -1e3..1e3f64, scale in -9..12, spread in -5..3) {
        let low = start * 10f64.powi(scale);
        let high = low + 1.3 * 10f64.powi(scale + spread);
        for panel in [Panel::new(Axis::linear(""), Axis::hidden()), Panel::new(Axis::hidden(), Axis::linear(""))] {
            let page = Page::of(&Figure::new("", panel.with(Layer::line([[low, low], [high, high]]))));
            page.assert_legible("ticks");
            let ticks: Vec<f64> = page.words.iter().map(|word| word.text.replace('−', "-").replace(',', "").parse().unwrap()).collect();
            let near = low - (high - low) * 0.06..=high + (high - low) * 0.06;
            prop_assert!(ticks.len() >= 2 && ticks.is_sorted_by(|a, b| a < b), "{ticks:?}");
            prop_assert!(ticks.iter().all(|tick| near.contains(tick)), "{ticks:?} for {low} to {high}");
        }
    }
}
