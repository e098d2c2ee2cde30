//! The forms that follow from schemas, with no script.

use proptest::prelude::*;
use reqwest::Method;
use scanlab::import::File;
use serde_json::{Value, json};

use super::guest::{Guest, between, unescaped};
use super::id;
use crate::common::seeded;
use crate::server::harness::{ADMIN_TOKEN, Database, Reply, Server, form, path_of};
use crate::server::study;

/// The request in the page's curl command, as a shell would pass it on.
fn command_of(page: &Reply) -> Value {
    let command = unescaped(between(&page.text(), "<pre>", "</pre>"));
    let script = format!("curl() {{ printf %s \"$6\"; }}; {command}");
    serde_json::from_slice(&std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout).unwrap()
}

/// With no workers, so that jobs stay as they were submitted.
fn lab() -> (Server, Guest, String) {
    let server = Server::start(&Database::sqlite(), &["--workers", "0"]);
    let (admin, dataset) = (Guest::admin(&server), server.upload(&study(), &json!({})));
    (server, admin, format!("/{}/analyses/sequence_svm", path_of(&dataset)))
}

#[test]
fn numbers_are_read_as_people_type_them_or_refused() {
    let (_server, admin, path) = lab();
    let preview = |name, text| admin.post(&path, &[(name, text), ("preview", "yes")]);
    for (name, text, right) in [
        ("alphabet", " 3 to 9 ", json!({"min": 3, "max": 9})),
        ("alphabet", "3–9", json!({"min": 3, "max": 9})),
        ("alphabet", "2 - 4; 8", json!([2, 3, 4, 8])),
        ("alphabet", "2,4", json!([2, 4])),
        ("alphabet", "2-26", Value::Null),
        ("frame", "1280 x 800", json!([1280, 800])),
        ("frame", "1280,800", json!([1280, 800])),
        ("frame", "[1280, 800]", json!([1280, 800])),
        ("c", "0.1,1", json!([0.1, 1])),
        ("c", "1e-2", json!(0.01)),
        ("c", "1.0", Value::Null),
        ("hotspot_width", "0,025", json!(0.025)),
        ("seed", "18446744073709551615", json!(u64::MAX)),
        ("hold_out_stimuli", "false", json!(false)),
    ] {
        assert_eq!(command_of(&preview(name, text))["params"][name], right, "{name}: {text}");
    }
    for (name, text) in [("c", "1,5"), ("c", "0,1; 1,5"), ("permutations", "1,000")] {
        preview(name, text).shows(422, "can be read in two ways");
    }
    preview("alphabet", "2 to 99999999999").shows(422, "Write a whole number");
    preview("seed", "NaN").shows(422, "Write a number");
}

#[test]
fn a_mistake_stands_beside_its_field_and_nothing_is_retyped() {
    let (_server, admin, path) = lab();
    let page = admin.post(&path, &[("label", "stimulus"), ("ngram", "1 to 40"), ("encodings", "grid"), ("seed", "7")]);
    assert!(between(&page.text(), r#"id="field-ngram-about""#, "</div>").contains("from 1 to 10"));
    for kept in
        [r#"value="1 to 40""#, r#"value="grid" checked"#, r#"value="7""#, r#"value="stimulus" selected"#, " open>"]
    {
        page.shows(422, kept);
    }
}

#[test]
fn running_again_starts_from_what_was_asked_and_its_command_works() {
    let (server, admin, path) = lab();
    let fields = [
        ("seed", "7"),
        ("where.column", "onset_ms"),
        ("where.test", "min"),
        ("where.values", "100"),
        ("where.column", "onset_ms"),
        ("where.test", "max"),
        ("where.values", "9000"),
    ];
    let job = server.get(&format!("/api/v1{}", admin.post(&path, &fields).sent_to())).expect(200);
    let again = admin.get(&format!("{path}?from={}", id(&job)));
    // Filled-in defaults, such as `hold_out_stimuli`, would be wrong for another label.
    assert_eq!(command_of(&again)["params"], json!({"seed": 7, "where": {"onset_ms": {"min": 100, "max": 9000}}}));
    again.shows(200, r#"value="max" selected"#);
    let command = unescaped(between(&again.text(), "<pre>", "</pre>"));
    assert!(command.ends_with(&format!("'{}/api/v1/jobs?wait=60'", server.origin)));
    let twin = server.with_token(Some(ADMIN_TOKEN)).post("jobs", &command_of(&again)).expect(202);
    assert_eq!(twin["params"], job["params"]);
}

#[test]
fn ticking_a_column_of_titles_asks_for_their_words() {
    let server = Server::on_sqlite();
    let (admin, example) = (Guest::admin(&server), scanlab::analysis::find("cluster").unwrap().example());
    let dataset = server.upload(&example.files, &example.options);
    let path = format!("/{}/analyses/cluster", path_of(&dataset));
    let page = admin.post(&path, &[("features", "title"), ("features", "artist"), ("preview", "yes")]);
    assert_eq!(command_of(&page)["params"], json!({"features": [{"text": "title"}, "artist"]}));

    let params = json!({"features": ["title"], "k": 2});
    let job = server.analyse("cluster", &dataset, &params);
    assert!(job["result"]["notes"].to_string().contains("For its words"), "{}", job["result"]["notes"]);
    admin.get(&format!("{path}?from={}", id(&job))).shows(200, r#">["title"]</textarea>"#);
}

#[test]
fn a_prediction_shows_its_timeline_as_a_table_and_classes_as_they_are_spelt() {
    let server = Server::on_sqlite();
    let csv = String::from_utf8(study()[0].bytes.to_vec()).unwrap().replace("search", "task_c");
    let files = [File::new("study.csv", csv)];
    let job = server.analyse("document_type", &server.upload(&files, &json!({})), &json!({"permutations": 0}));
    let admin = Guest::admin(&server);
    let request = admin.request(Method::POST, &format!("/{}/predict", path_of(&job)));
    let page = admin.send(request.multipart(form(&files, &[])));
    page.shows(200, "<dt>Minutes</dt><dd><dl class=\"facts\"><dt>explore</dt>");
    page.shows(200, r#"<th scope="col">start_ms</th>"#);
    assert!(!page.text().contains("Task C"));
}

#[test]
fn any_values_reach_the_command_as_they_were_typed() {
    let (_server, admin, path) = lab();
    proptest!(seeded(24), |(values in prop::collection::vec("[a-c ,;'\"$`<&\\\\é]{0,8}", 1..4))| {
        let typed: Vec<_> = values.iter().map(|value| format!("\"{}\"", value.replace('"', "\"\""))).collect();
        let fields = [("where.column", "label"), ("where.test", "not"), ("where.values", &typed.join(" , ")), ("preview", "yes")];
        prop_assert_eq!(&command_of(&admin.post(&path, &fields))["params"], &json!({"where": {"label": {"not": values}}}));
    });
}

#[test]
fn a_table_becomes_fixations_without_a_second_upload() {
    let server = Server::on_sqlite();
    let admin = Guest::admin(&server);
    let file = File::new("odd.csv", "wer;quer;hoch;wann\na;10;20;0,5\na;30;40;1,5\nb;50;60;0,5\n");
    let page = admin
        .send(admin.request(Method::POST, "/datasets").multipart(form(&[file], &[("name", "")])))
        .sent_to()
        .to_owned();
    let (reading, api) = (format!("{page}/reading"), format!("/api/v1{page}"));
    assert_eq!(server.get(&api).expect(200)["kind"], "table");
    admin.get(&format!("{reading}?kind=fixations")).shows(200, r#"<option value="quer">"#);
    let mut fields = vec![("kind", "fixations"), ("columns.participant", "wer"), ("columns.x", "quer")];
    admin.post(&reading, &fields).shows(422, r#"value="quer" selected"#);
    fields.extend([("columns.y", "hoch"), ("columns.onset_ms", "wann"), ("units.onset_ms", "s")]);
    admin.post(&reading, &[&fields[..], &[("screen.width_px", "800"), ("screen.height_px", "600")]].concat()).sent_to();
    assert!(server.get(&format!("{api}/data.csv")).text().contains(",30,40,1500"));

    let region = [("name", "left"), ("shape", "polygon"), ("coordinates", "0, 0; 40, 0; 40, 90"), ("scope", "all")];
    let save = |version| admin.post(&format!("{page}/regions"), &[&region[..], &[("version", version)]].concat());
    save("1").shows(409, "0, 0; 40, 0; 40, 90");
    save("2").sent_to();
    admin.post(&reading, &fields).sent_to();
    let options = json!({
        "columns": {"participant": "wer", "x": "quer", "y": "hoch", "onset_ms": "wann"},
        "units": {"onset_ms": "s"},
        "regions": [{"name": "left", "polygon": [[0.0, 0.0], [40.0, 0.0], [40.0, 90.0]]}],
    });
    assert_eq!(server.get(&api).expect(200)["options"], options);
}

#[test]
fn users_text_stays_text() {
    const TAG: &str = "<mark>";
    let server = Server::on_sqlite();
    let admin = Guest::admin(&server);
    let csv = String::from_utf8(study()[0].bytes.to_vec()).unwrap();
    let csv = csv.replace("search", &format!("={TAG}")).replace("explore", &format!("={TAG}!"));
    let csv = csv.replace("scene", TAG).replace("label", TAG);
    let files = [File::new(format!("{TAG}.csv"), csv)];
    let project = server.post("projects", &json!({"name": TAG})).expect(201);
    server.post("users", &json!({"name": TAG, "project": project["id"]})).expect(201);
    let dataset = server.post_form("datasets", &files, &[("project", id(&project))]).expect(201);
    let mut params = crate::server::quick();
    params["label"] = TAG.into();
    let (data, job) = (path_of(&dataset), path_of(&server.analyse("sequence_svm", &dataset, &params)));
    let paths = [
        data.clone(),
        format!("{data}/reading"),
        format!("{data}/regions"),
        format!("{data}/delete"),
        format!("{data}/analyses/roi"),
        job.clone(),
        format!("jobs/compare?job={0}&job={0}", &job[5..]),
        format!("api/v1/{job}/report.html"),
        format!("api/v1/{job}/artifacts/confusion.svg"),
        format!("projects/{}", id(&project)),
        "jobs".into(),
        "people".into(),
        "queue".into(),
        String::new(),
    ];
    let predicted = admin.send(admin.request(Method::POST, &format!("/{job}/predict")).multipart(form(&files, &[])));
    let download =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, between(&predicted.text(), "base64,", "\""));
    assert!(String::from_utf8(download.unwrap()).unwrap().contains(&format!(",'={TAG}")));
    for page in paths.iter().map(|path| admin.get(&format!("/{path}"))).chain([predicted]) {
        page.shows(200, TAG);
        assert!(!page.text().contains(TAG), "{}", page.text());
    }
}
