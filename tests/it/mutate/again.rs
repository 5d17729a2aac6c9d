//! The same input always gives the same stored spec.

use serde_json::{Value, json};

use super::server;
use crate::{
    operator::specs::{CHANGES, Choices, Generator},
    support::{Server, assert_contains, changed, deployment, review},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const PLUGIN: &str = "metadata: {annotations: {flink-admission/plugins: s3-fs-presto}}";

const OUR_KEYS: &[Choices] = &[
    (
        "metadata|annotations|flink-admission/plugins",
        "[absent, a, b, 'a, b', 'b,a', '']",
    ),
    (
        "metadata|annotations|flink-admission/plugins",
        "[absent, a, b, c]",
    ),
    (
        "metadata|annotations|flink-admission/harden",
        "[absent, 'true', 'false']",
    ),
    (
        "metadata|annotations|flink-admission/writable-paths",
        "[absent, /a, /b]",
    ),
    (
        "metadata|annotations|flink-admission/ignore",
        "[absent, plugins/invalid, rbac/nodes]",
    ),
    (
        "metadata|labels|flink-admission/inject",
        "[absent, absent, 'true', 'false']",
    ),
    ("spec|flinkConfiguration|io.tmp.dirs", "[absent, /a, /b]"),
    (
        "spec|podTemplate",
        "[absent, null, {}, {spec: {}}, {metadata: null}]",
    ),
    (
        "spec|podTemplate|metadata|annotations",
        "[absent, null, {}]",
    ),
    ("spec|podTemplate|metadata|labels", "[absent, null, {}]"),
    (
        "spec|podTemplate|metadata|annotations|flink-admission/plugins",
        "[absent, null, a, b, c, '']",
    ),
    (
        "spec|podTemplate|metadata|annotations|flink-admission/harden",
        "[absent, 'true', 'false']",
    ),
    (
        "spec|podTemplate|metadata|labels|flink-admission/inject",
        "[absent, 'true', 'false']",
    ),
];

/// One object in an API server that calls `/mutate`.
struct Store<'a> {
    server: &'a Server,
    object: Value,
}

impl<'a> Store<'a> {
    fn create(server: &'a Server, manifest: &Value) -> Self {
        Self {
            server,
            object: server.mutated(&review(manifest, None)),
        }
    }

    fn replace(&mut self, manifest: &Value) -> Value {
        self.object = self.server.mutated(&review(manifest, Some(&self.object)));
        self.object["spec"].clone()
    }

    /// As a client-side `kubectl apply`: a merge patch that also deletes what has left the
    /// manifest.
    fn apply(&mut self, manifest: &Value) -> Value {
        let last = self.object["metadata"]["annotations"][LAST_APPLIED]
            .as_str()
            .unwrap_or("{}");
        let mut sent = self.object.clone();
        delete_dropped(&mut sent, &serde_json::from_str(last).unwrap(), manifest);
        json_patch::merge(&mut sent, manifest);
        sent["metadata"]["annotations"][LAST_APPLIED] = manifest.to_string().into();
        self.replace(&sent)
    }

    fn export(&self) -> Value {
        changed(
            self.object.clone(),
            &format!("metadata: {{annotations: {{{LAST_APPLIED}: null}}}}"),
        )
    }

    fn template(&self, map: &str, key: &str) -> &Value {
        &self.object["spec"]["podTemplate"]["metadata"][map][format!("flink-admission/{key}")]
    }
}

fn delete_dropped(object: &mut Value, last: &Value, manifest: &Value) {
    let (Some(object), Some(last), true) = (
        object.as_object_mut(),
        last.as_object(),
        manifest.is_object(),
    ) else {
        return;
    };
    for (key, before) in last {
        match (object.get_mut(key), manifest.get(key)) {
            (Some(own), Some(now)) => delete_dropped(own, before, now),
            (_, None) => drop(object.remove(key)),
            (None, Some(_)) => {}
        }
    }
}

#[test]
fn sending_any_input_a_second_time_changes_nothing() {
    let server = server("");
    let (mut keys, mut fields) = (Generator::new(5, OUR_KEYS), Generator::new(6, CHANGES));
    for sequence in 0..40 {
        let mut manifest = deployment(["metadata: {namespace: restricted}", ""][sequence % 2]);
        keys.vary(&mut manifest, 3);
        let mut store = Store::create(&server, &manifest);
        let mut history = vec![manifest.clone()];
        assert_eq!(
            store.object["spec"].clone(),
            store.replace(&manifest),
            "{manifest}"
        );
        for _ in 0..6 {
            manifest = match keys.random.u8(..4) {
                0 => store.export(),
                1 => keys.random.choice(&history).unwrap().clone(),
                _ => manifest,
            };
            let count = keys.random.usize(..3);
            keys.vary(&mut manifest, count);
            fields.vary(&mut manifest["spec"], keys.random.usize(..2));
            history.push(manifest.clone());
            let send = if keys.random.bool() {
                Store::apply
            } else {
                Store::replace
            };
            let (before, first) = (store.object.clone(), send(&mut store, &manifest));
            assert_eq!(
                first,
                send(&mut store, &manifest),
                "\nstored {before}\nsent   {manifest}"
            );
        }
    }
}

#[test]
fn an_exported_file_with_an_edited_annotation_keeps_working() {
    let server = server("");
    for send in [Store::apply, Store::replace] {
        let mut store = Store::create(&server, &deployment(PLUGIN));
        let exported = store.export();
        for plugin in ["gs-fs-hadoop", "oss-fs-hadoop"] {
            let file = changed(
                exported.clone(),
                &format!("metadata: {{annotations: {{flink-admission/plugins: {plugin}}}}}"),
            );
            let first = send(&mut store, &file);
            assert_eq!(store.template("annotations", "plugins"), plugin);
            assert!((0..5).all(|_| send(&mut store, &file) == first));
        }
    }
}

#[test]
fn a_value_that_the_user_writes_over_ours_stays() {
    let server = server("");
    let own = "spec: {podTemplate: {metadata: {labels: {flink-admission/inject: 'false'}, annotations: {flink-admission/plugins: own}}}}";
    for send in [Store::apply, Store::replace] {
        let mut store = Store::create(&server, &deployment(PLUGIN));
        let file = changed(store.export(), own);
        for _ in 0..3 {
            send(&mut store, &file);
            assert_eq!(
                [
                    store.template("labels", "inject"),
                    store.template("annotations", "plugins")
                ],
                ["false", "own"]
            );
        }
    }
}

#[test]
fn a_label_that_the_manifest_has_too_is_not_taken_off() {
    let server = server("");
    let labelled =
        deployment("spec: {podTemplate: {metadata: {labels: {flink-admission/inject: 'true'}}}}");
    let mut store = Store::create(&server, &deployment(""));
    store.apply(&deployment(PLUGIN));
    store.apply(&labelled);
    assert_eq!(
        store.object["spec"]["podTemplate"]["metadata"],
        labelled["spec"]["podTemplate"]["metadata"]
    );

    // A server-side apply says the same in `managedFields`.
    let mut store = Store::create(&server, &deployment(PLUGIN));
    let mut sent = changed(store.object.clone(), "metadata: {annotations: null}");
    let fields = json!({"f:spec": {"f:podTemplate": {"f:metadata": {"f:labels": {"f:flink-admission/inject": {}}}}}});
    sent["metadata"]["managedFields"] = json!([{"operation": "Apply", "fieldsV1": fields}]);
    store.replace(&sent);
    assert_eq!(
        store.object["spec"]["podTemplate"]["metadata"],
        labelled["spec"]["podTemplate"]["metadata"]
    );
}

#[test]
fn an_empty_annotations_key_neither_restarts_the_job_nor_blocks_a_savepoint() {
    let server = server("");
    let mut manifest =
        deployment("{metadata: {namespace: restricted}, spec: {serviceAccount: gone}}");
    manifest["spec"]["podTemplate"] = json!({"metadata": {"annotations": null}});
    let mut store = Store::create(&server, &manifest);
    let stored = store.object.clone();
    assert_eq!(store.apply(&manifest), stored["spec"]);

    manifest["spec"]["job"]["savepointTriggerNonce"] = 1.into();
    assert_eq!(
        store.apply(&manifest)["podTemplate"],
        stored["spec"]["podTemplate"]
    );
    assert_eq!(
        server
            .ask("/validate", &review(&store.object, Some(&stored)))
            .denial(),
        None
    );
    let restart = changed(store.object, "spec: {restartNonce: 1}");
    assert_contains(
        server
            .ask("/validate", &review(&restart, Some(&stored)))
            .denial()
            .unwrap(),
        &["[rbac/service-account]"],
    );
}
