//! Scanlab: an analysis server for gaze, gestures, faces and artworks.
//!
//! Data moves one way, and a module uses only those listed before it in `docs/architecture.md`.

pub mod analysis;
pub mod api;
pub mod cli;
pub mod dataset;
pub mod error;
pub mod features;
pub mod figure;
pub mod gaze;
pub mod gesture;
pub mod http;
pub mod import;
pub mod json;
pub mod learn;
pub mod portal;
pub mod progress;
pub mod service;
pub mod store;
pub mod web;
pub mod words;
pub mod worker;
