//! Figures, kept as data and drawn on request.

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Figure {}
