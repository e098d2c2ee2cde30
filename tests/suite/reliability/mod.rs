//! Losing nothing and sharing fairly, under faults and past limits.
#![cfg(unix)]

mod backup;
mod crashes;
mod fairness;
mod kills;
mod limits;
mod monitoring;
mod released;
