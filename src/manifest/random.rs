//! Random text that is close to YAML, for tests.

use fastrand::Rng;

use super::documents;

#[rustfmt::skip]
pub const SYNTAX: [&str; 30] = [
    "a", "b", "1", "a: ", "b: ", "- ", "-", " ", " ", "\n", "\n  ", "\n  ", "\t", "[", "]", "{", "}", ", ", ",", ":", "#", "'",
    "\"", "\\", "|", ">", "&x ", "*x ", "<<: ", "é",
];

pub fn random_text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(1..=most))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect()
}

#[test]
fn any_syntax_gives_objects_or_one_of_its_own_lines() {
    let mut random = Rng::with_seed(3);
    let rare = [
        "!", "!a", "!!", "!<", "?", "? ", "%", "%TAG ", "%41", "\r", "\u{2028}", "\u{feff}", "---",
        "...", "\\u",
    ];
    let pieces = [&SYNTAX[..], &rare].concat();
    for _ in 0..50_000 {
        let text = random_text(&mut random, &pieces, 10);
        for error in documents(&text).filter_map(|document| document.manifests().err()) {
            assert!(
                (1..=text.lines().count()).contains(&error.line),
                "{text:?}: {error}"
            );
        }
    }
}
