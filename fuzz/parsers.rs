//! Feeds one of our parsers, named by `PARSER`. It may refuse anything, but must not panic or hang.
#![no_main]

use std::sync::LazyLock;

use scanlab::dataset::Kind;
use scanlab::import::{File, Options, import};
use scanlab::{analysis, features, json, portal};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));

/// Some formats are several files, so an input is cut into files at each line `=== NAME`.
fn files(input: &[u8]) -> Vec<File> {
    let mut parts = vec![("data".to_owned(), Vec::new())];
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        match (line.strip_prefix(b"=== "), parts.last_mut()) {
            (None, Some((_, bytes))) => bytes.extend(line),
            (name, _) => parts.push((String::from_utf8_lossy(name.unwrap_or_default()).trim().into(), Vec::new())),
        }
    }
    parts.into_iter().filter(|(_, bytes)| !bytes.is_empty()).map(|(name, bytes)| File::new(name, bytes)).collect()
}

fn read(input: &[u8], kinds: &[Kind]) {
    if let Ok(imported) = import(&files(input), kinds, &Options::default()) {
        imported.dataset.summary();
        imported.dataset.table().to_csv();
    }
}

/// What users type: addresses, sizes of artworks, options and parameters.
fn parse(text: &str) {
    portal::Located::parse(text).ok();
    text.parse::<portal::AllowedHost>().ok();
    text.split_once(' ').map(|(pattern, name)| portal::matches(pattern, name));
    features::dimensions::height_and_width(text);
    if let Ok(object) = json::parse_object("params", text) {
        json::typed::<Options>(&object).ok();
        analysis::ALL.iter().for_each(|entry| drop(entry.check(&object)));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| match PARSER.as_str() {
    "gaze" => read(input, &[Kind::Fixations, Kind::Samples]),
    "gestures" => read(input, &[Kind::Gestures]),
    "table" => read(input, &[Kind::Table]),
    "any" => read(input, &[]),
    "text" => parse(&String::from_utf8_lossy(input)),
    other => panic!("there is no parser {other}"),
});
