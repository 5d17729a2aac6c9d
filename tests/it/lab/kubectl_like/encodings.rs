//! The configuration and the operator's files, saved in other ways.

use super::{NEEDS_DEFAULTS, assert_fails, rules};
use crate::support::{Folder, Output, binary, deployment, run};

const CONFIG: &str = "operators:\n  - configDir: operator\n    version: 1.10.0\n";
const DEFAULTS: &str = "state.savepoints.dir: hdfs:///savepoints\nparallelism.default: 1\n";
const LATIN_1: &[u8] = b"# Gr\xf6\xdfe\n";

fn check(config: &[u8], name: &str, defaults: &[u8]) -> Output {
    let folder = Folder::new();
    folder.write(&format!("operator/{name}"), defaults);
    let mut command = binary();
    command.args(["check", "--output=json", "-", "--config"]);
    run(
        command.arg(folder.write("config.yaml", config)),
        deployment(NEEDS_DEFAULTS).to_string(),
    )
}

fn saved_otherwise(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        format!("#\tGröße\n{}", text.replace('\n', "\t# é\n")).into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn an_operators_file_gives_the_clean_ones_result() {
    for name in ["flink-conf.yaml", "config.yaml"] {
        let verdict = |defaults: &[u8]| rules(&check(CONFIG.as_bytes(), name, defaults));
        assert_eq!(verdict(LATIN_1), ["deny state/savepoint-dir"]);
        let latin_1 = [LATIN_1, DEFAULTS.as_bytes()].concat();
        for file in saved_otherwise(DEFAULTS).into_iter().chain([latin_1]) {
            assert_eq!(verdict(&file), [""; 0], "{name}: {}", file.escape_ascii());
        }
    }
}

#[test]
fn the_configuration_gives_that_or_names_the_cause() {
    let with = |config: &[u8]| check(config, "flink-conf.yaml", DEFAULTS.as_bytes());
    for file in saved_otherwise(CONFIG) {
        assert_eq!(rules(&with(&file)), [""; 0], "{}", file.escape_ascii());
    }
    assert_fails(
        &with(&[CONFIG.as_bytes(), LATIN_1].concat()),
        "config.yaml: line 4: not valid UTF-8",
    );
}
