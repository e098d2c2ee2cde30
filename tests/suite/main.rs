//! Every test, in one program, so that the library is linked once.

mod common;
mod figures;
mod gestures;
mod layers;
mod portals;
mod reliability;
mod sequences;
mod server;
mod tables;
mod trackers;
mod web;
