//! The model that a job keeps, which places new rows in its clusters.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rows::{Scaler, values};
use crate::dataset::Table;
use crate::error::Result;
use crate::features::encoder::Encoder;
use crate::features::names::predictions;
use crate::json::Object;
use crate::learn::cluster::Rule;
use crate::progress::Progress;

#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub encoder: Encoder,
    pub scaler: Scaler,
    pub rule: Rule,
    /// The cluster at each position of the rule.
    pub numbers: Vec<Option<u32>>,
    /// What each cluster is called: its class if the job had a label, and otherwise its number.
    pub labels: Vec<Option<String>>,
}

impl Stored {
    pub fn predict(&self, table: &Table, progress: &Progress) -> Result<Object> {
        let table = &self.encoder.completed(table);
        let usable = self.encoder.usable_for_prediction(table)?;
        let scaled = self.scaler.apply(&values(&self.encoder, &usable, &usable.rows)?);
        let answer = |place: usize| {
            let cluster = self.numbers[place];
            json!({"label": cluster.and_then(|cluster| self.labels[cluster as usize].as_ref()), "cluster": cluster})
        };
        let answers = self.rule.place(scaled.view(), progress)?.into_iter().map(answer);
        Ok(predictions(table, usable.rows.iter().copied().zip(answers), &usable.faults))
    }
}
