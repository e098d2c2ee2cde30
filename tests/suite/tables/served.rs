//! Both analyses through a real server, from an upload to answers for new data.

use scanlab::analysis;
use scanlab::import::File;
use serde_json::json;

use crate::server::harness::{Server, path_of};

#[test]
fn an_upload_gives_figures_and_a_model_that_predicts() {
    let server = Server::on_sqlite();
    let work = File::new("new.json", r#"[{"title": "Distant Hills", "height_cm": 40, "width_cm": 60}]"#);
    let face = analysis::find("classify").unwrap().example().files.remove(0);
    for (name, figure, new, label) in
        [("cluster", "clusters", work, "landscape"), ("classify", "mistakes", face, "happy")]
    {
        let example = analysis::find(name).unwrap().example();
        let params = if name == "classify" { json!({"permutations": 0}) } else { example.params };
        let job = path_of(&server.analyse(name, &server.upload(&example.files, &example.options), &params));
        for figure in [figure, "confusion"] {
            assert!(server.get(&format!("{job}/artifacts/{figure}.png")).bytes.starts_with(b"\x89PNG"), "{figure}");
        }
        let reply = server.post_form(&format!("{job}/predict"), &[new], &[]).expect(200);
        assert_eq!(reply["predictions"][0]["label"], label);
    }
}
