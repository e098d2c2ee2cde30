//! The style sheets, scripts and icon, which are inside the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use sha2::{Digest, Sha256};

pub const STYLE: &str =
    concat!(include_str!("assets/base.css"), include_str!("assets/forms.css"), include_str!("assets/pages.css"));
const FILES: [(&str, &str, &str); 4] = [
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("pages.js", "text/javascript; charset=utf-8", include_str!("assets/pages.js")),
    ("regions.js", "text/javascript; charset=utf-8", include_str!("assets/regions.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// It changes with the files, so browsers may keep them for ever.
pub fn link(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| hex::encode(&Sha256::digest(FILES.map(|(.., text)| text).concat())[..6]));
    format!("assets/{name}?v={}", *VERSION)
}

pub fn router() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (name, media_type, text)| {
        let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&format!("/assets/{name}"), get(async move || (headers, text)))
    })
}
