//! What an image's name tells.

use super::version::FlinkVersion;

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

/// One of the two programs whose images the Flink project publishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Flink,
    Operator,
}

impl Program {
    /// The program of an official image, or of its copy in a mirror: upstream's name and form of tag, in any registry.
    pub fn of_official(image: &str) -> Option<Self> {
        let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
        let last = name.rsplit('/').next()?;
        let (repository, tag) = match last.split_once(':') {
            Some(parts) => parts,
            // In another registry, a digest alone could be anything.
            None if has_digest && OfficialTag::of(image).is_none() => return None,
            None => (last, "latest"),
        };
        match repository {
            "flink" if is_flink_tag(tag) => Some(Self::Flink),
            "flink-kubernetes-operator" if is_operator_tag(tag) => Some(Self::Operator),
            _ => None,
        }
    }
}

/// `1.20.3-scala_2.12-java17`, or any of its parts.
fn is_flink_tag(tag: &str) -> bool {
    let is_variant = |part: &str| {
        ["scala_", "java", "preview"].iter().any(|word| part.strip_prefix(word).is_some_and(is_version))
    };
    let mut parts = tag.split('-').peekable();
    parts.next_if(|first| is_release(first));
    tag == "latest" || parts.all(is_variant)
}

/// A release, or the abbreviated commit that the operator's chart names.
fn is_operator_tag(tag: &str) -> bool {
    let is_commit = tag.len() == 7 && tag.bytes().all(|byte| byte.is_ascii_hexdigit());
    matches!(tag, "latest" | "main") || is_commit || is_release(tag)
}

fn is_release(text: &str) -> bool {
    is_version(text) && text.starts_with(['1', '2']) && text.find('.') == Some(1)
}

fn is_version(text: &str) -> bool {
    text.split('.').count() <= 3 && text.split('.').all(|number| number.parse::<u8>().is_ok())
}

/// The Java version in a tag such as `1.18-java17`.
pub fn java_version(image: &str) -> Option<u32> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    tag.split(['-', '_'])
        .find_map(|part| part.strip_prefix("java").or(part.strip_prefix("jdk"))?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_official_image_has_upstreams_name_and_form_of_tag() {
        let flink = [
            "flink",
            "flink:1.20",
            "mirror.test:5000/hub/library/flink:1.20.3-scala_2.12-java17",
            "flink:java17",
            "apache/flink@sha256:00",
        ];
        let operator =
            ["ghcr.io/apache/flink-kubernetes-operator:51eeae1", "localhost/flink-kubernetes-operator:1.7.0"];
        let others = [
            "flink:1.20-acme3",
            "r.test/flink:42",
            "r.test/flink:2024.1",
            "r.test/flink@sha256:00",
            "r.test/cp-flink:1.20",
            "flink/job:1.20",
            "",
        ];
        assert_eq!(flink.map(Program::of_official), [Some(Program::Flink); 5]);
        assert_eq!(operator.map(Program::of_official), [Some(Program::Operator); 2]);
        assert_eq!(others.map(Program::of_official), [None; 7]);
    }
}
