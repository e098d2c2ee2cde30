//! Clusterings, and measures of how good they are.

mod kmeans;
pub mod library;
mod partition;
mod plane;
mod rule;

pub use kmeans::{KMeans, MAX_K_RESEATED};
pub use partition::{Partition, SILHOUETTE_ROWS, adjusted_rand_index, best_pairing, sample_rows};
pub use plane::principal_plane;
pub use rule::Rule;
