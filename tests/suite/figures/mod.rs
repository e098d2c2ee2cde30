//! Figures, and the `roi` analysis.

mod areas;
mod drawing;
mod page;
mod roi;
mod roi_figures;
mod specimens;
