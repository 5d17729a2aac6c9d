//! What docs/platforms.md and docs/plugins.md say of pods: meshes, proxies, busybox and other
//! tools.

use std::{
    fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use super::{
    pods::{each, pod},
    server,
};
use crate::support::{Folder, Output, assert_contains, changed, deployment, review, run, sample};

const DOWNLOAD: &str = "flink-admission/plugins: a@1";
const PREPARE: &str = "flink-admission-prepare";
const INSTALL: &str = "flink-admission-plugins";

fn order(pod: &Value) -> Vec<&str> {
    each(&pod["spec"]["initContainers"], "name")
}

#[test]
fn the_download_runs_before_a_mesh_takes_the_network() {
    let server = server("");
    for mesh in ["istio-init", "linkerd-init"] {
        let mesh_first = pod(
            "plain",
            DOWNLOAD,
            "",
            &format!("initContainers: [{{name: own}}, {{name: {mesh}}}]"),
        );
        let injected = server.mutated(&review(&mesh_first, None));
        assert_eq!(order(&injected), ["own", PREPARE, INSTALL, mesh]);
        assert_eq!(server.mutated(&review(&injected, None)), injected);

        // A mesh that comes second may put its container anywhere. We are then called again.
        let alone = server.mutated(&review(&pod("plain", DOWNLOAD, "", ""), None));
        for position in 0..=2 {
            let mut meshed = alone.clone();
            meshed["spec"]["initContainers"]
                .as_array_mut()
                .unwrap()
                .insert(position, json!({"name": mesh}));
            assert_eq!(
                order(&server.mutated(&review(&meshed, None))),
                [PREPARE, INSTALL, mesh]
            );
        }
    }
}

#[test]
fn a_native_sidecar_or_a_pod_with_no_download_keeps_its_order() {
    let server = server("");
    let native = "initContainers: [{name: istio-init}, {name: istio-proxy, restartPolicy: Always}]";
    let injected = server.mutated(&review(&pod("plain", DOWNLOAD, "", native), None));
    assert_eq!(
        order(&injected),
        ["istio-init", "istio-proxy", PREPARE, INSTALL]
    );

    let bundled = pod(
        "plain",
        "flink-admission/plugins: a",
        "",
        "initContainers: [{name: istio-init}]",
    );
    assert_eq!(
        order(&server.mutated(&review(&bundled, None))),
        ["istio-init", PREPARE]
    );
}

#[test]
fn the_downloader_gets_all_that_the_proxy_settings_rest_on() {
    let main = "envFrom: [{configMapRef: {name: proxy}}, {prefix: A_, secretRef: {name: more, optional: true}}], env: [\
        {name: PASSWORD, valueFrom: {secretKeyRef: {name: proxy, key: password}}}, \
        {name: UNRELATED, value: a}, {name: ESCAPED, value: a}, \
        {name: USER, value: 'ada:$(PASSWORD)'}, \
        {name: HTTPS_PROXY, value: 'http://$(USER)@proxy.test/$$(ESCAPED)$(LATER)$(UNRELATED'}, \
        {name: LATER, value: a}]";
    let before = pod("plain", DOWNLOAD, main, "");
    let downloader =
        |config| server(config).mutated(&review(&before, None))["spec"]["initContainers"][1].take();

    let (flink, inheriting) = (&before["spec"]["containers"][1], downloader(""));
    assert_eq!(
        inheriting["env"],
        json!([flink["env"][0], flink["env"][3], flink["env"][4]])
    );
    assert_eq!(inheriting["envFrom"], flink["envFrom"]);

    let configured = downloader("plugins: {proxy: {url: 'http://other.test'}}");
    assert_eq!(
        each(&configured["env"], "name"),
        ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"]
    );
    assert_eq!(configured["envFrom"], Value::Null);
}

#[test]
fn an_operator_with_a_name_override_is_injected_once_it_has_our_label() {
    let server = server("");
    let mut renamed = changed(
        sample("pod-operator"),
        &format!(
            "request: {{object: {{metadata: {{labels: {{app.kubernetes.io/name: fko}}, annotations: {{{DOWNLOAD}}}}}}}}}"
        ),
    );
    assert_eq!(server.mutated(&renamed), renamed["request"]["object"]);
    renamed["request"]["object"]["metadata"]["labels"]["flink-admission/inject"] = "true".into();
    assert_eq!(order(&server.mutated(&renamed)), [PREPARE, INSTALL]);
}

#[test]
fn terraforms_computed_fields_cover_all_that_we_write() {
    let page = fs::read_to_string(harness::repository("docs/platforms.md")).unwrap();
    let list = page
        .lines()
        .find_map(|line| line.trim().strip_prefix("computed_fields = "))
        .unwrap();
    let computed: Vec<String> = serde_json::from_str(list).unwrap();

    let server = server("");
    let session_job = crate::rbac::objects::session_job();
    for object in [
        deployment(&format!("metadata: {{annotations: {{{DOWNLOAD}}}}}")),
        deployment("metadata: {namespace: restricted}"),
        session_job,
    ] {
        let patch = server.ask("/mutate", &review(&object, None)).patch();
        assert!(!patch.is_empty(), "{object}");
        for operation in patch.iter() {
            let field = operation.path().as_str()[1..].replace('/', ".");
            assert!(
                computed.iter().any(|computed| field.starts_with(computed)),
                "{field}"
            );
        }
    }
}

/// Copies `image` to `volume` with the injected script, as a user other than root. `tools` is its
/// `PATH`.
fn copy(root: &Path, tools: &Path, volume: &str) -> Output {
    let injected = server("").mutated(&review(&pod("plain", DOWNLOAD, "", ""), None));
    let command: Vec<String> =
        serde_json::from_value(injected["spec"]["initContainers"][0]["command"].clone()).unwrap();
    let mut shell = Command::new(tools.join(&command[0]));
    shell
        .args(&command[1..])
        .args(["copy", "image", volume])
        .current_dir(root)
        .env_clear()
        .env("PATH", tools);
    if root.metadata().unwrap().uid() == 0 {
        shell.uid(9999).gid(9999);
    }
    run(&mut shell, "")
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// A directory with an `image` that has unreadable parts, and an empty `volume`.
fn image_with_unreadable_parts() -> Folder {
    let directory = Folder::new();
    let root = directory.0.path();
    for file in ["locked/a", "open/locked/a", "open/z", "secret"] {
        set_mode(&directory.write(&format!("image/{file}"), "text"), 0o644);
    }
    fs::create_dir(root.join("volume")).unwrap();
    for (path, mode) in [
        ("", 0o755),
        ("image", 0o755),
        ("image/open", 0o755),
        ("volume", 0o777),
    ] {
        set_mode(&root.join(path), mode);
    }
    for path in ["locked", "open/locked", "secret"] {
        set_mode(&root.join("image").join(path), 0o300);
    }
    directory
}

fn assert_prepare_skips_only_what_it_cannot_read(tools: &Path) {
    let directory = image_with_unreadable_parts();
    let root = directory.0.path();
    let stopped = copy(root, tools, "absent");
    assert_eq!(stopped.code, 1, "{stopped:?}");
    assert_contains(
        &stopped.stderr,
        &["error: cannot copy", "No such file or directory"],
    );

    let copied = copy(root, tools, "volume");
    assert_eq!(copied.code, 0, "{copied:?}");
    assert_eq!(
        fs::read_to_string(root.join("volume/open/z")).unwrap(),
        "text"
    );
}

#[test]
fn prepare_skips_what_it_cannot_read_and_stops_at_any_other_error() {
    assert_prepare_skips_only_what_it_cannot_read(Path::new("/bin"));
}

#[cfg(feature = "lab")]
mod lab {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn prepare_does_the_same_with_busybox() {
        let busybox = Path::new("/bin/busybox");
        assert!(busybox.exists(), "this test needs /bin/busybox");
        let applets = Folder::new();
        set_mode(applets.0.path(), 0o755);
        for applet in ["sh", "cp", "mv", "rm"] {
            symlink(busybox, applets.0.path().join(applet)).unwrap();
        }
        assert_prepare_skips_only_what_it_cannot_read(applets.0.path());
    }
}
