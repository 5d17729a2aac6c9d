//! How the operator merges a role's pod template over the common one.

use std::collections::HashMap;

use serde_json::Value;

use crate::json::Lenient;

pub const BY_NAME: &str = "kubernetes.operator.pod-template.merge-arrays-by-name";

/// Maps merge by key. Lists merge by position, or with `by_name` by name if every item has one.
pub fn merge(base: &mut Value, over: &Value, by_name: bool) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value, by_name);
            }
        }
        (Value::Array(base), Value::Array(over))
            if by_name && all_named(base) && all_named(over) =>
        {
            let mut merged = last_of_each_name(std::mem::take(base));
            let positions: HashMap<_, _> = merged
                .iter()
                .map(|item| item.name().to_owned())
                .zip(0..)
                .collect();
            for item in last_of_each_name(over.clone()) {
                match positions.get(item.name()) {
                    Some(&position) => merge(&mut merged[position], &item, by_name),
                    None => merged.push(item),
                }
            }
            *base = merged;
        }
        (Value::Array(base), Value::Array(over)) => {
            // The operator only merges fields, so of two plain values in one position the base's
            // stays.
            for (base, over) in base
                .iter_mut()
                .zip(over)
                .filter(|(base, _)| base.is_object())
            {
                merge(base, over, by_name);
            }
            base.extend(over.iter().skip(base.len()).cloned());
        }
        (base, over) => base.clone_from(over),
    }
}

pub fn all_named(items: &[Value]) -> bool {
    items.iter().all(|item| item["name"].is_string())
}

/// Of items with one name the last stays, in the place of the first.
fn last_of_each_name(items: Vec<Value>) -> Vec<Value> {
    let (mut kept, mut positions) = (Vec::new(), HashMap::new());
    for item in items {
        let position = *positions
            .entry(item.name().to_owned())
            .or_insert(kept.len());
        match kept.get_mut(position) {
            Some(earlier) => *earlier = item,
            None => kept.push(item),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(by_name: bool) -> Value {
        let mut base = json!({"c": [{"name": "a", "x": 1, "args": ["p"]}], "m": {"k": 1, "l": 1}});
        let over =
            json!({"c": [{"name": "b", "args": ["q", "r"]}, {"name": "a", "y": 2}], "m": {"k": 2}});
        merge(&mut base, &over, by_name);
        base
    }

    #[test]
    fn lists_merge_by_position() {
        let containers = json!([{"name": "b", "x": 1, "args": ["p", "r"]}, {"name": "a", "y": 2}]);
        assert_eq!(
            merged(false),
            json!({"c": containers, "m": {"k": 2, "l": 1}})
        );
    }

    #[test]
    fn named_lists_can_merge_by_name() {
        let containers = json!([{"name": "a", "x": 1, "y": 2, "args": ["p"]}, {"name": "b", "args": ["q", "r"]}]);
        assert_eq!(merged(true)["c"], containers);
    }
}
