//! The plugins that the Flink project publishes, and what their jars are called.

use super::image::Release;

/// The file systems, each with the schemes that it serves. For a scheme, the first is the one to
/// suggest.
const FILE_SYSTEMS: [(&str, &[&str]); 6] = [
    ("s3-fs-presto", &["s3", "s3p"]),
    ("s3-fs-hadoop", &["s3", "s3a"]),
    ("s3-fs-native", &["s3", "s3a"]),
    ("gs-fs-hadoop", &["gs"]),
    ("oss-fs-hadoop", &["oss"]),
    ("azure-fs-hadoop", &["abfs", "abfss", "wasb", "wasbs"]),
];

const REPORTERS: [&str; 9] = [
    "metrics-datadog",
    "metrics-graphite",
    "metrics-influx",
    "metrics-influxdb",
    "metrics-jmx",
    "metrics-otel",
    "metrics-prometheus",
    "metrics-slf4j",
    "metrics-statsd",
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FILE_SYSTEMS
        .into_iter()
        .map(|(name, _)| name)
        .chain(REPORTERS)
}

pub fn is_known(name: &str) -> bool {
    names().any(|known| known == name)
}

/// The schemes that a plugin serves. None for a plugin that is not a known file system.
pub fn schemes(name: &str) -> Option<&'static [&'static str]> {
    FILE_SYSTEMS
        .into_iter()
        .find(|(known, _)| *known == name)
        .map(|(_, schemes)| schemes)
}

pub fn for_scheme(scheme: &str) -> Option<&'static str> {
    FILE_SYSTEMS
        .into_iter()
        .find(|(_, schemes)| schemes.contains(&scheme))
        .map(|(name, _)| name)
}

/// Splits `flink-s3-fs-presto-1.20.3.jar`, or any shorter way to write it, into the plugin's name
/// and its release.
pub fn split_jar_name(jar: &str) -> (&str, Option<Release>) {
    let stem = jar.strip_prefix("flink-").unwrap_or(jar);
    let stem = stem.strip_suffix(".jar").unwrap_or(stem);
    let mut separators = stem.match_indices(['-', '@']).map(|(position, _)| position);
    match separators.find(|position| stem[position + 1..].starts_with(|c: char| c.is_ascii_digit()))
    {
        Some(position) => (
            &stem[..position],
            Release::at_start_of(&stem[position + 1..]),
        ),
        None => (stem, None),
    }
}
