//! What an experiment's messages say about each trial.

use indexmap::IndexMap;
use itertools::Itertools;

use super::blocks::Block;
use crate::dataset::{Column, simplified};
use crate::import::Options;
use crate::import::tracker::reading::Trial;

/// The tracker's own reports, and Data Viewer's drawing commands.
#[rustfmt::skip]
const ROUTINE: [&str; 13] = [
    "!", "RECCFG", "ELCL", "THRESHOLDS", "VALIDATE", "DRIFTCORRECT", "RETRACE_INTERVAL", "PUPIL_DATA_TYPE", "CAMERA_LENS",
    "FRAMERATE", "TRACKER_TIME", "ERROR", "SYNCTIME",
];
const STIMULUS_WORDS: [&str; 6] = ["stimulus", "stim", "image", "img", "picture", "pic"];
/// Past these, further variables are kept as plain messages, and further messages only counted.
const MAX_VARIABLES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 20_000;

#[derive(Default)]
pub struct Notes {
    pub variables: IndexMap<String, String>,
    /// How many of the variables came before START.
    leading: usize,
    image: Option<String>,
    messages: String,
}

/// Holds what was sent for the next trial.
#[derive(Default)]
pub struct Inbox {
    next: Notes,
    names: indexmap::IndexSet<String>,
    pub screen_px: Option<[f64; 2]>,
}

impl Inbox {
    pub fn take(&mut self) -> Notes {
        Notes { leading: self.next.variables.len(), ..std::mem::take(&mut self.next) }
    }

    /// `words` follow the message's time. `latest` is the block that is open, or else the one that ended last.
    pub fn receive(&mut self, words: &[&str], latest: Option<&mut Notes>, is_open: bool) {
        // A message may start with the milliseconds by which it was late.
        let words = &words[usize::from(words.len() > 1 && words[0].parse::<i64>().is_ok())..];
        let mut variable = None;
        let mut image = None;
        match words {
            [name @ ("DISPLAY_COORDS" | "GAZE_COORDS"), corners @ ..] => {
                if *name == "GAZE_COORDS" || self.screen_px.is_none() {
                    self.screen_px = screen_size(corners).or(self.screen_px);
                }
                return;
            }
            ["TRIALID", id @ ..] => variable = Some(("trial_id", id)),
            ["!V", "TRIAL_VAR", name, value @ ..] | ["TRIAL_VAR" | "var", name, value @ ..] => {
                variable = Some((*name, value))
            }
            ["!V", "IMGLOAD", _, path @ ..] => {
                image = path.iter().find(|word| is_image(word)).and_then(|path| path.rsplit(['/', '\\']).next())
            }
            [] => return,
            [first, ..] if ROUTINE.iter().any(|start| first.starts_with(start)) => return,
            [name, _] if name.starts_with(char::is_alphabetic) => {
                variable = Some((name.trim_end_matches([':', '=']), &words[1..]))
            }
            _ => {}
        }
        let variable = variable.filter(|(name, _)| {
            self.names.contains(*name) || (self.names.len() < MAX_VARIABLES && self.names.insert((*name).into()))
        });
        // Scripts report a trial's variables after its END, until the next TRIALID. One that the
        // trial had before its START is being set for the next.
        let is_afterword = |notes: &Notes| {
            !self.next.variables.contains_key("trial_id")
                && variable.is_some_and(|(name, _)| {
                    name != "trial_id" && notes.variables.get_index_of(name).is_none_or(|index| index >= notes.leading)
                })
        };
        let notes = latest.filter(|notes| is_open || is_afterword(notes)).unwrap_or(&mut self.next);
        if let Some((name, value)) = variable {
            notes.variables.insert(name.into(), value.join(" "));
        } else if let Some(image) = image {
            notes.image = Some(image.into());
        } else if words[0] != "!V" && notes.messages.len() < MAX_MESSAGE_BYTES {
            notes.messages.extend([if notes.messages.is_empty() { "" } else { " | " }, &words.join(" ")]);
        }
    }
}

/// The corners are inclusive, as in `0 0 1023 767`, though some scripts write `0 0 1920 1080`.
fn screen_size(corners: &[&str]) -> Option<[f64; 2]> {
    let [left, top, right, bottom] =
        corners.iter().filter_map(|word| super::blocks::number(word.as_bytes())).collect_array()?;
    Some([right - left, bottom - top].map(|span| span + span % 2.0)).filter(|size| size.iter().all(|side| *side > 0.0))
}

fn is_image(name: &str) -> bool {
    image::ImageFormat::from_path(name).is_ok()
}

impl Block {
    /// The block as trial `index + 1`, still without rows.
    pub fn trial(&self, index: usize, options: &Options) -> Trial {
        let mut variables = self.notes.variables.clone();
        let chosen = |role: &str| {
            let values = options.columns.get(role)?.as_slice().iter().filter_map(|name| self.notes.variables.get(name));
            Some(values.format("-").to_string())
        };
        let is_stimulus =
            |name: &str| STIMULUS_WORDS.contains(&simplified(name).trim_end_matches("name").trim_end_matches("file"));
        let named = variables
            .iter()
            .find(|(name, _)| is_stimulus(name))
            .or_else(|| variables.iter().find(|(_, value)| is_image(value)));
        let stimulus = chosen("stimulus").or(named.map(|(_, value)| value.clone())).or(self.notes.image.clone());
        variables.extend(chosen("label").map(|label| ("label".into(), label)));
        Trial {
            participant: chosen("participant").unwrap_or_default(),
            name: chosen("trial").unwrap_or_else(|| (index + 1).to_string()),
            stimulus: stimulus.unwrap_or_default(),
            start_ms: self.start_ms,
            variables,
            ..Trial::default()
        }
    }
}

/// Each trial's other messages, on its first row.
pub fn column(blocks: &[Block], trials: &[Trial]) -> Option<Column> {
    let cells = blocks.iter().zip(trials).flat_map(|(block, trial)| {
        let first = trial.rows.len().min(1);
        [(block.notes.messages.as_str(), first), ("", trial.rows.len() - first)]
    });
    blocks.iter().any(|block| !block.notes.messages.is_empty()).then(|| Column::repeated("messages", cells))
}
