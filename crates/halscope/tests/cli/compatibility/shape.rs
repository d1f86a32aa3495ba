//! The keys and types of JSON documents, without their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Objects whose keys are data, such as the names of operations. A path has `*` for those keys.
const MAPS: [&str; 4] = [".omitted", ".operations", ".build_info", ".not_inferred"];

/// The types found at each path, such as `.kernels[].name`. A null gives its path no type.
pub(super) type Shape = BTreeMap<String, BTreeSet<&'static str>>;

pub(super) fn shape_of(documents: &[Value]) -> Shape {
    let mut shape = Shape::new();
    for document in documents {
        walk(String::new(), document, &mut |path, value| {
            let types = shape.entry(path.to_owned()).or_default();
            types.extend(type_name(value));
        });
    }
    shape.remove("");
    shape
}

/// Visits a value and all the values in it, each with its path.
pub(super) fn walk<'v>(path: String, value: &'v Value, visit: &mut impl FnMut(&str, &'v Value)) {
    visit(&path, value);
    match value {
        Value::Array(items) => {
            for item in items {
                walk(format!("{path}[]"), item, visit);
            }
        }
        Value::Object(entries) => {
            let is_map = MAPS.iter().any(|map| path.ends_with(map));
            for (key, entry) in entries {
                let key = if is_map { "*" } else { key };
                walk(format!("{path}.{key}"), entry, visit);
            }
        }
        _ => {}
    }
}

fn type_name(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    })
}

/// A line for each path: the path and its types.
pub(super) fn to_text(shape: &Shape) -> String {
    let line = |(path, types): (&String, &BTreeSet<&str>)| {
        let words = [path.as_str()].into_iter().chain(types.iter().copied());
        Vec::from_iter(words).join(" ") + "\n"
    };
    shape.iter().map(line).collect()
}

/// How `now` breaks the promise of a snapshot that [`to_text`] wrote. New paths break nothing, and
/// nor does a value where the snapshot saw only null.
pub(super) fn breaks(snapshot: &str, now: &Shape) -> Vec<String> {
    let broken = |line: &str| {
        let mut words = line.split(' ');
        let (path, before) = (words.next()?, BTreeSet::from_iter(words));
        match now.get(path) {
            None => Some(format!("{path} is gone")),
            Some(types) if before.is_empty() || *types == before => None,
            Some(types) => Some(format!("{path} was {before:?} and is {types:?}")),
        }
    };
    snapshot.lines().filter_map(broken).collect()
}

#[test]
fn a_key_may_be_added_but_not_lost_or_retyped() {
    use serde_json::json;

    let snapshot = to_text(&shape_of(&[json!({"a": [{"b": 1}], "c": null})]));
    let breaks_of = |now| breaks(&snapshot, &shape_of(&[now]));
    assert!(breaks_of(json!({"a": [{"b": 2, "new": 3}], "c": "set"})).is_empty());
    assert_eq!(breaks_of(json!({"a": [{"b": 1}]})), [".c is gone"]);
    assert_eq!(breaks_of(json!({"a": [{"b": "1"}], "c": null})).len(), 1);
    assert_eq!(breaks_of(json!({"a": [{"b": null}], "c": null})).len(), 1);
}
