//! Volumes and their sources. One with no source that the API server knows becomes an emptyDir.

use super::{
    downward_api,
    field::Field,
    image, metadata, scheduling,
    seen::Seen,
    syntax::{
        ABSOLUTE_PATH, CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, PATH, PROJECTED_PATH, RELATIVE_PATH,
    },
    wording::either,
};
use crate::kubernetes::quantity::Quantity;

/// Each source, the common ones first, with the fields that it requires.
const SOURCES: [(&str, &[&str]); 30] = [
    ("emptyDir", &[]),
    ("configMap", &["name"]),
    ("secret", &["secretName"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("projected", &[]),
    ("downwardAPI", &[]),
    ("hostPath", &["path"]),
    ("nfs", &["server", "path"]),
    ("csi", &["driver"]),
    ("ephemeral", &["volumeClaimTemplate"]),
    ("image", &["reference"]),
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("flocker", &[]),
    ("gcePersistentDisk", &["pdName"]),
    ("gitRepo", &["repository"]),
    ("glusterfs", &["endpoints", "path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];

const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

const ACCESS_MODES: &[&str] = &[
    "ReadWriteOnce",
    "ReadWriteOncePod",
    "ReadWriteMany",
    "ReadOnlyMany",
];

/// Checks a pod's `volumes`, and returns them by name.
pub fn check<'a>(volumes: &'a Field<'a>) -> Seen<'a> {
    let mut names = Seen::new();
    for mut volume in volumes.items() {
        // Kubernetes 1.31 to 1.34 drop an image volume and its mounts before they validate.
        if volume.object("image").is_some() {
            volume = volume.on_some_releases();
        }
        names.must_be_unique(volume, "name", "volumes");
        check_volume(&volume);
    }
    names
}

fn check_volume(volume: &Field<'_>) {
    volume.get("name").required().must_be(&DNS_LABEL);
    let Some((kind, source)) = volume.at_most_one_of(&SOURCES.map(|(kind, _)| kind)) else {
        return;
    };
    let required = SOURCES.iter().find(|(known, _)| *known == kind);
    for key in required.into_iter().flat_map(|(_, keys)| *keys) {
        source.get(key).required();
    }
    check_source(kind, &source);
}

fn check_source(kind: &str, source: &Field<'_>) {
    match kind {
        "emptyDir" => drop(source.get("sizeLimit").must_be_amount()),
        "configMap" | "secret" | "downwardAPI" => {
            check_mode(&source.get("defaultMode"));
            for file in source.get("items").items() {
                check_file(kind, &file);
            }
        }
        "projected" => check_projected(source),
        "hostPath" => {
            source.get("path").must_be(&PATH);
            let kind = source.get("type").optional();
            kind.must_be_one_of(HOST_PATH_TYPES);
        }
        "nfs" => source.get("path").optional().must_be(&ABSOLUTE_PATH),
        "csi" => {
            source.get("driver").optional().must_be(&CSI_DRIVER);
            if let Some(secret) = source.object("nodePublishSecretRef") {
                secret.get("name").required().must_be(&DNS_SUBDOMAIN);
            }
        }
        "ephemeral" => {
            if let Some(template) = source.object("volumeClaimTemplate") {
                check_claim_metadata(&template.get("metadata"));
                check_claim_spec(&template.get("spec"));
            }
        }
        "image" => image::check_pull_policy(&source.get("pullPolicy")),
        "gitRepo" => source.get("directory").must_be(&RELATIVE_PATH),
        "awsElasticBlockStore" | "gcePersistentDisk" => source.get("partition").must_be_in(0..=255),
        "azureDisk" => check_azure_disk(source),
        "iscsi" => {
            source.get("lun").must_be_in(0..=255);
            check_prefix(&source.get("iqn"), &["iqn", "eui", "naa"]);
        }
        _ => {}
    }
}

fn check_azure_disk(disk: &Field<'_>) {
    let (kind, caching) = (disk.get("kind"), disk.get("cachingMode"));
    kind.must_be_one_of(&["Shared", "Dedicated", "Managed"]);
    caching.must_be_one_of(&["None", "ReadOnly", "ReadWrite"]);
    let prefix = match &*disk.text_of("kind") {
        "Managed" => "/subscriptions/",
        _ => "https://",
    };
    check_prefix(&disk.get("diskURI"), &[prefix]);
}

fn check_prefix(field: &Field<'_>, prefixes: &[&str]) {
    if let Some(text) = field.optional().text()
        && !prefixes.iter().any(|prefix| text.starts_with(prefix))
    {
        let fix = format!("Start it with {}.", either(prefixes));
        field.refuse_value("has the wrong form", fix);
    }
}

/// An item of a `configMap`, `secret` or `downwardAPI` source.
fn check_file(kind: &str, file: &Field<'_>) {
    file.get("path").required().must_be(&PROJECTED_PATH);
    check_mode(&file.get("mode"));
    if kind == "downwardAPI" {
        downward_api::check_file(file);
    } else {
        file.get("key").required();
    }
}

fn check_mode(mode: &Field<'_>) {
    if mode.integer().is_some_and(|n| !(0..=0o777).contains(&n)) {
        mode.refuse_value(
            "is not a file mode",
            "Write it in decimal, from 0 to 511: octal 644 is 420, and 755 is 493.",
        );
    }
}

fn check_projected(projected: &Field<'_>) {
    const KINDS: &[&str] = &["configMap", "secret", "downwardAPI", "serviceAccountToken"];
    check_mode(&projected.get("defaultMode"));
    let list = projected.get("sources");
    let sources: Vec<_> = list.items().collect();
    let sources: Vec<_> = sources
        .iter()
        .filter_map(|source| source.at_most_one_of(KINDS))
        .collect();
    let mut lists = Vec::new();
    for (kind, source) in &sources {
        match *kind {
            "serviceAccountToken" => {
                source.get("expirationSeconds").must_be_in(600..=1 << 32);
                let path = source.get("path").required();
                path.on_some_releases().must_be(&PROJECTED_PATH);
                continue;
            }
            "configMap" | "secret" => drop(source.get("name").required()),
            _ => {}
        }
        lists.push((kind, source.get("items")));
    }
    let mut paths = Seen::new();
    for (kind, files) in &lists {
        for file in files.items() {
            check_file(kind, &file);
            paths.must_be_unique(file, "path", "files");
        }
    }
}

fn check_claim_metadata(metadata: &Field<'_>) {
    for (key, field) in metadata.fields() {
        match key {
            "labels" => metadata::check_labels(&field),
            "annotations" => metadata::check_annotations(&field),
            "name" | "generateName" | "namespace" | "finalizers" if field.optional().is_set() => {
                field.refuse(
                    "is set, where only labels and annotations may be",
                    "Remove it.",
                );
            }
            _ => {}
        }
    }
}

fn check_claim_spec(spec: &Field<'_>) {
    let modes = spec.get("accessModes").required();
    let is_exclusive = |mode: &Field<'_>| mode.text().is_some_and(|m| m == "ReadWriteOncePod");
    for mode in modes.items() {
        mode.must_be_one_of(ACCESS_MODES);
    }
    match modes.items().find(is_exclusive) {
        Some(mode) if modes.items().all(|mode| is_exclusive(&mode)) => mode.needs_release(27),
        Some(mode) => mode.refuse_value("allows no other mode", "Keep only one of them."),
        None => {}
    }

    let resources = spec.get("resources");
    let requests = resources.get("requests");
    let storage = requests.get("storage").required();
    if storage.must_be_amount() == Some(Quantity::ZERO) {
        storage.refuse("is zero", "Request a size such as `1Gi`.");
    }
    let class = spec.get("storageClassName").optional();
    class.must_be(&DNS_SUBDOMAIN);
    spec.get("volumeMode")
        .must_be_one_of(&["Filesystem", "Block"]);
    scheduling::check_label_selector(&spec.get("selector"));
    if let Some(source) = spec.object("dataSource") {
        source.get("kind").required();
        source.get("name").required();
        let group = source.get("apiGroup").optional();
        group.on_some_releases().must_be(&DNS_SUBDOMAIN);
        if source.text_of("kind") != "PersistentVolumeClaim" {
            group.required();
        }
    }
}
