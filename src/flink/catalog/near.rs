//! Finds the option that an unknown key is a slip for. Jobs keep their own keys among Flink's, so
//! only a very near one counts.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{FLINK, OPERATOR, Type, family};

/// The rest of such a key is a name that the user chooses, or a plugin's own option.
const OPEN_FAMILIES: [&str; 7] = [
    "containerized.",
    "events.reporter.",
    "external-resource.",
    "kubernetes.operator.metrics.reporter.",
    "metrics.reporter.",
    "security.delegation.token.provider.",
    "traces.reporter.",
];

/// A key in lower case and without its separators.
struct Spelling {
    letters: String,
    /// How often each letter occurs. Comparing these rules out nearly every name at little cost.
    counts: [u8; 32],
}

struct Index {
    /// By the number of letters.
    names: Vec<(Spelling, &'static str)>,
    families: HashSet<&'static str>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let known = || FLINK.by_name.keys().chain(OPERATOR.by_name.keys()).copied();
    let mut names: Vec<_> = known().map(|name| (Spelling::of(name), name)).collect();
    names.sort_by_key(|(spelling, _)| spelling.letters.len());
    Index {
        names,
        families: known().map(family).collect(),
    }
});

/// The names, of any release, that `key` is as good as a slip for. The nearest comes first.
pub fn meant(key: &str) -> Vec<&'static str> {
    if OPEN_FAMILIES.iter().any(|prefix| key.starts_with(prefix)) {
        return Vec::new();
    }
    let spelling = Spelling::of(key);
    let length = spelling.letters.len();
    let edits: u8 = match (INDEX.families.contains(family(key)), length) {
        (true, 20..) => 2,
        (true, 8..) | (false, 14..) => 1,
        _ => 0,
    };
    let most = usize::from(edits);
    let start = INDEX
        .names
        .partition_point(|(known, _)| known.letters.len() + most < length);
    let mut found: Vec<_> = INDEX.names[start..]
        .iter()
        .take_while(|(known, _)| known.letters.len() <= length + most)
        .filter(|(known, _)| known.differing_letters(&spelling) <= 2 * u32::from(edits))
        .map(|(known, name)| (known.distance(&spelling), *name))
        .filter(|(distance, name)| *distance <= most && !is_entry_of_map(key, name))
        .collect();
    found.sort_unstable();
    found.into_iter().map(|(_, name)| name).collect()
}

/// Flink also reads a map from one key for each entry.
fn is_entry_of_map(key: &str, name: &str) -> bool {
    key.strip_prefix(name)
        .is_some_and(|rest| rest.starts_with('.'))
        && FLINK
            .history(name)
            .chain(OPERATOR.history(name))
            .any(|entry| entry.kind == Type::Map)
}

impl Spelling {
    fn of(key: &str) -> Self {
        let mut letters = String::with_capacity(key.len());
        letters.extend(key.split(['.', '-', '_', ' ']));
        letters.make_ascii_lowercase();
        let mut counts = [0_u8; 32];
        for letter in letters.bytes() {
            let count = &mut counts[usize::from(letter % 32)];
            *count = count.saturating_add(1);
        }
        Self { letters, counts }
    }

    /// The number of edits between the two. What they share at either end changes nothing, and is
    /// nearly all of a long key, so it is left out of the quadratic comparison.
    fn distance(&self, other: &Self) -> usize {
        let (one, other) = (&self.letters, &other.letters);
        let start = one.floor_char_boundary(shared(one.bytes(), other.bytes()));
        let (one, other) = (&one[start..], &other[start..]);
        let end = shared(one.bytes().rev(), other.bytes().rev());
        let without_end = |text: &str| text.ceil_char_boundary(text.len() - end);
        strsim::osa_distance(&one[..without_end(one)], &other[..without_end(other)])
    }

    fn differing_letters(&self, other: &Self) -> u32 {
        self.counts
            .iter()
            .zip(&other.counts)
            .map(|(one, other)| u32::from(one.abs_diff(*other)))
            .sum()
    }
}

/// How many bytes two texts start with alike.
fn shared(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaving_out_the_shared_ends_changes_no_distance() {
        // These share their first byte, or their last.
        const LETTERS: [char; 5] = ['a', 'b', 'é', 'è', '©'];
        let mut dice = fastrand::Rng::with_seed(1);
        let mut word = || -> String {
            let length = dice.usize(..6);
            (0..length).filter_map(|_| dice.choice(LETTERS)).collect()
        };
        for _ in 0..5000 {
            let (one, other) = (word(), word());
            assert_eq!(
                Spelling::of(&one).distance(&Spelling::of(&other)),
                strsim::osa_distance(&one, &other),
                "{one} and {other}"
            );
        }
    }
}
