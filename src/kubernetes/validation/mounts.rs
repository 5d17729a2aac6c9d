//! A container's `volumeMounts` and `volumeDevices`.

use super::{
    Area,
    field::Field,
    seen::Seen,
    syntax::{PATH, RELATIVE_PATH},
};
use crate::text::Quoted;

/// `volumes` are the pod's, by name.
pub fn check(container: &Field<'_>, volumes: &Seen<'_>) {
    let mounts = container.get("volumeMounts");
    // Paths are compared as they are written: `/data` and `/data/` differ.
    let mut paths = Seen::new();
    for mut mount in mounts.items() {
        if let Some(volume) = volume_of(&mount, volumes) {
            mount = mount.subject_to(&volume);
        }
        mount.get("mountPath").required();
        paths.must_be_unique(mount, "mountPath", "volume mounts");
        for (key, field) in mount.fields() {
            check_option(container, &mount, key, field);
        }
    }
    let devices = container.get("volumeDevices");
    if devices.is_set() {
        check_devices(&devices, &mounts, paths, volumes);
    }
}

/// The volume that a mount or a device names, which must exist.
fn volume_of<'a>(user: &Field<'_>, volumes: &Seen<'a>) -> Option<Field<'a>> {
    let field = user.get("name").required();
    let name = field.text()?;
    let volume = volumes.get(&name);
    if volume.is_none() {
        field.within(Area::MissingVolume).report(
            None,
            &format_args!("there is no volume {} to mount", Quoted(&name)),
            &"Add the volume. Or remove the mount, which loses any state that the job keeps there.",
        );
    }
    volume
}

fn check_option(container: &Field<'_>, mount: &Field<'_>, key: &str, field: Field<'_>) {
    match key {
        "subPath" => field.must_be(&RELATIVE_PATH),
        "subPathExpr" => {
            field.must_be(&RELATIVE_PATH);
            let sub_path = mount.get("subPath").optional();
            if field.optional().is_set() && sub_path.is_set() {
                field.excluded_by(&sub_path);
            }
        }
        "mountPropagation" => {
            field.must_be_one_of(&["None", "HostToContainer", "Bidirectional"]);
            if mount.text_of(key) == "Bidirectional"
                && !container.get("securityContext").get("privileged").is_true()
            {
                field.refuse_value("needs a privileged container", "Use `HostToContainer`.");
            }
        }
        "recursiveReadOnly" => {
            let field = field.on_some_releases();
            field.must_be_one_of(&["Disabled", "IfPossible", "Enabled"]);
            let is_private = matches!(&*mount.text_of("mountPropagation"), "" | "None");
            if matches!(&*mount.text_of(key), "IfPossible" | "Enabled")
                && !(is_private && mount.get("readOnly").is_true())
            {
                field.refuse_value(
                    "needs a read-only mount with no propagation",
                    "Set `readOnly: true`, and remove `mountPropagation`.",
                );
            }
        }
        _ => {}
    }
}

/// A device shares neither its volume nor its path with a mount or another device.
fn check_devices<'a>(
    devices: &'a Field<'a>,
    mounts: &'a Field<'a>,
    mut paths: Seen<'a>,
    volumes: &Seen<'_>,
) {
    let mut names = Seen::new();
    for mount in mounts.items() {
        names.insert(mount.text_of("name"), mount);
    }
    for device in devices.items() {
        device.get("devicePath").required().must_be(&PATH);
        names.must_be_unique(device, "name", "volume mounts or devices");
        paths.must_be_unique(device, "devicePath", "volume mounts or devices");
        if let Some(volume) = volume_of(&device, volumes)
            && volume.object("persistentVolumeClaim").is_none()
            && volume.object("ephemeral").is_none()
        {
            device.get("name").refuse_value(
                "is not a persistent volume",
                "Name a `persistentVolumeClaim` or `ephemeral` volume, or use `volumeMounts`.",
            );
        }
    }
}
