//! What a lab member does, in a real browser.

use scanlab::analysis;
use scanlab::import::File;
use serde_json::{Value, json};

use super::browser::Browser;
use super::id;
use crate::common::assert_close;
use crate::server::harness::{Database, Server, path_of};
use crate::server::{quick, study};

fn shown(server: &Server, browser: &Browser) -> Value {
    server.get(&format!("/api/v1{}", browser.path())).expect(200)
}

fn upload(browser: &Browser, files: &[File], options: &Value) {
    browser.open("/");
    browser.click("Say how to read them");
    for (option, parts) in options.as_object().unwrap() {
        for (part, value) in parts.as_object().unwrap() {
            browser.fill(&format!("{option}.{part}"), &value.to_string());
        }
    }
    browser.pick(files);
    browser.shows("What was understood");
}

#[test]
fn every_analysis_goes_from_upload_to_report() {
    let server = Server::on_sqlite();
    let Some(browser) = Browser::admin(&server) else { return };
    for (index, entry) in analysis::ALL.iter().enumerate() {
        let example = entry.example();
        browser.as_dark_phone(index % 2 == 1);
        upload(&browser, &example.files, &example.options);
        browser.shows(entry.summary);
        let dataset = shown(&server, &browser);

        // The form is filled in from a job that the API made, so it must carry the example's parameters unchanged.
        let by_api = server.analyse(entry.name, &dataset, &example.params);
        browser.open(&format!("/{}/analyses/{}?from={}", path_of(&dataset), entry.name, id(&by_api)));
        browser.run("document.querySelectorAll('main details').forEach((fold) => fold.open = true)");
        browser.audit();
        browser.follow("Run");
        browser.shows("Methods, for your paper");
        let job = shown(&server, &browser);
        assert_ne!(job["id"], by_api["id"]);
        assert_eq!(job["result"], by_api["result"], "{}", entry.name);
        browser.shows(&job["finding"]["sentence"].as_str().unwrap().replace('`', ""));
        let figures = job["artifacts"].as_array().unwrap().iter().filter(|file| file["media_type"] == "image/png");
        assert_eq!(browser.run("return document.querySelectorAll('figure img').length"), figures.count());
        browser.audit();
    }
}

#[test]
fn regions_are_drawn_moved_and_kept() {
    let server = Server::on_sqlite();
    let Some(browser) = Browser::admin(&server) else { return };
    let example = analysis::find("roi").unwrap().example();
    let dataset = server.upload(&example.files, &example.options);
    browser.open(&format!("/{}", path_of(&dataset)));
    browser.audit();
    browser.follow("Draw regions");
    browser.drag(&[[400.0, 300.0], [100.0, 100.0]]);
    browser.fill("name", "Face");
    browser.run("scrollTo(0, 0)");
    browser.click("Ellipse");
    browser.drag(&[[600.0, 100.0], [800.0, 200.0]]);
    browser.drag(&[[700.0, 150.0], [750.0, 250.0]]);
    browser.click("Polygon");
    for corner in [[900.0, 400.0], [1100.0, 400.0], [1000.0, 600.0], [902.0, 401.0]] {
        browser.drag(&[corner]);
    }
    browser.audit();
    browser.follow("Save the regions");
    assert_eq!(browser.run("return document.querySelectorAll('.region').length"), 3);

    let regions = server.get(&path_of(&dataset)).expect(200)["options"]["regions"].take();
    let drawn = [&regions[0]["rectangle"], &regions[1]["ellipse"], &regions[2]["polygon"][2]];
    let right = [100.0, 100.0, 300.0, 200.0, 650.0, 200.0, 200.0, 100.0, 1000.0, 600.0];
    for (got, right) in itertools::zip_eq(drawn.iter().flat_map(|sides| sides.as_array().unwrap()), right) {
        assert_close(got.as_f64().unwrap(), right, 3.0);
    }
    browser.follow("Back to the dataset");
    browser.follow("Run Regions of interest");
    browser.shows("Methods, for your paper");
    let job = shown(&server, &browser);
    assert_eq!((&job["params"]["encoding"], &job["result"]["regions"][0]["name"]), (&json!("drawn"), &json!("Face")));
}

#[test]
fn a_refused_upload_keeps_its_files_and_a_long_job_can_be_watched_and_cancelled() {
    let server = Server::start(&Database::sqlite(), &["--threads", "1"]);
    let Some(browser) = Browser::admin(&server) else { return };
    browser.click("Say how to read them");
    browser.fill("screen.width_px", "1280");
    browser.run(&format!(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File([{}], 'study.csv'));
         document.querySelector('.drop p').dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true}}))",
        json!(String::from_utf8_lossy(&study()[0].bytes))
    ));
    browser.shows("give both");
    browser.audit();
    browser.fill("screen.height_px", "800");
    browser.follow("Upload");
    let dataset = shown(&server, &browser);
    assert_eq!(dataset["summary"]["scanpaths"], 64);

    browser.follow("Set up Sequence SVM");
    browser.click(browser.run("return document.querySelector('main summary').textContent").as_str().unwrap());
    browser.choose("model", "best_cell");
    browser.shows(r#""params":{"model":"best_cell"}"#);
    // The bar moves after each cell. With many more permutations, a busy machine takes a minute over the first.
    browser.fill("permutations", "499");
    browser.follow("Run");
    browser.run("window.first = document.querySelector('progress').value");
    browser.until("document.querySelector('progress').value > window.first && progress.innerText.includes('left')");
    browser.follow("Cancel the job");
    browser.shows("was cancelled");
}

#[test]
fn the_other_pages_suit_every_reader() {
    let server = Server::on_sqlite();
    let Some(browser) = Browser::admin(&server) else { return };
    let dataset = server.upload(&study(), &json!({}));
    let mut params = quick();
    let job = server.analyse("sequence_svm", &dataset, &params);
    params["seed"] = 1.into();
    server.analyse("sequence_svm", &dataset, &params);
    let (data, project) = (path_of(&dataset), dataset["project"].as_str().unwrap());
    let pages = [
        format!("{data}/reading"),
        format!("{data}/delete"),
        format!("projects/{project}"),
        data,
        String::new(),
        "datasets".into(),
        "projects".into(),
        "people".into(),
        "queue".into(),
        "account".into(),
        "sign-in".into(),
        "nothing".into(),
        "jobs".into(),
    ];
    for (index, page) in pages.iter().enumerate() {
        browser.as_dark_phone(index % 2 == 1);
        browser.open(&format!("/{page}"));
        browser.audit();
    }
    browser.run("document.querySelectorAll('[name=job]').forEach((box) => box.click())");
    browser.follow("Compare");
    assert_eq!(browser.run("return document.querySelector('[aria-label=Differences] tbody').innerText"), "Seed\t1\t0");
    browser.audit();
    browser.open(&format!("/{}", path_of(&job)));
    browser.pick(&study());
    browser.shows("Download predictions.csv");
    assert_eq!(browser.run("return document.querySelectorAll('[aria-label=Answers] tbody tr').length"), 64);
    browser.audit();

    let saved = server.get(&format!("{}/report.html", path_of(&job))).text();
    assert!(!saved.contains("href=") && !saved.contains("<script"));
    let figures = job["artifacts"].as_array().unwrap().iter().filter(|file| file["media_type"] == "image/png").count();
    assert_eq!(
        [saved.matches("src=").count(), saved.matches("src=\"data:image/svg+xml;base64,PHN2Zy").count()],
        [figures; 2]
    );
}
