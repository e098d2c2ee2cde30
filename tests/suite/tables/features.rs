//! Feature recipes and image descriptors.

use itertools::Itertools;
use ndarray::Array2;
use proptest::prelude::*;
use scanlab::features::dimensions::height_and_width;
use scanlab::features::{hog, lbp};
use serde_json::json;

use super::{assert_refused, has_note, number, run, table};
use crate::common::assert_close;

const WORKS: &str = "id,title,width,height,year,medium
1,\"Lady, Lady and a LADYBIRD\",20,40,1900,oil
2,Still life: Élan,30,10,no date,ink
3,A still lake,(left):,10,1910,oil
4,Lake,10,0,1920,
5,Still  Life,600,1,1930,oil
";

/// With one cluster, the centre is the mean of the rows used.
fn mean_of(feature: serde_json::Value) -> serde_json::Value {
    run("cluster", &table(WORKS), json!({"features": [feature], "k": 1})).result
}

#[test]
fn each_row_that_a_recipe_loses_is_counted_with_its_reason() {
    let ratio = mean_of(json!({"ratio": ["width", "height"], "max": 5, "name": "shape"}));
    assert_eq!(ratio["centres"], json!([[1.75]]));
    assert_eq!(
        ratio["left_out"],
        json!({"division_by_zero_in_shape": 1, "not_a_number_in_width": 1, "out_of_range_shape": 1})
    );
    let year = mean_of(json!("year"));
    assert_eq!((&year["centres"], &year["left_out"]), (&json!([[1915.0]]), &json!({"not_a_number_in_year": 1})));
    assert_close(
        number(&mean_of(json!({"column": "height", "log": true}))["centres"][0][0]),
        4000_f64.ln() / 4.0,
        1e-12,
    );
}

#[test]
fn keywords_match_whole_words_and_phrases_in_any_case() {
    assert_eq!(mean_of(json!({"keywords": ["lady"], "in": "title"}))["centres"], json!([[0.4]]));
    assert_eq!(mean_of(json!({"keywords": ["Still Life", "élan"], "in": "title"}))["centres"], json!([[0.6]]));
}

#[test]
fn names_become_indicators_and_text_becomes_words() {
    let medium = mean_of(json!("medium"));
    assert_eq!(
        (&medium["features"], &medium["centres"]),
        (&json!(["medium: ink", "medium: oil"]), &json!([[0.25, 0.75]]))
    );
    let words = mean_of(json!({"text": "title"}));
    let lake = words["features"].as_array().unwrap().iter().position(|name| name == "title: lake").unwrap();
    assert_close(number(&words["centres"][0][lake]), (1.0 + 3_f64.sqrt().recip()) / 5.0, 1e-6);
}

#[test]
fn default_features_pass_over_ids_folds_and_the_label_and_say_so() {
    let data = table("artistId,x,fold,y,kind,note\n7,1,0,5,1,a\n9,2,1,3,2,b\n4,4,0,1,1,c\n");
    let job = run("cluster", &data, json!({"label": "kind"}));
    assert_eq!(job.params["features"], json!(["x", "y"]));
    assert!(has_note(&job, "\"artistId\" looks like an id") && has_note(&job, "\"note\" holds text"));
}

#[test]
fn a_faulty_recipe_is_refused_with_its_cause() {
    let faults = [
        (json!(["yaer"]), "Did you mean \"year\""),
        (json!([{"ration": ["width", "height"]}]), "Did you mean \"ratio\""),
        (json!([{"ratio": ["title", "height"]}]), "holds text"),
        (json!([{"keywords": ["lady"]}]), "needs `in`"),
        (json!([{"keywords": ["1900"], "in": "title"}]), "has no letters"),
        (json!([{"text": "title", "column": "year"}]), "exactly one"),
        (json!([{"column": "year", "min": 3000}]), "No row has every feature"),
        (json!(["medium"]), "is the label"),
        (json!([]), "empty"),
    ];
    for (features, words) in faults {
        assert_refused("cluster", &table(WORKS), json!({"features": features, "label": "medium"}), words);
    }
}

#[test]
fn catalogue_sizes_give_height_over_width() {
    let sizes = [
        ("support: 600 x 400 mm", 1.5),
        ("frame: 900 x 800 x 50 mm\r\nsupport: 600 x 400 mm", 1.5),
        ("2400 x 3600 x 6 mm", 2.0 / 3.0),
        ("60,5 × 121 cm", 0.5),
        ("22 1/2 x 15 in. (57.2 x 38.1 cm)", 1.5),
        ("7½\" x 5\"", 1.5),
        ("6' 3\" x 50\"", 1.5),
        ("W. 40 cm, H. 60 cm", 1.5),
        ("h 600 mm × w 40 cm", 1.5),
        ("1,200 x 800 mm", 1.5),
    ];
    for (text, ratio) in sizes {
        let (height, width) = height_and_width(text).expect(text);
        assert!((height / width - ratio).abs() < 1e-9, "{text}: {height} x {width}");
    }
    assert_eq!(["duration: 12 min", "diameter 30 cm", ""].map(height_and_width), [None; 3]);
}

fn pattern() -> Array2<f32> {
    Array2::from_shape_fn((24, 32), |(y, x)| ((3 * x * x + y * y * y + 7 * x * y) % 251) as f32 / 255.0)
}

/// The values are scikit-image's.
#[test]
fn hog_matches_scikit_image() {
    let descriptor = hog::hog(pattern().view());
    assert_eq!(descriptor.len(), 216);
    for (at, right) in [(0, 0.183122), (5, 0.0), (17, 0.147872), (40, 0.223299), (101, 0.08572), (215, 0.116649)] {
        assert_close(descriptor[at].into(), right, 1e-5);
    }
    assert_close(
        descriptor.iter().zip(0..).map(|(&value, at)| f64::from(value) * f64::from(at)).sum(),
        3444.7581,
        0.01,
    );
}

/// The counts are scikit-image's, for the 280 pixels of the first cell. It numbers its bins in another order.
#[test]
fn lbp_matches_scikit_image() {
    let counts = lbp::lbp(pattern().view())[..lbp::BINS]
        .iter()
        .map(|root| (root * root * 280.0).round() as usize)
        .sorted()
        .rev()
        .collect_vec();
    assert_eq!(counts[..6], [100, 52, 48, 10, 10, 9]);
    assert_eq!(counts.iter().filter(|&&count| count > 0).count(), 28);
}

proptest! {
    #![proptest_config(crate::common::seeded(200))]

    #[test]
    fn a_size_is_found_after_any_words(before in "[a-gi-vé½”:. ]{0,20}", height in 1..5000_u32, width in 1..5000_u32, after in "[ (),.0-9½'\"xa-gé]{0,20}") {
        prop_assert_eq!(height_and_width(&format!("{before} {height} x {width} mm {after}")), Some((height.into(), width.into())));
    }
}
