//! What an image's name tells.

use super::FlinkVersion;

/// The tag of an image that the Flink project publishes, whose content is therefore known.
#[derive(Clone, Copy)]
pub struct OfficialTag<'a>(&'a str);

impl<'a> OfficialTag<'a> {
    pub fn of(image: &'a str) -> Option<Self> {
        let name = image.split('@').next()?.trim_start_matches("docker.io/");
        let (repository, tag) = name.split_once(':').unwrap_or((name, ""));
        matches!(repository, "flink" | "library/flink" | "apache/flink").then_some(Self(tag))
    }

    pub fn version(self) -> Option<FlinkVersion> {
        let mut numbers = self.0.split(['.', '-']).map(str::parse);
        Some(FlinkVersion(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

/// The Java version in a tag such as `1.18-java17`.
pub fn java_version(image: &str) -> Option<u32> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.split(['-', '_'])
        .find_map(|part| part.strip_prefix("java").or(part.strip_prefix("jdk"))?.parse().ok())
}
