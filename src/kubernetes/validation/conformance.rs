//! Compares verdicts with a real API server's on seeded random pods.

use std::collections::BTreeSet;

use harness::{Api, ControlPlane, Release, Reply};
use serde_json::json;

use super::{dice::Dice, *};
use crate::{json::Lenient, text::one_line};

/// These refuse a pod for naming an object that does not exist, before it is validated.
const NO_LOOKUPS: &str = "--disable-admission-plugins=Priority,RuntimeClass,ServiceAccount";

#[test]
fn the_newest_server_refuses_the_same_pods() {
    compare(Release::Current, 1, 5000);
}

#[test]
fn the_oldest_server_refuses_the_same_pods() {
    compare(Release::Old, 2, 2000);
}

fn compare(release: Release, seed: u64, pods: usize) {
    let plane = ControlPlane::start(release, &[NO_LOOKUPS]);
    let version = plane.api.get("/version").ok();
    let minor = leading_number(version["minor"].as_str().unwrap());
    let mut dice = Dice::new(seed);
    let (mut refused, mut missed, mut areas) = (0, Vec::new(), BTreeSet::new());
    for _ in 0..pods {
        let pod = dice.pod();
        let reply = create_pod(&plane.api, &pod);
        if reply.is_ok() {
            // The oldest server drops the fields that it does not know, so only the rest count.
            let judged = if release == Release::Old {
                &reply.body
            } else {
                &pod
            };
            let found = refusals(judged, minor);
            let certain = found.iter().find(|found| !found.depends_on_version);
            assert_eq!(certain, None, "the server admits {pod}");
        } else {
            assert!(matches!(reply.status, 400 | 422), "{}: {pod}", reply.body);
            refused += 1;
            let found = refusals(&pod, minor);
            areas.extend(found.iter().map(|found| found.area));
            if found.is_empty() {
                missed.push(one_line(reply.body["message"].as_str().unwrap(), 300));
            }
        }
    }
    let summary = format!(
        "1.{minor} refuses {refused} of {pods} pods, of which {} are missed: {missed:#?}",
        missed.len()
    );
    assert!((pods / 4..pods * 3 / 4).contains(&refused), "{summary}");
    assert!(missed.len() * 100 <= refused, "{summary}");
    assert_eq!(areas.len(), 12, "all but `ImageReference`: {areas:?}");
    println!("{summary}");
}

#[test]
fn a_deployment_is_refused_for_the_same_templates() {
    let plane = ControlPlane::start(Release::Current, &[NO_LOOKUPS]);
    let mut dice = Dice::new(3);
    let mut refused = 0;
    for mut template in (0..1000).map(|_| dice.pod()) {
        template["metadata"]["labels"]["selected"] = "yes".into();
        if !violations(&template).is_empty() || !create_pod(&plane.api, &template).is_ok() {
            continue;
        }
        let reply = plane.api.dry_run(&json!({
            "apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": "job", "namespace": "default"},
            "spec": {"selector": {"matchLabels": {"selected": "yes"}}, "template": template},
        }));
        let found = deployment_violations(&template);
        assert_eq!(
            found.is_empty(),
            reply.is_ok(),
            "{template}: {}",
            reply.body
        );
        refused += usize::from(!reply.is_ok());
    }
    assert!(refused > 10, "{refused} refused");
}

/// The server defaults `imagePullPolicy` with the kubelet's parser: an image with no tag, or with
/// `latest`, gets `Always` if it can be parsed.
#[test]
fn the_server_parses_the_same_images() {
    let plane = ControlPlane::start(Release::Current, &[NO_LOOKUPS]);
    let mut dice = Dice::new(4);
    let containers: Vec<_> = (0..4000)
        .map(|index| json!({"name": format!("c{index}"), "image": dice.image()}))
        .collect();
    let created = create_pod(&plane.api, &json!({"spec": {"containers": containers}})).ok();
    let mut valid = 0;
    for container in created.at("spec.containers").items() {
        let image = container["image"].as_str().unwrap();
        let parsed = container["imagePullPolicy"] == "Always";
        assert_eq!(
            super::image::image_fault(image).is_none(),
            parsed,
            "{image}"
        );
        valid += usize::from(parsed);
    }
    assert!((400..3600).contains(&valid), "{valid} valid");
}

fn create_pod(api: &Api, pod: &Value) -> Reply {
    let mut pod = pod.clone();
    pod["apiVersion"] = "v1".into();
    pod["kind"] = "Pod".into();
    pod["metadata"]["name"] = "pod".into();
    pod["metadata"]["namespace"] = "default".into();
    // As the ServiceAccount plugin would.
    let is_empty = |field: &str| pod["spec"][field].text().unwrap_or_default().is_empty();
    if is_empty("serviceAccountName") && is_empty("serviceAccount") {
        pod["spec"]["serviceAccountName"] = "default".into();
    }
    api.dry_run(&pod)
}

/// The violations that can explain a refusal by this release.
fn refusals(pod: &Value, minor: u32) -> Vec<Violation> {
    let mut found = violations(pod);
    found.retain(
        |found| match found.message.split_once("needs Kubernetes 1.") {
            Some((_, needed)) => leading_number(needed) > minor,
            None => found.area != Area::ImageReference,
        },
    );
    found
}

fn leading_number(text: &str) -> u32 {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next();
    digits.unwrap().parse().unwrap()
}
