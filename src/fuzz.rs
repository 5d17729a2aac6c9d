//! What the fuzzers in `tests/fuzz` call. Each function takes any bytes, and panics only on a bug.
#![allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "a panic is how a fuzzer learns of a bug")]

use std::sync::LazyLock;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    admission::{Engine, Outcome, Webhook, response, review::Review},
    check::{admit::Admitter, source::Source},
    cluster::Cluster,
    config::Config,
    flink::{Defaults, FlinkVersion, Releases, size},
    json::Lenient,
    keys, manifest,
    plugins::{download::Download, item},
    yaml,
};

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let text = "operators: [{defaults: none, leaderElection: true}]\n\
                plugins: {allowedUrls: ['https://m.test/jars', 'http://m.test'], \
                          catalog: {vault: {url: 'https://m.test/v.jar', authSecret: login}}}";
    yaml::parse(text).unwrap()
});

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let mut cluster = Cluster::default();
    let metadata = json!({"name": "flink", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    cluster
        .manifests
        .add(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}), "")
        .unwrap();
    cluster
});

/// Both webhooks answer with JSON, a patch applies, and a second pass gives none.
pub fn review(body: &[u8]) {
    let answer = |webhook, body: &[u8]| -> Option<Outcome> {
        let review = Review::parse(body).ok()?;
        let engine = Engine { config: &CONFIG, cluster: &CLUSTER, deadline: Instant::now() };
        let outcome = engine.review(webhook, &review).now_or_never().unwrap();
        serde_json::from_slice::<Value>(&response::encode(&review, &outcome)).unwrap();
        Some(outcome)
    };
    answer(Webhook::Validate, body);
    let first = answer(Webhook::Mutate, body)
        .filter(|outcome| !outcome.patch.is_empty() && !outcome.verdict.denies());
    if let (Some(first), Ok(mut review)) = (first, serde_json::from_slice::<Value>(body)) {
        first.patch.apply(review.make("request.object")).unwrap();
        let second = answer(Webhook::Mutate, review.to_string().as_bytes()).unwrap();
        assert!(second.patch.is_empty(), "{}", String::from_utf8_lossy(second.patch.as_json()));
    }
}

/// A plugin's name is one plain folder name, and the init container reads the very download that was admitted.
pub fn plugins(annotation: &[u8]) {
    for text in keys::items(&String::from_utf8_lossy(annotation)) {
        item::redacted(text);
        let Ok(plugin) = item::Plugin::resolve(text, &CONFIG.plugins) else { continue };
        let name = plugin.name().to_string();
        assert!(!name.is_empty() && !name.contains('/') && !name.starts_with('.'));
        if let item::Plugin::Fetched { download, .. } = plugin {
            assert_eq!(download.to_string().parse::<Download>().as_ref(), Ok(&download));
        }
    }
}

/// The operator tries Flink's notation first, and a whole number of mebibytes prints as what it is.
pub fn sizes(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    size::quantity(&text);
    let bytes = size::resource_memory(&text);
    assert!(size::flink_size(&text).is_none_or(|own| Some(own) == bytes));
    if let Some(bytes) = bytes {
        let printed = size::Size(bytes).to_string();
        assert!(!bytes.is_multiple_of(size::MIB) || size::flink_size(&printed) == Some(bytes));
    }
}

/// Either of the operator's files gives its layers or an error.
pub fn flink_conf(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    for defaults in Defaults::from_config_yaml(&text).into_iter().chain([Defaults::from_flink_conf(&text)]) {
        assert!(!defaults.layers("flink", Some(FlinkVersion(1, 20)), Releases::UNKNOWN).is_empty());
    }
}

/// The documents make up the file, and each finding points at a line of it.
pub fn manifests(file: &[u8]) {
    let Ok(text) = yaml::decode(file.to_vec()) else { return };
    assert_eq!(manifest::documents(&text).map(|document| document.text).collect::<String>(), text);
    for document in manifest::documents(&text) {
        for mut manifest in document.manifests().unwrap_or_default() {
            let _ = Cluster::default().manifests.add(&manifest.object, "flink");
            let Some(kind) = manifest.kind() else { continue };
            let admitter = Admitter { config: &CONFIG, cluster: &CLUSTER };
            let findings =
                admitter.admit_manifest(kind, "flink", &mut manifest.object).now_or_never().unwrap();
            let lines = document.lines();
            for (_, finding) in findings.unwrap_or_default() {
                let source = Source::new(document, lines.find(&finding.path), &finding.path);
                assert!(source.line <= text.split(['\n', '\r']).count());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use harness::{files_in, repository};

    /// The seeds include every input on which a fuzzer has found a bug.
    #[test]
    fn every_seed_passes() {
        let replay = |folder: &str, target: fn(&[u8])| {
            let seeds = files_in(repository(folder));
            assert!(!seeds.is_empty());
            for seed in seeds {
                target(&fs::read(seed).unwrap());
            }
        };
        replay("examples/reviews", super::review);
        replay("tests/fuzz/seeds/review", super::review);
        replay("tests/fuzz/seeds/plugins", super::plugins);
        replay("tests/fuzz/seeds/sizes", super::sizes);
        replay("tests/fuzz/seeds/flink_conf", super::flink_conf);
        replay("tests/fuzz/seeds/manifests", super::manifests);
    }
}
