//! What the fuzzers in `tests/fuzz` call. Each function takes any bytes, and panics only on a bug.
#![allow(
    clippy::unwrap_used,
    clippy::missing_panics_doc,
    reason = "a panic is how a fuzzer learns of a bug"
)]

use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::{
    check::{excerpt::Excerpt, judge::Judge, upgrade::Upgrade},
    cluster::{Objects, Overlay},
    engine::{Config, Outcome, keys, plugins::item},
    flink::{Defaults, size},
    installer::download::Download,
    json::Lenient,
    judge, manifest,
    webhook::{
        admit::{Route, admit},
        response,
        review::Review,
    },
    yaml,
};

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let text = "operators: [{defaults: none, leaderElection: true}]\n\
                plugins: {allowedUrls: ['https://m.test/jars', 'http://m.test'], \
                          catalog: {vault: {url: 'https://m.test/v.jar', authSecret: login}}}";
    yaml::parse(text).unwrap()
});

static CLUSTER: LazyLock<Overlay> = LazyLock::new(|| {
    let metadata =
        json!({"name": "flink", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    let mut top = Objects::default();
    top.add(
        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        "",
    )
    .unwrap();
    Overlay {
        top,
        below: Arc::new(Objects::default()),
    }
});

/// Both webhooks answer with JSON, a patch applies, and a second pass gives none.
pub fn review(body: &[u8]) {
    let answer = |route, body: &[u8]| -> Option<Outcome> {
        let review = Review::parse(body).ok()?;
        let outcome = judge::run(&*CLUSTER, |inquiry| admit(route, &review, inquiry, &CONFIG));
        let outcome = outcome.now_or_never().unwrap();
        serde_json::from_slice::<Value>(&response::encode(&review, &outcome)).unwrap();
        Some(outcome)
    };
    answer(Route::Validate, body);
    let first = answer(Route::Mutate, body)
        .filter(|outcome| !outcome.patch.is_empty() && !outcome.verdict.denies());
    if let (Some(first), Ok(mut review)) = (first, serde_json::from_slice::<Value>(body)) {
        json_patch::patch(review.make("request.object"), &first.patch).unwrap();
        let second = answer(Route::Mutate, review.to_string().as_bytes()).unwrap();
        assert!(second.patch.is_empty(), "{}", second.patch);
    }
}

/// A plugin's name is one plain folder name, and the init container reads the very download that
/// was admitted.
pub fn plugins(annotation: &[u8]) {
    let list = String::from_utf8_lossy(annotation);
    for text in keys::items(&list) {
        crate::text::quoted_part(text, &list);
        let Ok(plugin) = item::Plugin::resolve(text, &CONFIG.plugins) else {
            continue;
        };
        let name = plugin.name().to_string();
        assert!(!name.is_empty() && !name.contains('/') && !name.starts_with('.'));
        if let item::Plugin::Fetched { download, .. } = plugin {
            assert_eq!(
                download.to_string().parse::<Download>().as_ref(),
                Ok(&download)
            );
        }
    }
}

/// A whole number of mebibytes prints as what it is.
pub fn sizes(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    size::quantity(&text);
    let bytes = size::resource_memory(&text);
    if let Some(bytes) = bytes {
        let printed = size::Size(bytes).to_string();
        assert!(!bytes.is_multiple_of(size::MIB) || size::flink_size(&printed) == Some(bytes));
    }
}

/// Neither of the operator's files makes a reader panic.
pub fn flink_conf(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    let _ = Defaults::from_config_yaml(&text);
    Defaults::from_flink_conf(&text);
}

/// Each finding points at a line of the file.
pub fn manifests(file: &[u8]) {
    let text = manifest::encoding::decode(file);
    for document in manifest::documents(&text) {
        manifest::kinds::names_flink(document.text);
        manifest::unrendered::is_template(document);
        for manifest in document.manifests().unwrap_or_default() {
            let _ = Objects::default().add(&manifest.object, "flink");
            let Some(kind) = manifest.kind() else {
                continue;
            };
            let judge = Judge {
                config: &CONFIG,
                source: &*CLUSTER,
                upgrade: Upgrade::default(),
            };
            let verdict = judge
                .manifest(kind, "flink", manifest.object, &CLUSTER, &|_, _| {})
                .now_or_never()
                .unwrap();
            let lines = document.lines();
            for (_, finding) in verdict.unwrap_or_default().findings {
                let excerpt = Excerpt::new(document, lines.find(&finding.path), &finding.path);
                assert!(excerpt.line <= text.lines().count());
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
