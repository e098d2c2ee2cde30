//! Every test, in one program, so that the library is linked once.

mod awkward;
mod common;
mod figures;
mod gestures;
mod layers;
mod manual;
mod portals;
mod reliability;
mod sequences;
mod server;
mod tables;
mod trackers;
mod web;
