//! The science of gaze.
