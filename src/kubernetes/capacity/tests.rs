//! The paths and the words of findings, and what needs no API server.

use serde_json::{Value, json};

use super::*;

fn yaml(text: &str) -> Value {
    harness::documents(&format!("value: {text}"))[0]["value"].take()
}

fn pod(spec: &str) -> Value {
    json!({"spec": yaml(spec)})
}

/// A pod with one container, `main`.
fn pod_with(resources: &str) -> Value {
    pod(&format!(
        "{{containers: [{{name: main, resources: {resources}}}]}}"
    ))
}

/// LimitRanges `a`, `b` and so on, with one item each.
fn ranges(items: &[&str]) -> Vec<LimitRange> {
    let manifest = |(item, name): (&&str, char)| json!({"metadata": {"name": name}, "spec": {"limits": [yaml(item)]}});
    let manifests = items.iter().zip('a'..).map(manifest);
    manifests
        .map(|manifest| LimitRange::of(&manifest))
        .collect()
}

fn quota(spec: &str) -> Quota {
    Quota::of(&json!({"metadata": {"name": "q"}, "spec": yaml(spec)}))
}

fn shown(violations: &[Violation]) -> String {
    let lines = violations.iter().map(|found| {
        let doubt = if found.is_certain { "" } else { "perhaps " };
        format!("{doubt}{}: {}", found.path, found.message)
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn refusal(pod: &Value, items: &[&str]) -> String {
    let ranges = ranges(items);
    shown(&limit_violations(&Demand::of(pod, &ranges), &ranges))
}

#[test]
fn a_limit_range_bounds_each_container() {
    for (resources, item, expected) in [
        (
            "{limits: {memory: 2Gi}}",
            "{type: Container, max: {memory: 2048Mi}}",
            "",
        ),
        ("{}", "{type: Container, min: {cpu: 1}, max: {cpu: 2}}", ""),
        (
            "{limits: {cpu: [8]}}",
            "{type: Container, maxLimitRequestRatio: {cpu: 1}}",
            "",
        ),
        (
            "{limits: {cpu: 8}}",
            "{type: PersistentVolumeClaim, max: {cpu: 1}}",
            "",
        ),
        (
            "{limits: {memory: 4096Mi}}",
            "{type: Container, max: {memory: 2Gi}}",
            "spec.containers[0].resources.limits.memory: the memory limit of container `main` is 4Gi, above the \
             maximum of 2Gi per container in LimitRange `a`",
        ),
        (
            "{requests: {cpu: 0.1}}",
            "{type: Container, min: {cpu: 200m}}",
            "spec.containers[0].resources.requests.cpu: the cpu request of container `main` is 100m, below the \
             minimum of 200m per container in LimitRange `a`",
        ),
        (
            "{requests: {cpu: 1}}",
            "{type: Container, default: {cpu: 3}, maxLimitRequestRatio: {cpu: 2}}",
            "spec.containers[0].resources.limits.cpu: the cpu limit of container `main` is 3 (the default of \
             LimitRange `a`) and the request is 1, which exceeds the maxLimitRequestRatio of 2 per container in \
             LimitRange `a`",
        ),
        (
            "{requests: {cpu: 1}}",
            "{type: Container, maxLimitRequestRatio: {cpu: 2}}",
            "spec.containers[0].resources.limits.cpu: container `main` has no cpu limit, which LimitRange `a` \
             requires per container",
        ),
        (
            "{requests: {memory: 1Gi}}",
            "{type: Container, default: {memory: 512Mi}}",
            "spec.containers[0].resources.limits.memory: the memory limit of container `main` is 512Mi (the \
             default of LimitRange `a`), below its request of 1Gi",
        ),
    ] {
        assert_eq!(refusal(&pod_with(resources), &[item]), expected);
    }
}

#[test]
fn a_pods_total_is_its_peak_and_is_blamed_on_the_largest_container() {
    let pod = pod(
        "{containers: [{resources: {limits: {cpu: 2}}}], initContainers: [
        {resources: {limits: {cpu: 1}}, restartPolicy: Always}, {resources: {limits: {cpu: 3}}}]}",
    );
    assert_eq!(refusal(&pod, &["{type: Pod, max: {cpu: 4}}"]), "");
    assert_eq!(
        refusal(&pod, &["{type: Pod, max: {cpu: 3, memory: 1Gi}}"]),
        "spec.initContainers[1].resources.limits.cpu: the total cpu limit is 4, above the maximum of 3 per pod in \
         LimitRange `a`\n\
         spec.containers[0].resources.limits.memory: no container has a memory limit, which LimitRange `a` requires \
         per pod"
    );
}

#[test]
fn a_refusal_is_certain_only_if_every_default_leads_to_it() {
    let items = [
        "{type: Container, default: {cpu: 4}}",
        "{type: Container, default: {cpu: 2}}",
    ];
    let with = |cpu| refusal(&pod_with(&format!("{{requests: {{cpu: {cpu}}}}}")), &items);
    assert_eq!(with(2), "");
    assert_eq!(
        with(3),
        "perhaps spec.containers[0].resources.limits.cpu: the cpu limit of container `main` is 2 (the default of \
         LimitRange `b`), below its request of 3"
    );
    assert!(with(5).starts_with("spec.containers[0]"), "{}", with(5));

    let (pod, ranges) = (pod_with("{}"), ranges(&items));
    let demand = Demand::of(&pod, &ranges);
    assert_eq!(demand.usage("cpu"), 2.into());
    assert_eq!(demand.highest_usage("cpu"), 4.into());
}

#[test]
fn pod_level_resources_leave_a_doubt_since_older_servers_drop_them() {
    let pod = pod("{resources: {limits: {cpu: 4}}, containers: [{resources: {limits: {cpu: 1}}}]}");
    assert_eq!(
        refusal(&pod, &["{type: Pod, max: {cpu: 2}}"]),
        "perhaps spec.resources.limits.cpu: the total cpu limit is 4, above the maximum of 2 per pod in LimitRange `a`"
    );
}

#[test]
fn defaults_must_stay_within_pod_level_resources() {
    let pod = pod("{resources: {limits: {cpu: 1}}, containers: [{name: main}]}");
    assert_eq!(
        refusal(&pod, &["{type: Container, default: {cpu: 2}}"]),
        "perhaps spec.containers[0].resources.limits.cpu: the cpu limit of container `main` is 2 (the default of \
         LimitRange `a`), above the pod-level limit of 1\n\
         perhaps spec.resources.requests.cpu: the containers' cpu requests come to 2 with the default of LimitRange \
         `a`, above the pod-level request of 1"
    );
}

#[test]
fn a_quota_demands_what_it_counts_unless_a_limit_range_gives_it() {
    let pod = pod(
        "{containers: [{resources: {limits: {cpu: 1, memory: 1Gi}}}], initContainers: [{name: wait}]}",
    );
    let quota =
        quota("{hard: {cpu: 8, requests.cpu: 8, limits.memory: 8Gi, ephemeral-storage: 1Gi}}");
    assert_eq!(
        shown(&quota.unspecified(&Demand::of(&pod, &[]))),
        "spec.initContainers[0].resources: container `wait` does not set requests.cpu or limits.memory, which \
         ResourceQuota `q` requires of every container"
    );
    let ranges = ranges(&["{type: Container, min: {cpu: 1m}, max: {memory: 1Gi}}"]);
    assert_eq!(quota.unspecified(&Demand::of(&pod, &ranges)), []);
}

#[test]
fn a_line_of_a_quota_counts_its_own_resource() {
    let pod = pod(
        "{overhead: {cpu: 100m}, containers: [{resources: {requests: {cpu: 1},
        limits: {memory: 1Gi, hugepages-2Mi: 4Mi, example.org/gpu: 2}}}]}",
    );
    let demand = Demand::of(&pod, &[]);
    for (line, expected) in [
        ("count/pods", "1"),
        ("cpu", "1.1"),
        ("limits.cpu", "0"),
        ("requests.memory", "1Gi"),
        ("hugepages-2Mi", "4Mi"),
        ("requests.example.org/gpu", "2"),
        ("limits.example.org/gpu", "0"),
        ("services", "0"),
    ] {
        assert_eq!(demand.usage(line).to_string(), expected, "{line}");
    }
}

#[test]
fn scopes_choose_the_pods_of_a_quota() {
    let pod = pod_with("{requests: {cpu: 1}}");
    let demand = Demand::of(&pod, &[]);
    let usual = "{scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [usual]}]}}";
    for (spec, expected) in [
        ("{}", Answer::Yes),
        ("{scopes: [NotTerminating, NotBestEffort]}", Answer::Yes),
        ("{scopes: [BestEffort, PriorityClass]}", Answer::No),
        ("{scopes: [VolumeAttributesClass]}", Answer::No),
        (usual, Answer::Perhaps),
    ] {
        assert_eq!(quota(spec).applies_to(&demand), expected, "{spec}");
    }
    for (class, expected) in [(Some("usual"), Answer::Yes), (None, Answer::No)] {
        let demand = demand.clone().with_default_class(class);
        assert_eq!(quota(usual).applies_to(&demand), expected);
    }
}

const NODES: &str = "[
    {metadata: {name: small, labels: {pool: flink, cores: '4'}}, status: {allocatable: {cpu: 4, memory: 8Gi}},
     spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule},
                                          {key: spot, effect: PreferNoSchedule}]}},
    {metadata: {name: large, labels: {pool: batch, cores: '32'}}, status: {allocatable: {cpu: 32, memory: 64Gi}},
     spec: {taints: [{key: team, value: data, effect: NoSchedule}]}},
    {metadata: {name: gpu, labels: {pool: gpu}}, status: {capacity: {cpu: 2, example.org/gpu: 1}},
     spec: {taints: [{key: example.org/gpu, effect: NoExecute}]}}]";

fn placed(pod: &Value, nodes: &str) -> String {
    let nodes = yaml(nodes);
    let nodes: Vec<_> = nodes
        .as_array()
        .unwrap()
        .iter()
        .map(|node| Node::of(node).into())
        .collect();
    let found = obstacle(pod, &Demand::of(pod, &[]), &nodes);
    found.map_or_else(String::new, |found| {
        format!("{}: {}", found.path, found.message)
    })
}

#[test]
fn the_wish_that_leaves_no_node_is_blamed() {
    let taint = "spec.tolerations: every otherwise suitable node has a taint that is not tolerated, such as";
    let team = &format!("{taint} `team=data:NoSchedule`");
    let gpu = &format!("{taint} `example.org/gpu:NoExecute`");
    for (spec, expected) in [
        ("{nodeSelector: {pool: flink, cores: 4}}", ""),
        ("{nodeName: large}", ""),
        ("{nodeName: gpu}", gpu),
        (
            "{nodeName: large, resources: {requests: {cpu: 33}}}",
            "spec.resources.requests.cpu: the total cpu request is 33, and the largest otherwise suitable node has 32 \
             allocatable",
        ),
        (
            "{nodeName: gone}",
            "spec.nodeName: nodeName is `gone`, and no node has that name",
        ),
        (
            "{nodeSelector: {pool: flnk}}",
            "spec.nodeSelector.pool: nodeSelector asks for the label `pool` to be `flnk`, which no node has",
        ),
        ("{nodeSelector: {pool: batch}}", team),
        (
            "{nodeSelector: {pool: batch}, tolerations: [{key: team}]}",
            team,
        ),
        (
            "{nodeSelector: {pool: batch}, tolerations: [{operator: Exists, effect: NoExecute}]}",
            team,
        ),
        (
            "{nodeSelector: {pool: batch}, tolerations: [{key: team, value: data}]}",
            "",
        ),
        (
            "{nodeSelector: {pool: batch}, tolerations: [{operator: Exists}]}",
            "",
        ),
    ] {
        assert_eq!(placed(&pod(spec), NODES), expected, "{spec}");
    }
}

#[test]
fn a_pod_must_fit_the_largest_node_that_it_may_use() {
    for (resources, expected) in [
        ("{requests: {cpu: 4}, limits: {cpu: 64}}", ""),
        ("{limits: {example.org/gpu: 1, memory: 1Ti}}", ""),
        (
            "{requests: {cpu: 16}}",
            "spec.containers[0].resources.requests.cpu: the total cpu request is 16, and the largest otherwise \
             suitable node has 4 allocatable",
        ),
        (
            "{limits: {hugepages-2Mi: 2Mi}}",
            "spec.containers[0].resources.requests[hugepages-2Mi]: the total hugepages-2Mi request is 2Mi, and no \
             otherwise suitable node has any",
        ),
    ] {
        let pod = pod_with(resources);
        assert_eq!(placed(&pod, NODES), expected);
        assert_eq!(placed(&pod, "[]"), "");
        assert_eq!(placed(&pod, "[{metadata: {name: bare}}]"), "");
    }
}

#[test]
fn required_node_affinity_knows_every_operator() {
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let blamed = |terms: &str| {
        let affinity = json!({"nodeAffinity": {required: {"nodeSelectorTerms": yaml(terms)}}});
        let pod = json!({"spec": {"affinity": affinity, "tolerations": [{"operator": "Exists"}]}});
        let prefix = format!("spec.affinity.nodeAffinity.{required}.");
        let message = ": the required node affinity matches no node";
        placed(&pod, NODES)
            .replace(&prefix, "")
            .replace(message, "")
    };
    for (requirement, is_met) in [
        ("key: pool, operator: In, values: [a, gpu]", true),
        ("key: pool, operator: In, values: [a]", false),
        ("key: zone, operator: NotIn, values: [a]", true),
        (
            "key: pool, operator: NotIn, values: [flink, batch, gpu]",
            false,
        ),
        ("key: cores, operator: Exists", true),
        ("key: zone, operator: Exists", false),
        ("key: cores, operator: DoesNotExist", true),
        ("key: pool, operator: DoesNotExist", false),
        ("key: cores, operator: Gt, values: ['31']", true),
        ("key: cores, operator: Gt, values: ['32']", false),
        ("key: cores, operator: Lt, values: ['5']", true),
        ("key: cores, operator: Lt, values: ['4']", false),
    ] {
        let expected = if is_met {
            ""
        } else {
            "nodeSelectorTerms[0].matchExpressions[0]"
        };
        let terms = format!("[{{matchExpressions: [{{{requirement}}}]}}]");
        assert_eq!(blamed(&terms), expected, "{requirement}");
    }
    let named = "matchFields: [{key: metadata.name, operator: In, values: [gpu]}]";
    assert_eq!(blamed(&format!("[{{}}, {{{named}}}]")), "");
    assert_eq!(blamed("[{}, {}]"), "nodeSelectorTerms");
    assert_eq!(
        blamed(&format!(
            "[{{{named}, matchExpressions: [{{key: cores, operator: Exists}}]}}]"
        )),
        "nodeSelectorTerms[0].matchFields[0]"
    );
}
