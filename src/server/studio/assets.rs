//! The page's files, embedded as they are written: there is no build step.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

macro_rules! embed {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("assets/", $path))),)+] };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "app.js",
    "css/agents.css",
    "css/base.css",
    "css/controls.css",
    "css/shell.css",
    "css/skills.css",
    "css/surfaces.css",
    "icon.svg",
    "lib/api.js",
    "lib/dom.js",
    "lib/draft.js",
    "lib/format.js",
    "lib/picked.js",
    "lib/references.js",
    "lib/route.js",
    "lib/settings.js",
    "lib/trial.js",
    "parts/budget.js",
    "parts/chips.js",
    "parts/controls.js",
    "parts/dialog.js",
    "parts/diff.js",
    "parts/finder.js",
    "parts/icons.js",
    "parts/markdown.js",
    "parts/states.js",
    "views/agents.js",
    "views/attached.js",
    "views/conflict.js",
    "views/deleted.js",
    "views/editor.js",
    "views/files.js",
    "views/history.js",
    "views/lane.js",
    "views/plan.js",
    "views/playground.js",
    "views/preview.js",
    "views/savebar.js",
    "views/skill.js",
    "views/skills.js",
    "views/sources.js",
    "views/transcript.js",
    "views/upload.js",
];

pub(super) async fn serve(uri: Uri) -> Response {
    let wanted = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let Some((_, text)) = FILES.iter().find(|(path, _)| *path == wanted) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match wanted.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, media_type)], *text).into_response()
}
