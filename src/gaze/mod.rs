//! The science of gaze.

pub mod areas;
pub mod compare;
pub mod events;
pub mod letters;
pub mod ngrams;
pub mod order;
pub mod recurrence;
pub mod simulate;
pub mod viewing;
pub mod window;
