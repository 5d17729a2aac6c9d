//! Keeps the download ahead of a service mesh's init container.
//!
//! That container redirects the pod's traffic to a proxy which starts only after the last init
//! container, so nothing in between has a network. We are called after the mesh's webhook, unless
//! its configuration has a name that sorts after ours.

use json_patch::{MoveOperation, PatchOperation, jsonptr::Pointer};
use serde::Serialize;

use super::pod::{Container, PodSpec};
use crate::json::{Additions, Patch};

const INIT_CONTAINERS: &Pointer = Pointer::from_static("/spec/initContainers");

/// Each mesh's redirecting init container, and its proxy.
const MESHES: [(&str, &str); 2] = [
    ("istio-init", "istio-proxy"),
    ("linkerd-init", "linkerd-proxy"),
];

/// Whether a container is a mesh's, or a template's placeholder for one. The mesh gives it a user,
/// and does not redirect that user's traffic, so it must never get Flink's.
pub fn is_own(container: &Container) -> bool {
    let is_named = |(init, proxy)| [init, proxy].contains(&&*container.name);
    &*container.image == "auto" || MESHES.into_iter().any(is_named)
}

/// The position of the init container after which the later ones have no network.
///
/// There is none if the proxy is a native sidecar. It then runs before our containers, which are
/// meant to use the mesh.
pub fn redirection(spec: &PodSpec) -> Option<usize> {
    let is_native = |proxy: &str| {
        let mut containers = spec.init_containers.iter();
        containers
            .any(|other| &*other.name == proxy && other.restart_policy.as_deref() == Some("Always"))
    };
    MESHES
        .into_iter()
        .filter(|(_, proxy)| !is_native(proxy))
        .find_map(|(init, _)| {
            spec.init_containers
                .iter()
                .position(|container| &*container.name == init)
        })
}

/// Moves our init containers from behind `position` to just before it, and inserts the `added` ones
/// after them.
pub fn put_before(
    mut position: usize,
    spec: &PodSpec,
    is_ours: impl Fn(&Container) -> bool,
    added: &[impl Serialize],
    patch: &mut Patch,
) {
    let at = |index: usize| INIT_CONTAINERS.with_trailing_token(index);
    for (index, container) in spec.init_containers.iter().enumerate().skip(position) {
        if is_ours(container) {
            patch.0.push(PatchOperation::Move(MoveOperation {
                from: at(index),
                path: at(position),
            }));
            position += 1;
        }
    }
    for (index, container) in (position..).zip(added) {
        patch.add(INIT_CONTAINERS, &index.to_string(), container);
    }
}
