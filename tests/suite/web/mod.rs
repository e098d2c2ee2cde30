//! The pages, people and projects, through the real server and a real browser.

pub mod access;
pub mod browser;
mod forms;
pub mod guest;
mod institution;
mod journeys;
mod people;
mod sign_in;

use serde_json::Value;

fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}
