//! The server, the queue and the command line, through real processes and databases.

pub mod harness;
