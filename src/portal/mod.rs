//! Data portals.
