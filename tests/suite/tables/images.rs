//! Photographs: their import, their alignment, and answers for new ones.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, imageops};
use itertools::Itertools;
use scanlab::dataset::{Dataset, Images};
use scanlab::error::Code;
use scanlab::features::simulate::{EXPRESSIONS, face};
use scanlab::import::File;
use serde_json::json;

use super::importing::{tidy, zipped};
use super::{assert_refused, has_note, number, predict, read, run};

fn saved(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn png(picture: GrayImage) -> Vec<u8> {
    saved(picture, ImageFormat::Png)
}

fn images(files: &[File]) -> Images {
    match read(files).unwrap().dataset {
        Dataset::Images(images) => images,
        other => panic!("read as {}", other.kind()),
    }
}

#[test]
fn folders_name_the_classes_in_a_zip_from_any_system() {
    let red = saved(RgbImage::from_pixel(30, 20, Rgb([255, 0, 0])), ImageFormat::Png);
    let entries = [
        ("set\\glad\\a.PNG", red),
        ("set/glad/b.jpg", saved(GrayImage::from_pixel(800, 400, Luma([200])), ImageFormat::Jpeg)),
        ("set/fa\u{302}che\u{301}/c.pgm", b"P2\n2 1\n100\n20 100\n".to_vec()),
        ("set/glad/broken.png", png(face(1, 0, 0))[..60].to_vec()),
        ("__MACOSX/set/glad/._a.PNG", vec![0, 5, 22, 7]),
        ("set/.DS_Store", vec![0]),
        ("set/glad/Thumbs.db", vec![0]),
    ];
    let imported = read(&[zipped(entries)]).unwrap();
    assert_eq!(
        tidy(&imported).lines().map(|line| line.rsplit('/').next().unwrap()).collect_vec(),
        ["file,label", "c.pgm,fâché", "a.PNG,glad", "b.jpg,glad"]
    );
    assert_eq!(json!(imported.audit.left_out), json!({"unreadable_image": 1}));
    let Dataset::Images(images) = imported.dataset else { panic!("not images") };
    let firsts = images
        .photographs
        .iter()
        .map(|photograph| (photograph.whole.dimensions(), photograph.whole[(0, 0)].0[0]))
        .collect_vec();
    assert_eq!(firsts, [((2, 1), 51), ((30, 20), 76), ((384, 192), 200)]);
}

#[test]
fn a_photograph_is_turned_as_its_exif_data_says() {
    let (stored, mut jpeg) = (GrayImage::from_fn(32, 16, |x, _| Luma([if x < 16 { 255 } else { 0 }])), Vec::new());
    let mut encoder = JpegEncoder::new(&mut jpeg);
    // One entry: orientation 6, a quarter turn clockwise.
    encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".to_vec()).unwrap();
    stored.write_with_encoder(encoder).unwrap();
    let upright = &images(&[File::new("a.jpg", jpeg)]).photographs[0].whole;
    assert_eq!(upright.dimensions(), (16, 32));
    assert!(upright[(8, 4)].0[0] > 240 && upright[(8, 28)].0[0] < 15);
}

#[test]
fn a_manifest_is_matched_however_it_writes_paths() {
    let with_manifest = |manifest: &str| {
        let pictures =
            ["set/a/1.png", "set/b/1.png", "set/b/2.png", "set/b/3.png"].map(|name| (name, png(face(1, 0, 0))));
        read(&[zipped(pictures.into_iter().chain([("set/manifest.csv", manifest.into())]))])
    };
    let imported = with_manifest("Filename;Emotion;Subject;age\na\\1.png;glad;01;30\nC:\\Data\\set\\b\\1.PNG;sad;02;41\n2;sad;01;30\ngone.png;sad;03;22\n").unwrap();
    assert_eq!(
        tidy(&imported),
        "file,label,person,age\nset/a/1.png,glad,01,30\nset/b/1.png,sad,02,41\nset/b/2.png,sad,01,30\n"
    );
    assert_eq!(json!(imported.audit.left_out), json!({"image_not_found": 1, "image_not_in_manifest": 1}));
    assert!(with_manifest("file,label\n1.png,glad\n").unwrap_err().detail.contains("Give its folder too"));
    assert!(with_manifest("file,label\n2.png,glad\nb/2.png,sad\n").unwrap_err().detail.contains("on line 2 too"));
}

#[test]
fn an_image_past_the_limit_is_refused_by_its_header() {
    let error = read(&[File::new("huge.pgm", &b"P5\n40000 40000\n255\n\0\0"[..])]).unwrap_err();
    assert!(error.code == Code::TooLarge && error.detail.contains("40000 x 40000"), "{error}");
}

/// Faces with no expression to tell, whose place in the frame gives away the label.
fn framed_by_label(with_eyes: bool) -> Dataset {
    let (mut manifest, mut files) =
        (String::from("file,label,person,left_eye_x,left_eye_y,right_eye_x,right_eye_y\n"), Vec::new());
    for (person, (label, top)) in (0..12).cartesian_product([("high", 0), ("low", 32)]) {
        let mut picture = GrayImage::from_pixel(80, 80, Luma([80]));
        imageops::overlay(&mut picture, &face(person, 1, 0), 16, top);
        let eyes = if with_eyes { format!("33,{0},47,{0}", top + 18) } else { ",,,".into() };
        manifest += &format!("{label}{person}.png,{label},p{person},{eyes}\n");
        files.push(File::new(format!("{label}{person}.png"), png(picture)));
    }
    files.push(File::new("manifest.csv", manifest));
    read(&files).unwrap().dataset
}

#[test]
fn the_border_baseline_shows_framing_and_alignment_removes_it() {
    let params = json!({"features": "pixels", "permutations": 0});
    let framed = run("classify", &framed_by_label(false), params.clone());
    assert!(framed.result["baselines"]["border"] == 1.0 && has_note(&framed, "edges alone"));
    assert_refused("classify", &framed_by_label(false), json!({"align": true}), "no image has its eyes");

    let data = framed_by_label(true);
    let aligned = run("classify", &data, params);
    assert_eq!(aligned.params["align"], true);
    assert!(number(&aligned.result["accuracy"]) < 0.7 && !has_note(&aligned, "edges alone"), "{}", aligned.result);
    assert!(
        predict("classify", &data, &aligned, &framed_by_label(false)).unwrap_err().detail.contains("eyes' positions")
    );
}

#[test]
fn new_photographs_of_another_size_get_answers() {
    let (data, _) = super::example("classify");
    let job = run("classify", &data, json!({"permutations": 0}));
    let enlarged = |expression| imageops::resize(&face(99, expression, 0), 120, 120, imageops::FilterType::CatmullRom);
    let new = [0, 2].map(|expression| File::new(format!("{expression}.png"), png(enlarged(expression))));
    let reply = predict("classify", &data, &job, &read(&new).unwrap().dataset).unwrap();
    for (answer, expression) in reply["predictions"].as_array().unwrap().iter().zip_eq([0, 2]) {
        assert_eq!(
            (&answer["id"], &answer["label"]),
            (&json!(format!("{expression}.png")), &json!(EXPRESSIONS[expression]))
        );
    }
}
