//! Tests: gestures.
