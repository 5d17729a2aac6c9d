//! The volumes that Flink adds, each with its mount in Flink's container.

use serde_json::Value;

use super::{
    CONFIG_VOLUME, HADOOP_VOLUME, USER_LIB_VOLUME,
    container::{ENV, variable},
    draft::{Draft, Place, Source, object},
    options::{Options, Sourced},
    resources,
};
use crate::{
    flink::{FlinkVersion, Role, configuration::Names, field, mount, release, size::java_trim},
    json::Lenient,
};

const VOLUMES: Place = Place::Spec(&["volumes"]);
const MOUNTS: Place = Place::Main(&["volumeMounts"]);

pub fn complete(draft: &mut Draft, options: &Options) {
    let is_job_manager = options.role == Role::JobManager;
    if is_job_manager && options.flink >= FlinkVersion(1, 19) {
        artifacts(draft, options);
    }
    secrets(draft, options);
    hadoop(draft, options);
    kerberos(draft, options);
    configuration(draft, options);
    if is_job_manager && mounts_template(options) {
        template(draft, options);
    }
    if is_job_manager && !options.is_native && options.has_job {
        user_lib(draft, options);
    }
}

/// `content` is the volume's type, and its settings.
fn add(draft: &mut Draft, name: &str, content: (&str, Value), directory: &str, source: Source) {
    draft.push(VOLUMES, object([content, ("name", name.into())]), source);
    let mount = object([("mountPath", directory.into()), ("name", name.into())]);
    draft.push(MOUNTS, mount, source);
}

/// The same for a directory that an option can move. The mount then counts as that option's.
fn add_movable(
    draft: &mut Draft,
    name: &str,
    content: (&str, Value),
    (directory, chosen_by): Sourced<&str>,
    source: Source,
) {
    draft.push(VOLUMES, object([content, ("name", name.into())]), source);
    let mount = object([("mountPath", directory.into()), ("name", name.into())]);
    draft.push(MOUNTS, mount, chosen_by);
    draft.attribute(MOUNTS, "name", source);
}

fn empty_dir() -> (&'static str, Value) {
    ("emptyDir", object([]))
}

fn secret(name: impl Into<Value>) -> (&'static str, Value) {
    ("secret", object([("secretName", name.into())]))
}

fn config_map(name: impl Into<Value>) -> (&'static str, Value) {
    ("configMap", object([("name", name.into())]))
}

fn one_file_of(name: String, key: &str, path: &str) -> (&'static str, Value) {
    let item = object([("key", key.into()), ("path", path.into())]);
    let settings = object([("items", vec![item].into()), ("name", name.into())]);
    ("configMap", settings)
}

fn artifacts(draft: &mut Draft, options: &Options) {
    let is_certain = options.releases.all(release::BUNDLES_FLINK_1_19);
    let source = Source::Flink { is_certain };
    let directory = match options.text(&["user.artifacts.base-dir"]) {
        Some((directory, option)) if is_certain => (directory, option),
        Some((directory, _)) => (directory, source),
        None if is_certain => ("/opt/flink/artifacts", options.usual_default()),
        None => ("/opt/flink/artifacts", source),
    };
    let name = "user-artifacts-volume";
    add_movable(draft, name, empty_dir(), directory, source);
}

fn secrets(draft: &mut Draft, options: &Options) {
    for (name, (directory, source)) in options.map("kubernetes.secrets.") {
        let volume = format!("{name}-volume");
        add(draft, &volume, secret(name), &directory, source);
    }
}

/// The options that turn a step off exist in native mode only.
fn is_turned_off(options: &Options, option: Names) -> bool {
    options.is_native && options.flink >= FlinkVersion(1, 17) && options.flag(option) == Some(false)
}

fn non_blank<'a>(options: &Options<'a>, names: Names) -> Option<Sourced<'a, &'a str>> {
    options
        .text(names)
        .filter(|(text, _)| !text.trim().is_empty())
}

fn hadoop(draft: &mut Draft, options: &Options) {
    const DIRECTORY: &str = "/opt/hadoop/conf";
    if let Some((name, source)) = non_blank(options, &["kubernetes.hadoop.conf.config-map.name"])
        && !is_turned_off(options, &["kubernetes.decorator.hadoop-conf-mount.enabled"])
    {
        let content = config_map(java_trim(name));
        add(draft, HADOOP_VOLUME, content, DIRECTORY, source);
        draft.push(ENV, variable("HADOOP_CONF_DIR", DIRECTORY), source);
    }
}

const MOUNTS_KERBEROS: Names = &["kubernetes.decorator.kerberos-mount.enabled"];

/// The `krb5.conf` that Flink copies from the operator's pod into a ConfigMap.
pub fn copies_krb5_conf<'a>(options: &Options<'a>) -> Option<&'a str> {
    let (path, _) = non_blank(options, &["security.kerberos.krb5-conf.path"])?;
    (!is_turned_off(options, MOUNTS_KERBEROS)).then_some(path)
}

/// Flink makes the Secret and the ConfigMap itself, so these are not the options' items.
fn kerberos(draft: &mut Draft, options: &Options) {
    const KEYTAB: Names = &["security.kerberos.login.keytab", "security.keytab"];
    const PRINCIPAL: Names = &["security.kerberos.login.principal", "security.principal"];
    let (cluster, source) = (options.spec.name, options.usual_default());
    if non_blank(options, KEYTAB).is_some()
        && non_blank(options, PRINCIPAL).is_some()
        && !is_turned_off(options, MOUNTS_KERBEROS)
    {
        let content = secret(format!("kerberos-keytab-{cluster}"));
        let directory = "/opt/kerberos/kerberos-keytab";
        add(draft, "kerberos-keytab-volume", content, directory, source);
    }
    if let Some(path) = copies_krb5_conf(options) {
        const NAME: &str = "kerberos-krb5conf-volume";
        let file = path.rsplit('/').next().unwrap_or(path);
        let content = one_file_of(format!("kerberos-krb5conf-{cluster}"), file, "krb5.conf");
        draft.push(VOLUMES, object([content, ("name", NAME.into())]), source);
        let mount = object([
            ("mountPath", "/etc/krb5.conf".into()),
            ("name", NAME.into()),
            ("subPath", "krb5.conf".into()),
        ]);
        draft.push(MOUNTS, mount, source);
    }
}

fn configuration(draft: &mut Draft, options: &Options) {
    let directory = options
        .text(&["kubernetes.flink.conf.dir"])
        .unwrap_or(("/opt/flink/conf", Source::FLINK));
    let content = config_map(["flink-config-", options.spec.name].concat());
    add_movable(draft, CONFIG_VOLUME, content, directory, Source::FLINK);
}

/// Whether the JobManager gets a template to build its TaskManagers from.
pub fn mounts_template(options: &Options) -> bool {
    const FILE: Names = &[
        "kubernetes.pod-template-file.taskmanager",
        "kubernetes.pod-template-file.default",
        "kubernetes.pod-template-file",
    ];
    let (common, own) = options.spec.templates(Role::TaskManager);
    options.is_native
        && (!common.is_null()
            || !own.is_null()
            || resources::need_template(options, Role::TaskManager)
            || options.text(FILE).is_some())
}

fn template(draft: &mut Draft, options: &Options) {
    const FILE: &str = "taskmanager-pod-template.yaml";
    let content = one_file_of(["pod-template-", options.spec.name].concat(), FILE, FILE);
    let (name, directory) = ("pod-template-volume", "/opt/flink/pod-template");
    add(draft, name, content, directory, Source::FLINK);
}

fn user_lib(draft: &mut Draft, options: &Options) {
    const DIRECTORY: &str = "/opt/flink/usrlib";
    let has_class_path =
        options.spec.has(field::JAR_URI) || options.text(&["pipeline.classpaths"]).is_some();
    // The operator compares texts, so `/opt/flink/usrlib2` counts too.
    let mut mounts = draft.get(MOUNTS).items().iter();
    if has_class_path && !mounts.any(|own| mount::place(own).starts_with(DIRECTORY)) {
        add(
            draft,
            USER_LIB_VOLUME,
            empty_dir(),
            DIRECTORY,
            Source::FLINK,
        );
    }
}
