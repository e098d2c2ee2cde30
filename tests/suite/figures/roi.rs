//! The results and tables of `roi`.

use itertools::Itertools;
use scanlab::dataset::Dataset;
use scanlab::import::File;
use serde_json::{Value, json};

use crate::common::{Finished, analyse, assert_close, file, import_for, shared};

pub fn dataset(csv: &str) -> Dataset {
    import_for("roi", &[File::new("fixations.csv", csv.to_string())], json!({})).unwrap().dataset
}

/// One scanpath on 100 x 100 pixels, with fixations of 200 ms.
fn of_path(path: &[(i32, i32)], mut params: Value) -> Finished {
    let rows = path.iter().zip(0..).map(|((x, y), at)| format!("P1,1,{x},{y},{},200\n", 250 * at)).join("");
    params["frame"] = json!([100, 100]);
    analyse("roi", &dataset(&format!("participant,trial,x,y,onset_ms,duration_ms\n{rows}")), params).unwrap()
}

fn column(job: &Finished, table: &str, name: &str) -> Vec<String> {
    job.table(table).iter().map(|row| row[name].clone()).collect()
}

fn columns(names: &str) -> Value {
    names.chars().zip(0..).map(|(name, at)| json!({"name": name, "rectangle": [30 * at, 0, 30, 100]})).collect()
}

const PATH: [(i32, i32); 6] = [(10, 10), (40, 50), (40, 10), (100, 90), (50, 90), (20, 50)];

#[test]
fn worked_strings() {
    for (encoding, alphabet, right) in [
        ("grid_x", 4, "abbdca"),
        ("grid", 4, "acaddc"),
        ("percentile", 4, "acabbc"),
        ("percentile_x", 3, "abbcca"),
        ("amplitude", 2, "aabaa"),
        ("direction", 4, "dbdcb"),
    ] {
        let job = of_path(&PATH, json!({"encoding": encoding, "alphabet": alphabet}));
        assert_eq!(job.result["sequences"][0]["letters"], right, "{encoding}");
        assert_eq!(column(&job, "letters.csv", "letter").concat(), right);
        assert_eq!(job.result["regions"].as_array().unwrap().len(), alphabet);
    }
}

#[test]
fn worked_dwell_and_visits() {
    let data = dataset(
        "participant,trial,x,y,onset_ms,duration_ms\n\
         P1,1,5,5,100,200\nP1,1,9,9,320,100\nP1,1,35,5,450,300\nP1,1,95,5,800,100\nP1,1,5,5,950,150\n",
    );
    let job = analyse("roi", &data, json!({"regions": columns("ABC"), "frame": [100, 100], "stimulus_onset_ms": 50}))
        .unwrap();
    let measure = |name| column(&job, "measures.csv", name);
    assert_eq!(measure("region"), ["A", "B", "C"]);
    assert_eq!(measure("dwell_ms"), ["450", "300", "0"]);
    assert_eq!(measure("dwell_share"), [450.0 / 850.0, 300.0 / 850.0, 0.0].map(|share: f64| share.to_string()));
    assert_eq!(measure("time_to_first_fixation_ms"), ["50", "400", ""]);
    assert_eq!(measure("first_fixation_duration_ms"), ["200", "300", ""]);
    assert_eq!(measure("visits"), ["2", "1", "0"]);
    assert_eq!(measure("revisits"), ["1", "0", "0"]);
    assert_eq!(job.result["regions"][2]["time_to_first_fixation_ms"], Value::Null);
    assert!(job.output.finding.sentence.contains("a (A), for 53%"), "{}", job.output.finding.sentence);
}

#[test]
fn worked_entropies_skip_fixations_in_no_region() {
    let path = [5, 5, 35, 95, 5, 35, 65, 5].map(|x| (x, 5));
    let job = of_path(&path, json!({"regions": columns("ABC")}));
    assert_eq!(job.result["sequences"][0]["letters"], "aab.abca");
    assert_close(job.result["stationary_entropy"].as_f64().unwrap(), 1.378783, 1e-6);
    assert_close(column(&job, "measures.csv", "transition_entropy_normalised")[0].parse().unwrap(), 0.511340, 1e-6);
    assert_eq!(column(&job, "measures.csv", "transitions"), ["2", "2", "1"]);
    let steps = job
        .table("transitions.csv")
        .iter()
        .map(|row| format!("{}{}{}", row["from"], row["to"], row["count"]))
        .join(" ");
    assert_eq!(steps, "aa1 ab2 ba1 bc1 ca1");

    let solved = of_path(&path, json!({"regions": columns("ABC"), "stationary": "solved"}));
    assert_close(solved.result["transition_entropy"].as_f64().unwrap(), 0.792481, 1e-6);
    let collapsed = of_path(&path, json!({"regions": columns("ABC"), "collapse": true}));
    assert_eq!(collapsed.result["sequences"][0]["letters"], "ab.abca");
    assert_eq!(column(&collapsed, "measures.csv", "count"), ["4", "2", "1"]);
    // Only B has a choice, of one bit, and it holds 2 of the 7 fixations.
    assert_close(collapsed.result["transition_entropy"].as_f64().unwrap(), 2.0 / 7.0, 1e-9);
}

/// Known fault 14.
#[test]
fn a_fixation_in_two_regions_counts_for_both_and_shifts_no_letter() {
    let regions = json!([
        {"name": "face", "rectangle": [0, 0, 50, 50]},
        {"name": "eye", "rectangle": [20, 20, 10, 10]},
        {"name": "hand", "rectangle": [60, 0, 20, 20]},
    ]);
    let job = of_path(&[(25, 25), (70, 10), (95, 95)], json!({"encoding": "drawn", "regions": regions}));
    assert_eq!(column(&job, "letters.csv", "region"), ["face", "hand", ""]);
    assert_eq!(column(&job, "measures.csv", "dwell_ms"), ["200", "200", "200"]);
}

#[test]
fn each_stimulus_is_measured_on_its_own_regions() {
    let data = dataset("participant,stimulus,x,y\nP1,cat,5,5\nP1,cat,55,5\nP1,dog,5,5\nP1,dog,55,5\nP1,owl,5,5\n");
    let regions = json!([
        {"name": "tail", "stimulus": "cat", "ellipse": [0, 0, 10, 10]},
        {"name": "head", "stimulus": "cat", "rectangle": [50, 0, 10, 10]},
        {"name": "head", "stimulus": "dog", "polygon": [[0, 0], [20, 0], [0, 20]]},
    ]);
    let job = analyse("roi", &data, json!({"regions": regions, "frame": [100, 100]})).unwrap();
    assert_eq!(column(&job, "sequences.csv", "letters"), ["ab", "b.", "."]);
    assert_eq!(column(&job, "measures.csv", "region"), ["tail", "head", "head"]);
    assert_eq!(column(&job, "measures.csv", "stationary_entropy_normalised"), ["1", "1", ""]);
    assert_eq!(column(&job, "measures.csv", "dwell_ms"), ["", "", ""], "the file has no durations");
    assert_eq!(job.result["scanpaths_with_entropy"], 2);
    assert!(job.result["warnings"][0].as_str().unwrap().contains("No region lies on 1 of the stimuli"));
}

#[test]
fn saccades_have_no_dwell_and_what_is_left_out_is_counted() {
    let job = of_path(&[(10, 10), (10, 10), (500, 10), (50, 10)], json!({"encoding": "direction", "alphabet": 2}));
    assert_eq!(job.result["sequences"][0]["letters"], "a");
    assert_eq!(column(&job, "measures.csv", "dwell_ms"), ["", ""]);
    assert_eq!(job.result["left_out"], json!({"fixations_outside_frame": 1}));
    assert!(job.result["warnings"][0].as_str().unwrap().starts_with("1 saccade of length zero"));
}

#[test]
fn a_bad_parameter_is_named() {
    let data = dataset("participant,stimulus,x,y\nP1,cat,5,5\nP2,dog,55,9\n");
    for (params, parameter, cure) in [
        (json!({"alphabet": 27}), "alphabet", "2 to 26"),
        (json!({"heatmap_width": 0}), "heatmap_width", "0.005"),
        (json!({"encoding": "drawn"}), "regions", "rectangle"),
        (json!({"stimulus": "catt"}), "stimulus", "Did you mean \"cat\""),
        (json!({"stimulus": "cat", "participant": "P2"}), "participant", "The choices are \"P1\""),
        (json!({"label": "task"}), "label", "participant"),
    ] {
        let error = analyse("roi", &data, params).unwrap_err();
        assert_eq!(error.parameter.as_deref(), Some(parameter));
        assert!(error.detail.contains(cure), "{error}");
    }
}

#[test]
fn dwell_on_real_data_adds_up_to_the_files_own_durations() {
    let Some(path) = shared("gaze/fixations/osie_12_scenes.csv") else { return };
    let data = import_for("roi", &[file(&path)], json!({})).unwrap().dataset;
    let job = analyse("roi", &data, json!({"encoding": "grid_x", "alphabet": 2, "frame": [800, 600]})).unwrap();
    let rows = csv::Reader::from_path(path)
        .unwrap()
        .into_records()
        .map(|row| [4, 5, 7].map(|at| row.as_ref().unwrap()[at].parse::<f64>().unwrap()));
    let right: f64 =
        rows.filter(|[x, y, _]| (0.0..400.0).contains(x) && (0.0..=600.0).contains(y)).map(|[.., ms]| ms).sum();
    assert_eq!(job.result["n"], 180);
    assert_close(job.result["regions"][0]["dwell_ms"].as_f64().unwrap(), right / 180.0, 1e-6);
}
