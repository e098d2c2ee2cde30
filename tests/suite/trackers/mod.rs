//! Tests: trackers.
