//! Upgrades that are only assumed, to learn what they would break.

use serde_json::Value;

use crate::{
    flink::{Kind, Releases, Role, field, image::Release, pod::MAIN_CONTAINER},
    json::Lenient,
};

#[derive(Clone, Copy, Default)]
pub struct Upgrade {
    pub flink: Option<Release>,
    pub operator: Option<Releases>,
}

impl Upgrade {
    pub fn is_asked_for(self) -> bool {
        self.flink.is_some() || self.operator.is_some()
    }
}

/// Sets a cluster's `flinkVersion`, and the release in the tags of its Flink images. All else
/// stays, since the point is to learn what else has to change.
pub fn cluster(kind: Kind, object: &mut Value, release: Release) {
    let root = if kind == Kind::BlueGreen {
        "/spec/template/spec"
    } else {
        "/spec"
    };
    let Some(spec) = object
        .pointer_mut(root)
        .filter(|spec| kind.has_pods() && spec.is_object())
    else {
        return;
    };
    *spec.make(field::FLINK_VERSION.as_str()) = release.version.to_string().into();
    retag(spec.get_mut(field::IMAGE.as_str()), release);
    for key in [
        "kubernetes.container.image.ref",
        "kubernetes.container.image",
    ] {
        retag(
            spec.get_mut(field::FLINK_CONFIGURATION.as_str())
                .and_then(|options| options.get_mut(key)),
            release,
        );
    }
    for template in [field::POD_TEMPLATE]
        .into_iter()
        .chain(Role::BOTH.map(field::pod_template))
    {
        let path = template.as_str().split('.').chain(["spec", "containers"]);
        let containers = path
            .into_iter()
            .try_fold(&mut *spec, |value, name| value.get_mut(name));
        for container in containers
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            if container.name() == MAIN_CONTAINER {
                retag(container.get_mut("image"), release);
            }
        }
    }
}

/// Gives a session job the release of its upgraded cluster, whether or not that cluster is known.
/// Its CRD has no such field, but the engine reads one before the cluster's.
pub fn session_job(object: &mut Value, release: Release) {
    if let Some(spec) = object.get_mut("spec").filter(|spec| spec.is_object()) {
        *spec.make(field::FLINK_VERSION.as_str()) = release.version.to_string().into();
    }
}

fn retag(image: Option<&mut Value>, release: Release) {
    if let Some(image) = image
        && let Some(name) = image.as_str()
    {
        *image = release.in_place_of_that_in(name).into();
    }
}
