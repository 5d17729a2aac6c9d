//! Compares the parsers with real Flink's, on seeded random texts of each type.

use fastrand::Rng;

use super::{Dialect, Type};
use crate::flink::{FlinkVersion, size, value};

const TEXTS_OF_A_TYPE: usize = 2000;

/// Each type by its name in `tests/oracle/Values.java` and in the catalog.
const TYPES: [(&str, &str); 11] = [
    ("boolean", "boolean"),
    ("integer", "integer"),
    ("long", "long"),
    ("float", "float"),
    ("double", "double"),
    ("duration", "duration"),
    ("size", "size"),
    ("enum", "enum EXACTLY_ONCE|ClusterIP"),
    ("map", "map"),
    ("texts", "list text"),
    ("maps", "list map"),
];

fn pick(rng: &mut Rng, choices: &'static str) -> &'static str {
    rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
}

fn whole(rng: &mut Rng) -> String {
    match rng.u8(..10) {
        0 => pick(
            rng,
            "0|007|2147483647|2147483648|9223372036854775807|9223372036854775808",
        )
        .into(),
        1 => (rng.u128(..) >> rng.u32(40..100)).to_string(),
        _ => rng.u32(..5000).to_string(),
    }
}

fn well_formed(rng: &mut Rng, name: &str) -> String {
    let word = |rng: &mut Rng| {
        pick(
            rng,
            "a|b|team|x y|1|true|'open|'a:b'|\"c,d\"|'it''s'|'e;f'|http://h|k=v|é|",
        )
    };
    let several = |rng: &mut Rng, joints, item: &dyn Fn(&mut Rng) -> String| {
        let joint = pick(rng, joints);
        (0..rng.usize(..4))
            .map(|_| item(rng))
            .collect::<Vec<_>>()
            .join(joint)
    };
    let pair = |rng: &mut Rng| [word(rng), pick(rng, ":|:|: "), word(rng)].concat();
    let (sign, number) = (pick(rng, "||||-|+"), whole(rng));
    match (name, rng.u8(..4)) {
        ("boolean", _) => pick(rng, "true|false|TRUE|False|falſe|yes|1").into(),
        ("integer" | "long", _) => format!("{sign}{number}"),
        ("float" | "double", 0) => [
            sign,
            pick(rng, "NaN|Infinity|inf|nan|.5|5.|.|0x1p3|0x.8P-1d|0x1|1_0"),
        ]
        .concat(),
        ("float" | "double", _) => {
            format!(
                "{sign}{number}{}{}",
                pick(rng, "|.25|e3|.1E-2|e"),
                pick(rng, "|||d|F|L")
            )
        }
        ("duration", 0) => {
            let parts = [
                "P|P|p|-P",
                "||2D|-1d",
                "T|T|t|",
                "||3H|+1h",
                "||15M|-5M",
                "|20S|0.5S|-0,25s|1.0123456789S",
            ];
            parts.map(|part| pick(rng, part)).concat()
        }
        ("duration", _) => {
            let units = "|d|days|h|Hour|m|min|mins|minutes|s|sec|SECS|seconds|ms|millis|µs|us|micros|ns|nanosecond|w";
            [&number, pick(rng, "| "), pick(rng, units)].concat()
        }
        ("size", _) => [
            &number,
            pick(rng, "| "),
            pick(rng, "|b|bytes|k|KB|m|mb|Mi|MiB|g|gibibytes|t|p"),
        ]
        .concat(),
        ("enum", _) => pick(
            rng,
            "EXACTLY_ONCE|exactly_once|exactly-once|clusterip|Cluſterıp",
        )
        .into(),
        ("map", 0) => format!("{{{}}}", several(rng, ",|, ", &pair)),
        ("map", _) => several(rng, ",|, |\n", &pair),
        ("texts", 0) => format!("[{}]", several(rng, ",|, ", &|rng| word(rng).into())),
        ("texts", _) => several(rng, ";|; ", &|rng| word(rng).into()),
        (_, 0) => format!(
            "[{}]",
            several(rng, ", ", &|rng| format!(
                "{{{}}}",
                several(rng, ", ", &pair)
            ))
        ),
        _ => several(rng, ";", &|rng| several(rng, ",", &pair)),
    }
}

/// Mostly in form, and now and then with a stray character.
fn text(rng: &mut Rng, name: &str) -> String {
    let mut text = well_formed(rng, name);
    if rng.u8(..4) == 0 {
        let place = text.floor_char_boundary(rng.usize(..=text.len()));
        text.insert_str(
            place,
            pick(rng, " | |\n|\u{a0}|\u{2003}|\u{1f}|.|,|;|:|'|\"|-|x|0"),
        );
    }
    text
}

/// The value as the oracle prints it, where a parser gives one.
fn shown(name: &str, text: &str, dialect: Dialect) -> Option<String> {
    let joined = |items: Vec<String>| items.join(",");
    match name {
        "boolean" => value::boolean(text).map(|value| format!("={value}")),
        "integer" => value::integer(text).map(|value| format!("={value}")),
        "long" => value::long(text).map(|value| format!("={value}")),
        "double" => value::double(text)
            .filter(|value| !value.is_nan())
            .map(|value| format!("{:x}", value.to_bits())),
        "duration" => value::duration_in(text, dialect.version)
            .map(|span| format!("{}.{}", span.as_secs(), span.subsec_nanos())),
        "size" => size::flink_size(text).map(|bytes| bytes.to_string()),
        "texts" if !dialect.is_yaml => value::list(text)
            .map(|items| format!("[{}]", joined(items.iter().map(hex::encode).collect()))),
        "map" if !dialect.is_yaml => {
            let pair = |(key, value): &(String, String)| {
                format!("{}={}", hex::encode(key), hex::encode(value))
            };
            value::map(text)
                .map(|pairs| format!("{{{}}}", joined(pairs.iter().map(pair).collect())))
        }
        _ => None,
    }
}

fn compare(release: &str, syntaxes: &[&str]) {
    let version = FlinkVersion::guess(release).unwrap();
    let mut rng = Rng::with_seed(14);
    let mut cases = Vec::new();
    for syntax in syntaxes {
        for (name, kind) in TYPES {
            cases.extend((0..TEXTS_OF_A_TYPE).map(|_| (*syntax, name, kind, text(&mut rng, name))));
        }
    }
    let questions: Vec<_> = cases
        .iter()
        .map(|(syntax, name, _, text)| format!("{syntax} {name} {}", hex::encode(text)))
        .collect();
    let answers = harness::ask_flink_jars(release, "Values.java", &questions);

    let mut wrong = Vec::new();
    for (cases, answers) in cases
        .chunks(TEXTS_OF_A_TYPE)
        .zip(answers.chunks(TEXTS_OF_A_TYPE))
    {
        let refused = answers.iter().filter(|answer| *answer == "-").count();
        assert!(
            (100..TEXTS_OF_A_TYPE - 100).contains(&refused),
            "{:?}: {refused} are refused",
            cases[0]
        );
        for ((syntax, name, kind, text), answer) in cases.iter().zip(answers) {
            let dialect = Dialect {
                version,
                is_yaml: *syntax == "yaml",
            };
            let accepts = Type::parse(kind).unwrap().accepts(text, dialect);
            // Our YAML parser allows a line break in a key within brackets, and Flink's does not.
            if accepts && dialect.is_yaml && text.starts_with(['[', '{']) && text.contains('\n') {
                continue;
            }
            if accepts == (answer == "-")
                || shown(name, text, dialect).is_some_and(|ours| ours != *answer)
            {
                wrong.push(format!("{syntax} {name} {text:?}: Flink says {answer}"));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(60)].join("\n")
    );
}

#[test]
fn the_oldest_release_reads_values_alike() {
    compare("1.15.4", &["legacy"]);
}

#[test]
fn flink_1_20_reads_values_alike_in_both_syntaxes() {
    compare("1.20.5", &["legacy", "yaml"]);
}

#[test]
fn the_newest_release_reads_values_alike() {
    compare("2.3.0", &["yaml"]);
}
