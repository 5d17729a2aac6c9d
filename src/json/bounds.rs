//! Limits on a JSON text, checked before it is built into a tree that can be eighty times its size.

use serde_json::Value;

/// A pod template with affinities is 15 levels deep.
pub const MAX_DEPTH: usize = 100;
pub const MAX_MAPS: usize = 20_000;
pub const MAX_VALUES: usize = 120_000;
pub const MAX_CONTAINERS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exceeded {
    #[error("is nested more than {MAX_DEPTH} levels deep")]
    Depth,
    #[error("holds more than {MAX_MAPS} maps")]
    Maps,
    #[error("holds more than {MAX_VALUES} values")]
    Values,
    #[error("holds more than {MAX_CONTAINERS} containers")]
    Containers,
}

pub fn check(json: &str) -> Result<(), Exceeded> {
    // Nearly every text has too few brackets to break a limit, and counting them is fast.
    if json.len() <= MAX_VALUES
        && count(b'{', json.as_bytes()) + count(b'[', json.as_bytes()) <= MAX_DEPTH
    {
        return Ok(());
    }
    let (mut depth, mut maps, mut values) = (0_usize, 0, 0);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
            }
            b'{' | b'[' => {
                depth += 1;
                values += 1;
                maps += usize::from(byte == b'{');
            }
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Exceeded::Depth);
        }
    }
    check_counts(maps, values)
}

/// The same limits on a tree that another parser has built.
pub fn check_tree(tree: &Value) -> Result<(), Exceeded> {
    let (mut pending, mut maps, mut values) = (vec![(tree, 1)], 0, 0);
    while let Some((value, depth)) = pending.pop() {
        let siblings = pending.len();
        match value {
            Value::Object(fields) => {
                pending.extend(fields.values().map(|child| (child, depth + 1)));
            }
            Value::Array(items) => pending.extend(items.iter().map(|child| (child, depth + 1))),
            _ => continue,
        }
        if depth > MAX_DEPTH {
            return Err(Exceeded::Depth);
        }
        maps += usize::from(value.is_object());
        values += pending.len() - siblings;
    }
    check_counts(maps, values)
}

/// The tree of a text that a user may have written, if it is JSON within the limits.
pub fn parse(json: &str) -> Option<Value> {
    check(json).ok()?;
    serde_json::from_str(json).ok()
}

fn check_counts(maps: usize, values: usize) -> Result<(), Exceeded> {
    match (maps > MAX_MAPS, values > MAX_VALUES) {
        (true, _) => Err(Exceeded::Maps),
        (_, true) => Err(Exceeded::Values),
        _ => Ok(()),
    }
}

/// At most how many bytes a text's tree takes besides its strings. Brackets and commas in strings
/// count too.
pub fn tree_size(json: &[u8]) -> usize {
    /// A map's first node has room for eleven entries, and a list's buffer for four items.
    const MAP: usize = 640;
    const VALUE: usize = 128;
    MAP * count(b'{', json) + VALUE * (count(b'[', json) + count(b',', json))
}

fn count(byte: u8, text: &[u8]) -> usize {
    memchr::memchr_iter(byte, text).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_holds_at_its_edge() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(check(&nested(MAX_DEPTH)), Ok(()));
        assert_eq!(check(&nested(MAX_DEPTH + 1)), Err(Exceeded::Depth));
        let list = |item, count| format!("[{}]", vec![item; count].join(","));
        assert_eq!(check(&list("{}", MAX_MAPS)), Ok(()));
        assert_eq!(check(&list("{}", MAX_MAPS + 1)), Err(Exceeded::Maps));
        assert_eq!(check(&list("0", MAX_VALUES)), Ok(()));
        assert_eq!(check(&list("0", MAX_VALUES + 1)), Err(Exceeded::Values));
    }

    #[test]
    fn brackets_in_strings_do_not_count() {
        assert_eq!(
            check(&serde_json::json!(["\\", "\"{".repeat(MAX_VALUES)]).to_string()),
            Ok(())
        );
    }
}
