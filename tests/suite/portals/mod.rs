//! Tests: portals.
