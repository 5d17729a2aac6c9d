//! What our annotations ask for. An item that is refused is reported, and left out.

use crate::{
    engine::{
        finding::{Basis, Finding, Rule, Severity},
        keys::{self, Keys},
        plugins::{
            Settings,
            item::{Plugin, Refused},
        },
    },
    json::{Lenient, bounds},
    path::FieldPath,
    text::{HIDDEN, Quoted, nearest, quoted_part},
};

pub static INVALID_PLUGIN: Rule = Rule {
    id: "plugins/invalid",
    severity: Severity::Deny,
    basis: Basis::Object,
    cause: "An item of `flink-admission/plugins` is malformed, is fetched over plain HTTP with no SHA-256, or has the \
            name of another. It is never installed, even where this rule only warns.",
    fix: "Write a catalog name, a jar in the image's `opt/` (`s3-fs-presto`), `NAME@VERSION`, or `[NAME=]URL[#sha256=HEX]`.",
};

pub static FORBIDDEN_PLUGIN: Rule = Rule {
    id: "plugins/not-allowed",
    severity: Severity::Deny,
    basis: Basis::Object,
    cause: "A plugin's URL is not below any of `plugins.allowedUrls`. It is never installed, even where this rule only warns.",
    fix: "Use an allowed mirror, or have the plugin added to `plugins.catalog`.",
};

pub static PLAIN_HTTP: Rule = Rule {
    id: "plugins/plain-http",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "A plugin comes from a Maven repository over plain HTTP. Its checksum comes the same way, so nothing \
            vouches for the jar, and any credentials are sent unencrypted.",
    fix: "Give `plugins.mavenRepository` an https URL, or name the jar by URL with `#sha256=`.",
};

pub static INVALID_ANNOTATION: Rule = Rule {
    id: "annotations/invalid",
    severity: Severity::Deny,
    basis: Basis::Object,
    cause: "`flink-admission/harden` or `flink-admission/writable-paths` has a value that cannot be acted on.",
    fix: "Write \"true\" or \"false\" for `harden`, and absolute paths for `writable-paths`.",
};

pub static IDLE_ANNOTATION: Rule = Rule {
    id: "annotations/no-effect",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "An annotation under `flink-admission/` does nothing: it is misspelt, names no rule, or is in a place from \
            which it does not reach the pods.",
    fix: "Correct it or remove it.",
};

/// The most plugins, and the most paths, that one annotation may name.
pub const MAX_ITEMS: usize = 32;

#[derive(Default)]
pub struct Annotations<'a> {
    pub plugins: Vec<Plugin<'a>>,
    pub harden: bool,
    /// Made writable in any case.
    pub writable_paths: Vec<String>,
    /// Made writable if the container cannot write to its image.
    pub configured_paths: Vec<String>,
    /// Whether the pod's template got its keys in format 1, under which more containers were given
    /// a user.
    pub is_format_1: bool,
}

pub fn annotation_path(key: &str) -> FieldPath {
    FieldPath::of("metadata.annotations").key(key)
}

impl<'a> Annotations<'a> {
    pub fn read(annotations: &Keys, settings: &'a Settings, findings: &mut Vec<Finding>) -> Self {
        let is_format_1 =
            annotations.get(keys::CARRIED).is_some() && annotations.get(keys::FORMAT).is_none();
        let mut request = Self {
            is_format_1,
            ..Self::default()
        };
        for (key, value) in annotations.ours().take(MAX_ITEMS) {
            let mut report = |rule: &'static Rule, message| {
                findings.push(rule.at(annotation_path(key), message));
            };
            match key {
                keys::PLUGINS => request.plugins = plugins(value, settings, &mut report),
                keys::HARDEN if matches!(value, "true" | "false") => {
                    request.harden = value == "true";
                }
                keys::HARDEN => report(
                    &INVALID_ANNOTATION,
                    format!("{} is neither \"true\" nor \"false\".", Quoted(value)),
                ),
                keys::WRITABLE_PATHS => request.writable_paths = paths(value, &mut report),
                keys::CONFIGURED_PATHS => {
                    let paths = bounds::parse(value).unwrap_or_default();
                    request.configured_paths = paths
                        .items()
                        .iter()
                        .filter_map(|path| mountable(path.as_str()?))
                        .take(MAX_ITEMS)
                        .collect();
                }
                keys::IGNORE | keys::CARRIED | keys::FORMAT => {}
                keys::INJECT => {
                    report(
                        &IDLE_ANNOTATION,
                        "This works as a label, not as an annotation.".into(),
                    );
                }
                _ => {
                    let short = |key: &'static str| key.trim_start_matches(keys::PREFIX);
                    let hint = nearest(
                        key.trim_start_matches(keys::PREFIX),
                        keys::ANNOTATIONS.map(short),
                    );
                    let hint =
                        hint.map(|name| format!(" The nearest is `{}{name}`.", keys::PREFIX));
                    report(
                        &IDLE_ANNOTATION,
                        format!("There is no such annotation.{}", hint.unwrap_or_default()),
                    );
                }
            }
        }
        request
    }

    pub fn is_empty(&self) -> bool {
        self.plugins.is_empty() && !self.harden && self.writable_paths.is_empty()
    }
}

fn plugins<'a>(
    list: &str,
    settings: &'a Settings,
    report: &mut impl FnMut(&'static Rule, String),
) -> Vec<Plugin<'a>> {
    let mut plugins: Vec<Plugin> = Vec::new();
    for (position, item) in keys::items(list).enumerate() {
        if position == MAX_ITEMS {
            report(
                &INVALID_PLUGIN,
                format!("More than {MAX_ITEMS} plugins are named."),
            );
            break;
        }
        let mut refuse = |rule, reason: &dyn std::fmt::Display| {
            report(
                rule,
                format!(
                    "Plugin {} cannot be installed: {reason}.",
                    plugin_title(item, position, list)
                ),
            );
        };
        match Plugin::resolve(item, settings) {
            Ok(plugin) if plugins.contains(&plugin) => {}
            Ok(plugin) if plugins.iter().any(|other| other.name() == plugin.name()) => {
                refuse(
                    &INVALID_PLUGIN,
                    &"an earlier item has the same name, and so the same directory",
                );
            }
            Ok(plugin) => {
                if let Some(risk) = plugin.risk() {
                    report(
                        &PLAIN_HTTP,
                        format!(
                            "Plugin {} is downloaded over plain HTTP, {risk}.",
                            plugin_title(item, position, list)
                        ),
                    );
                }
                plugins.push(plugin);
            }
            Err(reason @ Refused::NotAllowed) => refuse(&FORBIDDEN_PLUGIN, &reason),
            Err(reason) => refuse(&INVALID_PLUGIN, &reason),
        }
    }
    plugins
}

/// An item that is not shown whole is told by its position too.
fn plugin_title(item: &str, position: usize, list: &str) -> String {
    let quoted = quoted_part(item, list);
    if quoted.contains(HIDDEN) {
        format!("{quoted} (item {})", position + 1)
    } else {
        quoted
    }
}

fn paths(list: &str, report: &mut impl FnMut(&'static Rule, String)) -> Vec<String> {
    if keys::items(list).nth(MAX_ITEMS).is_some() {
        report(
            &INVALID_ANNOTATION,
            format!("More than {MAX_ITEMS} paths are named."),
        );
    }
    let checked = keys::items(list).take(MAX_ITEMS).filter_map(|path| {
        mountable(path).or_else(|| {
            let need =
                "it must be absolute, hold no `..` or `:`, and not be `/` or below /proc, /sys or /dev";
            report(&INVALID_ANNOTATION, format!("No volume can be mounted on {}: {need}.", quoted_part(path, list)));
            None
        })
    });
    checked.collect()
}

/// `path` in its plainest form, if a volume can be mounted there.
pub fn mountable(path: &str) -> Option<String> {
    let mut plain = String::with_capacity(path.len());
    for segment in segments(path.strip_prefix('/')?) {
        if segment == ".." || (plain.is_empty() && matches!(segment, "proc" | "sys" | "dev")) {
            return None;
        }
        plain.extend(["/", segment]);
    }
    Some(plain).filter(|plain| {
        (1..=1024).contains(&plain.len()) && !plain.contains(|c: char| c == ':' || c.is_control())
    })
}

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/'])
        .filter(|segment| !matches!(*segment, "" | "."))
}
