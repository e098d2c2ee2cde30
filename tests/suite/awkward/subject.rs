//! Each analysis with each kind of data that it takes, as a table that a test can spoil.

use itertools::Itertools;
use scanlab::analysis::schema::standalone_params;
use scanlab::analysis::{self, Entry, Example};
use scanlab::dataset::Kind;
use scanlab::error::Result;
use scanlab::import::{File, Imported, import};
use scanlab::json;
use serde_json::{Value, json};

use crate::common::{Finished, analyse, import_for};

const PEOPLE: usize = 6;

#[derive(Clone)]
pub struct Subject {
    pub entry: &'static Entry,
    pub kind: Kind,
    /// It has `participant` and `label`, whatever the example calls them.
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub params: Value,
    table_name: String,
    pictures: Vec<File>,
    options: Value,
}

pub fn all() -> Vec<Subject> {
    let examples = analysis::ALL.iter().map(|entry| {
        let example = entry.example();
        (entry.name, import_for(entry.name, &example.files, example.options.clone()).unwrap().dataset.kind(), example)
    });
    let examples = examples.collect_vec();
    let subject = |entry: &'static Entry, kind: Kind| {
        let fitting = examples.iter().filter(|(_, own, _)| *own == kind);
        let (owner, _, example) = fitting.min_by_key(|(owner, ..)| *owner != entry.name).unwrap();
        Subject::new(entry, kind, example, if *owner == entry.name { example.params.clone() } else { json!({}) })
    };
    analysis::ALL.iter().flat_map(|entry| entry.kinds.iter().map(move |&kind| subject(entry, kind))).collect()
}

/// Less work of the same kind.
fn quicker(analysis: &str) -> Value {
    match analysis {
        "sequence_svm" => json!({"alphabet": [3, 5], "ngram": [1, 3]}),
        "document_type" => json!({"window": 20, "step": 100}),
        "prototypes" => json!({"recognizers": "penny_pincher", "k": 2, "evaluations": 50, "folds": 2}),
        "classify" => json!({"c": 1}),
        _ => json!({}),
    }
}

impl Subject {
    fn new(entry: &'static Entry, kind: Kind, example: &Example, mut params: Value) -> Self {
        let (tables, pictures): (Vec<_>, _) =
            example.files.iter().cloned().partition(|file| file.name.ends_with(".csv"));
        let mut reader = csv::Reader::from_reader(&tables[0].bytes[..]);
        let usual = |name| match name {
            "person" | "artist" => "participant",
            "motive" => "label",
            name => name,
        };
        let header = reader.headers().unwrap().iter().map(|name| usual(name).to_owned()).collect();
        let rows = reader.deserialize().map(Result::unwrap).collect();

        let settings = params.as_object_mut().unwrap();
        settings.remove("label");
        settings.extend(quicker(entry.name).as_object().unwrap().clone());
        if standalone_params(entry)["properties"]["permutations"].is_object() {
            params["permutations"] = 19.into();
        }
        let (table_name, options) = (tables[0].name.clone(), example.options.clone());
        let mut subject = Self { entry, kind, header, rows, params, table_name, pictures, options };
        subject.keep_people(PEOPLE);
        if !subject.header.contains(&"label".into()) {
            let trial = subject.column("trial");
            subject.add_column("label", |row| format!("task {}", row[trial]));
        }
        subject
    }

    pub fn name(&self) -> String {
        format!("{} on {}", self.entry.name, self.kind)
    }

    pub fn column(&self, name: &str) -> usize {
        self.header.iter().position(|own| own == name).expect(name)
    }

    /// The columns of what was measured. Those of images are their pixels.
    pub fn measures(&self) -> &'static [&'static str] {
        match self.kind {
            Kind::Fixations | Kind::Samples | Kind::Gestures => &["x", "y"],
            Kind::Table => &["height_cm", "width_cm"],
            Kind::Images => &[],
        }
    }

    pub fn keep_people(&mut self, count: usize) {
        let at = self.column("participant");
        let people = self.rows.iter().map(|row| row[at].clone()).unique().take(count).collect_vec();
        self.rows.retain(|row| people.contains(&row[at]));
    }

    pub fn add_column(&mut self, name: &str, value: impl Fn(&[String]) -> String) {
        self.header.push(name.into());
        self.rows.iter_mut().for_each(|row| row.push(value(row)));
    }

    pub fn fill(&mut self, column: &str, value: &str) {
        let at = self.column(column);
        self.rows.iter_mut().for_each(|row| row[at] = value.into());
    }

    pub fn make_pictures_alike(&mut self) {
        let Some(first) = self.pictures.first().cloned() else { return };
        self.pictures.iter_mut().for_each(|picture| picture.bytes = first.bytes.clone());
    }

    /// The rows of each scanpath, recording or gesture. In a table, each row stands alone.
    pub fn cases(&self) -> Vec<Vec<Vec<String>>> {
        let key = match self.kind {
            Kind::Fixations | Kind::Samples => vec![self.column("participant"), self.column("trial")],
            Kind::Gestures | Kind::Table | Kind::Images => vec![0],
        };
        self.rows.chunk_by(|a, b| key.iter().all(|&at| a[at] == b[at])).map(<[_]>::to_vec).collect()
    }

    pub fn import(&self) -> Result<Imported> {
        let mut table = csv::Writer::from_writer(Vec::new());
        std::iter::once(&self.header).chain(&self.rows).for_each(|row| table.write_record(row).unwrap());
        let files = [&self.pictures[..], &[File::new(&self.table_name, table.into_inner().unwrap())]].concat();
        import(&files, &[self.kind], &json::typed(self.options.as_object().unwrap())?)
    }

    pub fn run(&self) -> Result<Finished> {
        analyse(self.entry.name, &self.import()?.dataset, self.params.clone())
    }
}
