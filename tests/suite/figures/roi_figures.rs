//! The figures of `roi`.

use image::RgbImage;
use itertools::Itertools;
use scanlab::analysis::{self, Content, Focus};
use scanlab::dataset::Dataset;
use scanlab::figure::Figure;
use scanlab::import::File;
use serde_json::json;

use super::page::{Page, pixels};
use super::roi::dataset;
use super::specimens::HOSTILE;
use crate::common::{Finished, analyse, assert_close, import_for};

fn figures(job: &Finished) -> Vec<(&str, &Figure)> {
    let artifacts = job.output.artifacts.iter();
    artifacts
        .filter_map(|own| if let Content::Figure(figure) = &own.content { Some((&*own.name, &**figure)) } else { None })
        .collect()
}

fn example() -> Dataset {
    let example = analysis::find("roi").unwrap().example();
    import_for("roi", &example.files, example.options).unwrap().dataset
}

/// The middle of the pixels that pass `test` left of the colour bar, in the page's units.
fn middle_of(figure: &Figure, test: impl Fn([u8; 3]) -> bool) -> [f32; 2] {
    let page = Page::of(figure);
    let (picture, edge) = (pixels(figure, Some(page.size[0] as u32)), page.find("100")[0] as u32);
    let found = picture.enumerate_pixels().filter(|(x, _, pixel)| *x < edge && test(pixel.0)).collect_vec();
    assert!(!found.is_empty());
    [0, 1].map(|axis| found.iter().map(|(x, y, _)| [*x, *y][axis] as f32).sum::<f32>() / found.len() as f32)
}

/// Known fault 15. The picture's top left quarter is green.
#[test]
fn the_heat_map_the_scanpath_and_the_picture_agree_on_where_the_top_left_is() {
    let mut png = std::io::Cursor::new(Vec::new());
    let picture = RgbImage::from_fn(100, 100, |x, y| if x < 50 && y < 50 { [200, 255, 200] } else { [255; 3] }.into());
    picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let files = [File::new("a.csv", "participant,stimulus,x,y\nP1,s,10,10\n"), File::new("s.png", png.into_inner())];
    let data = import_for("roi", &files, json!({})).unwrap().dataset;
    assert!(analyse("roi", &data, json!({})).unwrap_err().detail.contains("`frame`: [100, 100]"));

    let job = analyse("roi", &data, json!({"frame": [100, 100]})).unwrap();
    for (name, figure) in &figures(&job)[..2] {
        let page = Page::of(figure);
        let ([left, right], [top, bottom]) =
            (["0", "100"].map(|tick| page.all(tick)[0][0]), ["0", "100"].map(|tick| page.all(tick)[1][1]));
        assert!(top < bottom, "{name}: y grows downwards");
        let on_stimulus = |[x, y]: [f32; 2]| [100.0 * (x - left) / (right - left), 100.0 * (y - top) / (bottom - top)];
        let mark = on_stimulus(middle_of(figure, |[_, green, blue]| blue > green.saturating_add(20)));
        assert!(mark.iter().all(|at| (at - 10.0).abs() < 1.5), "{name}: the fixation is at {mark:?}");
        let quarter = on_stimulus(middle_of(figure, |[red, green, _]| green > 240 && green > red.saturating_add(25)));
        assert!(quarter.iter().all(|at| (at - 25.0).abs() < 2.0), "{name}: the green is at {quarter:?}");
    }
}

#[test]
fn the_heat_maps_table_is_a_gaussian_weighted_by_duration() {
    let data = dataset("participant,trial,x,y,duration_ms\nP1,1,30,30,300\nP1,1,70,70,100\n");
    let job = analyse("roi", &data, json!({"frame": [100, 100]})).unwrap();
    let cells = job
        .table("heatmap.csv")
        .iter()
        .map(|row| ["x", "density"].map(|name| row[name].parse::<f64>().unwrap()))
        .collect_vec();
    let peak =
        |left: bool| cells.iter().filter(|[x, _]| (*x < 50.0) == left).map(|[_, density]| *density).fold(0.0, f64::max);
    // Three quarters of the time, under a bell of SD 2, against an even spread over 100 x 100.
    assert_close(peak(true), 0.75 * 10_000.0 / (std::f64::consts::TAU * 4.0), 1.0);
    assert_close(peak(true) / peak(false), 3.0, 1e-3);
}

#[test]
fn redrawing_gives_what_the_parameters_would() {
    let (data, entry) = (example(), analysis::find("roi").unwrap());
    let focus = Focus { stimulus: Some("scene2".into()), participant: Some("P03".into()) };
    for encoding in ["hotspot", "duration"] {
        let everyone = analyse("roi", &data, json!({"encoding": encoding})).unwrap();
        let one =
            analyse("roi", &data, json!({"encoding": encoding, "stimulus": "scene2", "participant": "P03"})).unwrap();
        assert_eq!(one.result["shown"], json!({"stimulus": "scene2", "participant": "P03", "scanpaths": 1}));
        assert_eq!(one.result["sequences"], everyone.result["sequences"]);
        assert_eq!(
            figures(&one).iter().map(|(name, _)| *name).collect_vec(),
            ["scanpath", "heatmap", "transitions", "scarf"]
        );
        for (name, figure) in figures(&one) {
            let again = entry.redraw(&data, everyone.params.as_object().unwrap(), name, &focus).unwrap();
            assert!(json!(again) == json!(figure), "{encoding}: {name}");
            assert!(Page::of(&again).text().contains("on scene2, participant P03"));
        }
    }
}

#[test]
fn every_encodings_figures_are_legible() {
    let data = example();
    for (encoding, alphabet) in [("grid", 26), ("percentile_y", 4), ("hotspot", 9), ("amplitude", 3), ("direction", 8)]
    {
        let job = analyse("roi", &data, json!({"encoding": encoding, "alphabet": alphabet})).unwrap();
        figures(&job)
            .into_iter()
            .for_each(|(name, figure)| Page::of(figure).assert_legible(&format!("{encoding} {name}")));
    }
}

#[test]
fn hostile_names_stay_text_in_figures_and_tables() {
    let name = HOSTILE[0];
    let data = dataset(&format!("participant,stimulus,label,x,y\n{name},{name},=1+1,5,5\nP2,{name},{name},55,9\n"));
    let job =
        analyse("roi", &data, json!({"regions": [{"name": "@SUM(A1)<b>", "rectangle": [0, 0, 50, 50]}]})).unwrap();
    for (own, figure) in figures(&job) {
        let page = Page::of(figure);
        page.assert_legible(own);
        assert!(page.text().contains(name) && !page.svg.contains("<script") && !page.svg.contains("<b>"), "{own}");
    }
    let row = job.table("measures.csv").into_iter().find(|row| row["participant"] == name).unwrap();
    assert_eq!([&row["label"], &row["region"]], ["'=1+1", "'@SUM(A1)<b>"]);
}
