//! Import of gaze, and the analyses of events, document types and similarity.

mod detectors;
mod document_type;
mod events;
mod fixation_tables;
mod scanpath_measures;
mod similarity;
mod tracker_exports;
mod tracker_formats;
