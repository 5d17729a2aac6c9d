//! Compares verdicts with a real API server, on seeded random pods, LimitRanges and quotas.

use std::collections::BTreeMap;

use fastrand::Rng;
use harness::{Api, ControlPlane, Release, eventually, path_of};
use serde_json::{Value, json};

use super::*;
use crate::{json::Lenient, kubernetes::quantity::Quantity};

const SEED: u64 = 1;
const NAMESPACES: usize = 200;
const PODS: usize = 4000;
const TEXTS: usize = 2000;

/// Each resource, with amounts in rising order.
const LADDERS: [(&str, &str); 3] = [
    ("cpu", "0 100m 0.25 500m 1 1100m 2 4"),
    ("memory", "0 64Mi 128M 512Mi 1G 1Gi 1.5Gi 4Gi"),
    ("ephemeral-storage", "0 1Mi 1e8 1Gi 2Gi 3G 4Gi 10Gi"),
];

/// Words in the server's refusals, each of which must come up.
const REASONS: [&str; 7] = [
    "usage per Container",
    "usage per Pod",
    "ratio per Container",
    "ratio per Pod",
    "must be less than or equal to cpu limit",
    "must specify",
    "exceeded quota",
];

#[test]
fn random_pods_are_refused_as_by_the_api_server() {
    let flags = ["--disable-admission-plugins=ServiceAccount"];
    let plane = ControlPlane::start(Release::Current, &flags);
    let (api, mut dice) = (&plane.api, Dice(Rng::with_seed(SEED)));
    let namespaces = populate(api, &mut dice);
    let version = api.get("/version").ok();
    let knows_pod_level = version["minor"].as_str() >= Some("34");

    let mut tally = BTreeMap::<&str, usize>::new();
    let mut missed = Vec::new();
    for default_class in [None, Some("usual")] {
        set_default_class(api, default_class);
        for namespace in namespaces.iter().cycle().take(PODS / 2) {
            let pod = dice.pod(&namespace.name, knows_pod_level);
            let reply = api.dry_run(&pod);
            let refusal = reply.body["message"].as_str().unwrap_or_default();
            let context = format!("{pod}\n{}\n{refusal}", json!(namespace.manifests));

            let unaware = Demand::of(&pod, &namespace.ranges);
            let demand = unaware.clone().with_default_class(default_class);
            let ours = namespace.refuses(&demand);
            if reply.is_ok() {
                assert_ne!(ours, Answer::Yes, "{context}");
                assert_ne!(namespace.refuses(&unaware), Answer::Yes, "{context}");
            } else if ours == Answer::No {
                missed.push(context);
            }
            let outcome = match (reply.is_ok(), ours) {
                (true, Answer::No) => "admitted",
                (true, _) => "admitted, with a doubt",
                (false, Answer::Yes) => "refused",
                (false, Answer::Perhaps) => "refused, with a doubt",
                (false, Answer::No) => "missed",
            };
            let reasons = REASONS.into_iter().filter(|words| refusal.contains(words));
            for key in reasons.chain([outcome]) {
                *tally.entry(key).or_default() += 1;
            }
        }
    }
    println!("{tally:#?}");
    let (certain, doubted) = (tally["refused"], tally["refused, with a doubt"]);
    assert!(missed.len() * 99 <= certain + doubted, "{}", missed[0]);
    assert!(certain > PODS / 4 && tally["admitted"] > PODS / 4);
    assert!(doubted + tally["admitted, with a doubt"] < PODS / 10);
    assert!(REASONS.iter().all(|words| tally.contains_key(words)));
}

#[test]
fn random_texts_are_the_same_quantities_as_to_the_api_server() {
    let plane = ControlPlane::start(Release::Current, &[]);
    plane.api.create_namespace("texts", &json!({}));
    let mut dice = Dice(Rng::with_seed(SEED));
    let mut valid = 0;
    for _ in 0..TEXTS {
        let text = dice.text();
        let spec = json!({"limits": [{"type": "Pod", "max": {"cpu": text}}]});
        let reply = plane
            .api
            .dry_run(&object("LimitRange", "texts", "l", &spec));
        let ours = Quantity::parse(&text);
        assert_eq!(ours.is_some(), reply.is_ok(), "{text:?}: {}", reply.body);
        // The server has no suffix for more, and prints it wrongly.
        if let Some(ours) = ours.filter(|ours| ours.thousandths().abs() < 10_i128.pow(24)) {
            let theirs = &reply.body["spec"]["limits"][0]["max"]["cpu"];
            assert_eq!(Some(ours), Quantity::of(theirs), "{text:?}: {theirs}");
            valid += 1;
        }
    }
    assert!((TEXTS / 4..TEXTS * 3 / 4).contains(&valid), "{valid}");
    println!("{valid} of {TEXTS} compared by value");
}

struct Namespace {
    name: String,
    manifests: Vec<Value>,
    ranges: Vec<LimitRange>,
    quotas: Vec<Quota>,
}

impl Namespace {
    fn refuses(&self, demand: &Demand<'_>) -> Answer {
        let answer = |is_certain| {
            if is_certain {
                Answer::Yes
            } else {
                Answer::Perhaps
            }
        };
        let mut violations = limit_violations(demand, &self.ranges);
        let mut answers = Vec::new();
        for quota in &self.quotas {
            violations.extend(quota.unspecified(demand));
            for line in quota.lines() {
                let left = line.hard.saturating_sub(line.used).max(Quantity::ZERO);
                if demand.highest_usage(line.resource) > left {
                    let exceeds = answer(demand.usage(line.resource) > left);
                    answers.push(exceeds.min(quota.applies_to(demand)));
                }
            }
        }
        answers.extend(violations.iter().map(|found| answer(found.is_certain)));
        answers.into_iter().max().unwrap_or(Answer::No)
    }
}

fn object(kind: &str, namespace: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

fn plain_pod(namespace: &str) -> Value {
    let spec = json!({"containers": [{"name": "main", "image": "i"}]});
    object("Pod", namespace, "pod", &spec)
}

/// Creates a LimitRange or a quota. No controller runs to give a quota its status.
fn store(api: &Api, manifest: &Value) {
    api.create(manifest).ok();
    if let Some(status) = manifest.get("status") {
        let path = format!("{}/status", path_of(manifest));
        api.merge_patch(&path, &json!({"status": status})).ok();
    }
}

/// Returns once the admission plugins have seen every object.
fn populate(api: &Api, dice: &mut Dice) -> Vec<Namespace> {
    let class = json!({"metadata": {"name": "heavy"}, "handler": "h", "overhead": {"podFixed": {"cpu": "250m", "memory": "120Mi"}}});
    api.post("/apis/node.k8s.io/v1/runtimeclasses", &class).ok();
    for name in ["high", "low"] {
        let class = json!({"metadata": {"name": name}, "value": 1});
        api.post(CLASSES, &class).ok();
    }
    let namespaces = (0..NAMESPACES).map(|index| dice.namespace(format!("n{index}")));
    let namespaces: Vec<_> = namespaces.collect();
    for namespace in &namespaces {
        api.create_namespace(&namespace.name, &json!({}));
        for manifest in &namespace.manifests {
            store(api, manifest);
        }
    }

    // A plugin remembers that a namespace had no object, so it can only learn of these from its
    // watch, which keeps the order.
    let spec = json!({"limits": [{"type": "Pod", "min": {"cpu": 1}}]});
    let range = object("LimitRange", "last-range", "last", &spec);
    let none = json!({"pods": 0});
    let mut quota = object(
        "ResourceQuota",
        "last-quota",
        "last",
        &json!({"hard": none}),
    );
    quota["status"] = json!({"hard": none, "used": none});
    for last in [range, quota] {
        let namespace = last["metadata"]["namespace"].as_str().unwrap();
        let is_admitted = || api.dry_run(&plain_pod(namespace)).is_ok();
        api.create_namespace(namespace, &json!({}));
        assert!(is_admitted());
        store(api, &last);
        eventually(namespace, || (!is_admitted()).then_some(()));
    }
    namespaces
}

const CLASSES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";

fn set_default_class(api: &Api, name: Option<&str>) {
    let Some(name) = name else { return };
    let class = json!({"metadata": {"name": name}, "value": 1, "globalDefault": true});
    api.post(CLASSES, &class).ok();
    eventually("the default class", || {
        let pod = api.dry_run(&plain_pod("default")).ok();
        (pod["spec"]["priorityClassName"] == name).then_some(())
    });
}

/// Makes objects that pass the server's validation.
struct Dice(Rng);

impl Dice {
    fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.0.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    /// Amounts of a ladder, none above the next.
    fn rising<const N: usize>(&mut self, ladder: &'static str) -> [&'static str; N] {
        let rungs: Vec<_> = ladder.split(' ').collect();
        let mut picks = [(); N].map(|()| self.0.usize(..rungs.len()));
        picks.sort_unstable();
        picks.map(|pick| rungs[pick])
    }

    fn text(&mut self) -> String {
        let mut text = [
            self.word("     + -"),
            self.word(" 0 1 007 12 1023 9223372036854775807 123456789012345678901"),
            self.word("    . .0 .5 .001 .0005 .3333333333333333333333333"),
            self.word("  n u m k M G T P E Ki Mi Gi Ti Pi Ei e3 E-2 e+0 e-12 K g mi MB e"),
        ]
        .concat();
        if self.chance(30) {
            let stray = self.0.choice(" \t\u{a0}.-+i_x".chars().collect::<Vec<_>>());
            text.insert(self.0.usize(..=text.len()), stray.unwrap());
        }
        text
    }

    fn namespace(&mut self, name: String) -> Namespace {
        let mut manifests = Vec::new();
        let (mut ranges, mut quotas) = (Vec::new(), Vec::new());
        for index in 0..self.0.choice([0, 0, 0, 1, 1, 1, 2, 3]).unwrap() {
            let manifest = object("LimitRange", &name, &format!("l{index}"), &self.limits());
            ranges.push(LimitRange::of(&manifest));
            manifests.push(manifest);
        }
        for index in 0..self.0.u8(..3) {
            let (spec, used) = self.quota();
            let mut manifest = object("ResourceQuota", &name, &format!("q{index}"), &spec);
            manifest["status"] = json!({"hard": spec["hard"], "used": used});
            quotas.push(Quota::of(&manifest));
            manifests.push(manifest);
        }
        Namespace {
            name,
            manifests,
            ranges,
            quotas,
        }
    }

    fn limits(&mut self) -> Value {
        let (mut container, mut pod) = (json!({"type": "Container"}), json!({"type": "Pod"}));
        for (resource, ladder) in LADDERS {
            let [min, _, request, limit, _, max] = self.rising(ladder);
            let lists = [
                ("min", min),
                ("defaultRequest", request),
                ("default", limit),
                ("max", max),
            ];
            for (list, amount) in lists {
                if self.chance(15) {
                    container[list][resource] = amount.into();
                }
            }
            for (list, amount) in [("min", min), ("max", max)] {
                if self.chance(5) {
                    pod[list][resource] = amount.into();
                }
            }
            for item in [&mut container, &mut pod] {
                // With both a min and a max, the server would limit the ratio to theirs.
                if item["min"][resource].is_null() && self.chance(5) {
                    item["maxLimitRequestRatio"][resource] = self.word("1 1.1 2 4 10").into();
                }
            }
        }
        json!({"limits": [container, pod]})
    }

    /// A quota's spec, and what is used of it.
    fn quota(&mut self) -> (Value, Value) {
        let mut spec = json!({"hard": {}});
        let scope = self.word("    Terminating NotTerminating BestEffort NotBestEffort PriorityClass CrossNamespacePodAffinity");
        if !scope.is_empty() && self.chance(50) {
            spec["scopes"] = json!([scope]);
        } else if !scope.is_empty() {
            let expression = json!({"scopeName": scope, "operator": "Exists"});
            spec.make("scopeSelector.matchExpressions")
                .append(expression);
        }
        if self.chance(25) {
            let operator = self.word("In NotIn DoesNotExist");
            let values = (operator != "DoesNotExist").then(|| ["high", self.word("low usual")]);
            let expression =
                json!({"scopeName": "PriorityClass", "operator": operator, "values": values});
            spec.make("scopeSelector.matchExpressions")
                .append(expression);
        }
        let is_scoped = spec.entries().count() > 1;
        let mut used = json!({});
        for _ in 0..self.0.u8(1..4) {
            let line = match scope {
                "BestEffort" => "pods",
                _ if is_scoped => self.word("pods cpu memory requests.cpu requests.memory limits.cpu limits.memory"),
                _ => self.word(
                    "count/pods services cpu requests.memory limits.cpu limits.memory ephemeral-storage \
                     requests.ephemeral-storage limits.ephemeral-storage hugepages-2Mi requests.hugepages-2Mi \
                     requests.example.org/gpu limits.example.org/gpu",
                ),
            };
            let ladder = LADDERS.iter().find(|(name, _)| line.ends_with(name));
            let ladder = match ladder {
                Some((_, ladder)) => ladder,
                None if line.contains("hugepages") => "0 2Mi 4Mi",
                None => "0 1 2 3",
            };
            let [low, _, _, high] = self.rising(ladder);
            spec["hard"][line] = high.into();
            used[line] = if self.chance(30) { low } else { "0" }.into();
        }
        (spec, used)
    }

    fn pod(&mut self, namespace: &str, knows_pod_level: bool) -> Value {
        let mut spec = json!({});
        let percent = self.0.choice([0, 40, 80, 100, 100]).unwrap();
        let has_pod_level = knows_pod_level && self.chance(8);
        for index in 0..self.0.u8(1..5) {
            let resources = self.resources(if has_pod_level { 0 } else { percent });
            let mut container =
                json!({"name": format!("c{index}"), "image": "i", "resources": resources});
            let is_init = index > 0 && self.chance(60);
            if is_init && self.chance(40) {
                container["restartPolicy"] = "Always".into();
            }
            spec[if is_init {
                "initContainers"
            } else {
                "containers"
            }]
            .append(container);
        }
        if has_pod_level {
            self.pod_level(&mut spec);
        }
        if self.chance(25) {
            spec["activeDeadlineSeconds"] = 60.into();
        }
        if self.chance(40) {
            spec["priorityClassName"] = self.word("high low").into();
        }
        if self.chance(10) {
            spec["runtimeClassName"] = "heavy".into();
            spec["overhead"] = json!({"cpu": "250m", "memory": "120Mi"});
        }
        if self.chance(35) {
            spec["affinity"][self.word("podAffinity podAntiAffinity")] = self.affinity();
        }
        object("Pod", namespace, "pod", &spec)
    }

    /// Sets each request and limit with this chance.
    fn resources(&mut self, percent: u8) -> Value {
        let mut resources = json!({});
        for (resource, ladder) in LADDERS {
            let [_, request, limit, _, _] = self.rising(ladder);
            for (list, amount) in [("requests", request), ("limits", limit)] {
                if self.chance(percent) {
                    resources[list][resource] = amount.into();
                }
            }
        }
        if !resources["limits"]["cpu"].is_null() && self.chance(15) {
            resources["limits"]["example.org/gpu"] = self.word("1 2").into();
            resources["limits"]["hugepages-2Mi"] = self.word("2Mi 4Mi").into();
        }
        resources
    }

    /// Gives the pod resources, and perhaps its first container a request within them.
    fn pod_level(&mut self, spec: &mut Value) {
        for (resource, ladder) in &LADDERS[..2] {
            let [own, request, limit] = self.rising(ladder);
            for (list, amount) in [("requests", request), ("limits", limit)] {
                if self.chance(60) {
                    spec["resources"][list][resource] = amount.into();
                }
            }
            if self.chance(40) {
                spec["containers"][0]["resources"]["requests"][resource] = own.into();
            }
        }
    }

    fn affinity(&mut self) -> Value {
        let mut term = json!({"topologyKey": "zone"});
        match self.0.u8(..4) {
            0 => term["namespaces"] = json!(["other"]),
            1 => term["namespaces"] = json!([]),
            2 => term["namespaceSelector"] = json!({}),
            _ => {}
        }
        if self.chance(50) {
            json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]})
        } else {
            json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]})
        }
    }
}
