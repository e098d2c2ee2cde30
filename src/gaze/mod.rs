//! The science of gaze.

pub mod compare;
pub mod events;
pub mod order;
pub mod recurrence;
pub mod window;

pub mod letters;
pub mod ngrams;
pub mod simulate;
pub mod viewing;
