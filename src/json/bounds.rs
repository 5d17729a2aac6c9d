//! Limits on a JSON text, checked before it is built into a tree that can be eighty times its size.

use serde_json::Value;

use super::Lenient;

/// A pod template with affinities is 15 levels deep.
pub const MAX_DEPTH: usize = 100;
pub const MAX_MAPS: usize = 8000;
pub const MAX_VALUES: usize = 120_000;
/// A template is copied into every pod that is built: up to ten for one update.
pub const MAX_TEMPLATE_VALUES: usize = 24_000;
pub const MAX_CONTAINERS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exceeded {
    #[error("is nested more than {MAX_DEPTH} levels deep")]
    Depth,
    #[error("holds more than {MAX_MAPS} maps")]
    Maps,
    #[error("holds more than {MAX_VALUES} values")]
    Values,
    #[error("holds more than {MAX_TEMPLATE_VALUES} values in its pod templates")]
    TemplateValues,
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
    Size::of_text(json).check()
}

/// The same limits on a tree that another parser has built.
pub fn check_tree(tree: &Value) -> Result<(), Exceeded> {
    Size::of_trees(&[tree]).check()
}

/// The limits on all the pod templates of a spec together.
pub fn check_templates(templates: &[&Value]) -> Result<(), Exceeded> {
    // Each container grows by a security context, in every pod that is built for it.
    let containers = templates
        .iter()
        .flat_map(|template| ["spec.containers", "spec.initContainers"].map(|at| template.at(at)))
        .map(|list| list.items().len());
    if containers.sum::<usize>() > MAX_CONTAINERS {
        Err(Exceeded::Containers)
    } else if Size::of_trees(templates).values > MAX_TEMPLATE_VALUES {
        Err(Exceeded::TemplateValues)
    } else {
        Ok(())
    }
}

/// The tree of a text that a user may have written, if it is JSON within the limits.
pub fn parse(json: &str) -> Option<Value> {
    check(json).ok()?;
    serde_json::from_str(json).ok()
}

/// What the limits count. Maps and lists are values too, and keys are not.
#[derive(Default)]
pub struct Size {
    pub depth: usize,
    pub maps: usize,
    pub values: usize,
}

impl Size {
    /// Builds nothing, and takes any text.
    pub fn of_text(json: &str) -> Self {
        let (mut size, mut depth) = (Self::default(), 0_usize);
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
                    size.depth = size.depth.max(depth);
                    size.values += 1;
                    size.maps += usize::from(byte == b'{');
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => size.values += 1,
                _ => {}
            }
        }
        size
    }

    fn of_trees(trees: &[&Value]) -> Self {
        let mut size = Self::default();
        let mut pending: Vec<_> = trees.iter().map(|tree| (*tree, 1)).collect();
        while let Some((value, depth)) = pending.pop() {
            let siblings = pending.len();
            match value {
                Value::Object(fields) => {
                    pending.extend(fields.values().map(|child| (child, depth + 1)));
                }
                Value::Array(items) => pending.extend(items.iter().map(|child| (child, depth + 1))),
                _ => continue,
            }
            size.depth = size.depth.max(depth);
            size.maps += usize::from(value.is_object());
            size.values += pending.len() - siblings;
        }
        size
    }

    fn check(self) -> Result<(), Exceeded> {
        if self.depth > MAX_DEPTH {
            Err(Exceeded::Depth)
        } else if self.maps > MAX_MAPS {
            Err(Exceeded::Maps)
        } else if self.values > MAX_VALUES {
            Err(Exceeded::Values)
        } else {
            Ok(())
        }
    }
}

/// At most how many bytes a text's tree takes besides its strings. Brackets and commas in strings
/// count too.
pub fn tree_size(json: &[u8]) -> usize {
    /// A map's first node has room for eleven entries, and a list's buffer for four items.
    const MAP: usize = 640;
    const VALUE: usize = 128;
    // The status holds a spec as a string, in which a brace may be an escape.
    let maps = count(b'{', json) + memchr::memmem::find_iter(json, br"\u007").count();
    MAP * maps + VALUE * (count(b'[', json) + count(b',', json))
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
