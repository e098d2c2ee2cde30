//! Import of gaze, and the analyses of events, document types and similarity.

mod detectors;
mod scanpath_measures;
mod tracker_exports;
mod tracker_formats;
