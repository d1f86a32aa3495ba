//! The one file: the page's sources and its data, inlined.

use std::io::{self, Write};

use halscope_hash::fingerprint;
use serde::Serialize;

macro_rules! page {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const TEMPLATE: &str = include_str!("../../page/index.html");
const STYLES: &[(&str, &str)] = &page!["theme.css", "layout.css", "parts.css", "measures.css"];

/// Each comes after those that it imports.
const MODULES: &[(&str, &str)] = &page![
    "format.js",
    "dom.js",
    "data.js",
    "state.js",
    "describe.js",
    "layer-names.js",
    "query.js",
    "search.js",
    "address.js",
    "against.js",
    "palette.js",
    "scale.js",
    "plot.js",
    "lane-steps.js",
    "lane-memory.js",
    "lane-values.js",
    "heat-map.js",
    "table.js",
    "flow.js",
    "lane-flow.js",
    "kernel-ir.js",
    "time.js",
    "lane-time.js",
    "verdicts.js",
    "layers.js",
    "timeline.js",
    "detail.js",
    "tables.js",
    "against-cards.js",
    "step-list.js",
    "summary.js",
    "overview.js",
    "keys.js",
    "main.js",
];

/// Writes the page around `data`, which is the only part that comes from the capture.
/// The modules in `unused` are left out.
pub(super) fn write(mut out: impl Write, data: &impl Serialize, unused: &[&str]) -> io::Result<()> {
    let styles = String::from_iter(STYLES.iter().map(|(_, text)| *text));
    let modules = MODULES.iter().filter(|(name, _)| !unused.contains(name));
    let modules = Vec::from_iter(modules.map(|(_, text)| *text));
    let data = embed(data)?;
    // The page's policy runs only scripts with this nonce. The data cannot contain its own
    // fingerprint, so a script that was smuggled into it could not have the nonce.
    let nonce = format!("{:.32}", fingerprint(data.as_bytes()));
    let page = TEMPLATE
        .replace("{nonce}", &nonce)
        .replace("/* styles */", &styles)
        .replace("/* modules */", &link(&modules))
        .replacen("\"data\": null", &format!("\"data\": {data}"), 1);
    out.write_all(page.as_bytes())
}

/// JSON for a script element. Only `<` can end one or change how it is parsed.
pub(super) fn embed(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

/// Joins modules into one scope by dropping their imports and exports, so their top-level names
/// must all differ. Indentation and lines of comment go too, as every report would carry them.
fn link(modules: &[&str]) -> String {
    let mut script = String::new();
    let mut in_import = false;
    for line in modules.iter().flat_map(|module| module.lines()) {
        let line = line.trim_start();
        let is_comment = ["//", "/**", "* ", "*/"]
            .iter()
            .any(|it| line.starts_with(it))
            && line
                .split_once("*/")
                .is_none_or(|(_, code)| code.is_empty());
        if in_import || line.starts_with("import ") {
            in_import = !line.ends_with(';');
        } else if !is_comment {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
    }
    script
}
