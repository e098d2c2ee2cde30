//! Tests: sequences.
