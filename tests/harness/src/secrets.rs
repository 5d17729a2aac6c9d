//! Plants a marked secret in each string of the resources in `tests/fixtures/secrets.yaml`.

use std::env;

use serde_json::Value;

use crate::{read, repository};

/// Every piece of a secret is made of this, so that a piece which is split off or cut short is found.
const MARK: &str = "qzj";

/// How many shapes a string gets, unless `SECRET_SHAPES` says more. One that holds a list gets more.
const SHAPES_PER_STRING: usize = 1;
const SHAPES_PER_LIST: usize = 8;

/// The lines of an output that have a part of a secret.
pub fn leaks(output: &str) -> Vec<&str> {
    let has_mark = |line: &&str| line.to_ascii_lowercase().contains(MARK);
    output.lines().filter(has_mark).collect()
}

/// The resources with no secret.
pub fn originals() -> Vec<Value> {
    read(repository("tests/fixtures/secrets.yaml"))
}

/// Copies of the resources, each with one secret. `SECRET_SEED` picks other shapes for each string.
pub fn planted() -> Vec<Value> {
    let setting = |name| env::var(name).ok().map(|text| text.parse().unwrap());
    let shapes = shapes();
    // The stride shares no factor with the number of shapes, so all get their turn.
    let seed = setting("SECRET_SEED").unwrap_or(0);
    let mut turns = shapes.iter().cycle().skip(seed).step_by(101);
    let mut copies = Vec::new();
    for original in originals() {
        for (pointer, place) in places(&original, "") {
            let is_list = place.as_str().is_some_and(|text| text.contains([',', ';']));
            let count = if is_list {
                SHAPES_PER_LIST
            } else {
                SHAPES_PER_STRING
            };
            for secret in turns
                .by_ref()
                .take(setting("SECRET_SHAPES").unwrap_or(count))
            {
                for variant in variants(place, secret) {
                    let mut copy = original.clone();
                    *copy.pointer_mut(&pointer).unwrap() = variant;
                    copies.push(copy);
                }
            }
        }
    }
    copies
}

fn shapes() -> Vec<String> {
    let mut shapes = Vec::new();
    for separator in ["", ",", "/", "@", ":", " ", ";", ",/", "#"] {
        let password = ["qzjqzj", "Qzj1qzj", "qzjqzj"].join(separator);
        shapes.extend([
            format!("bot:{password}@registry.test/job"),
            format!("https://bot:{password}@mirror.test/a.jar"),
            format!("local://bot:{password}@host/job.jar"),
            format!("https://mirror.test/a.jar?token={password}"),
            format!("registry.test/job?sig={password}"),
            format!("password={password}"),
        ]);
    }
    let long = MARK.repeat(400);
    shapes.extend([
        "qzjqzj:x-oauth-basic@git.test/a".into(),
        "s3://qzjqzj:qzj/qzj@bucket/state".into(),
        "https://bot:123/qzjqzj@mirror.test/a.jar".into(),
        "Bearer qzjqzj".into(),
        "--password qzjqzj".into(),
        "<password>qzjqzj</password>".into(),
        r#"{"auths":{"registry.test":{"auth":"qzjqzj"}}}"#.into(),
        // The `@` comes after one limit or another.
        format!("https://{}@mirror.test/a.jar", &long[..150]),
        format!("https://{long}@mirror.test/a.jar"),
        format!("{}@mirror.test", long.repeat(2)),
    ]);
    shapes
}

/// Every map and every scalar, with its JSON pointer. The kind stays, or nothing would be judged.
fn places<'a>(value: &'a Value, pointer: &str) -> Vec<(String, &'a Value)> {
    let below = |step: &str, inner| {
        let step = step.replace('/', "~1");
        places(inner, &format!("{pointer}/{step}"))
    };
    match value {
        _ if matches!(pointer, "/kind" | "/apiVersion") => Vec::new(),
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items
                .flat_map(|(index, item)| below(&index.to_string(), item))
                .collect()
        }
        Value::Object(map) => {
            let inner = map.iter().flat_map(|(key, item)| below(key, item));
            inner.chain([(pointer.into(), value)]).collect()
        }
        _ => vec![(pointer.into(), value)],
    }
}

/// A map gets the secret as a key. A scalar is replaced by it, and a list gets it as an item too.
fn variants(place: &Value, secret: &str) -> Vec<Value> {
    match place {
        Value::Object(map) => {
            let with_key = |key: String| {
                let mut map = map.clone();
                map.insert(key, "not a: label".into());
                Value::Object(map)
            };
            let longer = map.keys().next().map(|key| format!("{key}.{secret}"));
            longer
                .into_iter()
                .chain([secret.into()])
                .map(with_key)
                .collect()
        }
        Value::String(list) if list.contains([',', ';']) => {
            let separator = if list.contains(';') { ';' } else { ',' };
            let items = [
                secret.into(),
                format!("{list}{separator}{secret}"),
                format!("a:'{secret}'"),
            ];
            items.map(Value::String).into()
        }
        _ => vec![secret.into()],
    }
}
