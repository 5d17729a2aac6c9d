//! Random pods for the tests: valid parts, and damage that knows nothing of the checks.

use std::{collections::BTreeMap, mem::discriminant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::json::Lenient;

/// Separated by `|`. Any of them may land in any string or map key.
const TEXTS: &str = "|a|A|0|8081|007|+1|-|a-|-a|a--b|a_b|_a|a.b|a.|.a|.|..|..a|a..b|../a|a/../b|a/..|/|/a|a/|a/b|A/b|a/B|\
    a/b/c|a b| a|a |a=b|a:b|a+b|a@b|é|$(A)|true|main|data|claim|app|None|Always|tcp|windows|Unmasked|CAP_SYS_ADMIN|\
    1.2.3.4|1.2.3|1.2.3.256|01.2.3.4|::1|::ffff:1.2.3.4|fe80::1%eth0|10.0.0.0/8|metadata.labels|metadata.uid|spec.host|\
    status.hostIPs|status.phase|metadata.labels['A/b']|metadata.name['a']|limits.hugepages-2Mi|limits.storage|cpu|\
    storage|gpu|hugepages-1Gi|hugepages-a|kubernetes.io/a|requests.a/b|docker/default|localhost/../a|net/ipv4/ip_forward";

const QUANTITIES: &str = "0|-1|1|2|0.5|1m|1000m|1001m|0.0001|1e3|1k|1K|1024|1024Ki|1048576|3Mi|1Gi|1025Mi|1G|1g|1GB|\
    1 Gi|1.5Gi|64Gi|+1|1.|.5|1,5|";

const INTEGERS: [i64; 21] = [
    -1,
    0,
    1,
    2,
    30,
    31,
    80,
    100,
    101,
    255,
    256,
    443,
    511,
    512,
    599,
    600,
    644,
    8125,
    65535,
    65536,
    i32::MAX as i64,
];

/// The operator cannot read a number that is too wide for its field.
const WIDE_FIELDS: &str =
    "runAsUser runAsGroup fsGroup supplementalGroups activeDeadlineSeconds expirationSeconds";

const LENGTHS: [usize; 8] = [15, 16, 63, 64, 253, 254, 2049, 256 << 10];

pub struct Dice {
    rng: Rng,
    parts: Value,
    /// Every value that `parts` has under each field name.
    by_field: BTreeMap<String, Vec<Value>>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let parts = harness::documents(include_str!("parts.yaml")).remove(0);
        let mut by_field = BTreeMap::<_, Vec<_>>::new();
        for (pointer, field) in places(&parts) {
            let value = parts.pointer(&pointer).unwrap();
            by_field.entry(field).or_default().push(value.clone());
        }
        Self {
            rng: Rng::with_seed(seed),
            parts,
            by_field,
        }
    }

    /// A pod with a few parts, of which one on average is damaged. They may also clash.
    pub fn pod(&mut self) -> Value {
        let mut pod = self.parts["base"].clone();
        let count = self.rng.u8(1..=4);
        for index in 0..count {
            let kinds = "metadata|spec|spec|spec|volume|volume|container|container|container|probe";
            let kind = self.word(kinds);
            let mut part = self.rng.choice(self.parts[kind].items()).unwrap().clone();
            while self.rng.u8(..=count) == 0 {
                self.damage(&mut part);
            }
            self.add(&mut pod, kind, part, index);
        }
        if self.rng.u8(..6) == 0 {
            let half = self.word("metadata|spec|spec|spec");
            self.damage(&mut pod[half]);
        }
        pod
    }

    /// Puts a value of any type in a random place.
    pub fn garble(&mut self, pod: &mut Value) {
        let junk =
            json!([null, true, -1, 1.5, u64::MAX, "", "é", [], [null], [[1]], {}, {"name": {}}]);
        let (pointer, _) = self.rng.choice(places(pod)).unwrap();
        *pod.pointer_mut(&pointer).unwrap() = self.rng.choice(junk.items()).unwrap().clone();
    }

    /// An image with the tag `latest` or none, valid or nearly so.
    #[cfg(feature = "lab")]
    pub fn image(&mut self) -> String {
        let host = self.word(
            "||||docker.io/|localhost/|Registry.Example.org/|Team/|host:5000/|host:/|host:a/|my_host.example/|\
             -a.example/|a..b/|10.0.0.1:5000/|[fd00::1]:5000/|[g]/|https://a.example/|/",
        );
        let pieces = "app|app|app|app|team/|a1|0|-a|--a|.a|_a|__a|___a|..a|-.a|-|/|A|é| a|+";
        let mut path: String = (0..self.rng.u8(1..4)).map(|_| self.word(pieces)).collect();
        if self.rng.u8(..8) == 0 {
            path = "a".repeat(self.rng.choice([64, 239, 240, 247, 248, 255, 256]).unwrap());
        }
        let mut image = format!("{host}{}{}", path.trim(), self.word("|:latest"));
        if image.ends_with(":latest") && self.rng.bool() {
            let digits = self.rng.choice([31, 63, 64, 64, 64, 96, 128]).unwrap();
            image += self.word("@sha256:|@sha256:|@sha384:|@sha512:|@md5:|@");
            image += &self.word("a|0|0|A|g").repeat(digits);
        }
        image
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split('|').collect();
        self.rng.choice(words).unwrap()
    }

    fn add(&mut self, pod: &mut Value, kind: &str, mut part: Value, index: u8) {
        let name = format!("part-{index}");
        if matches!(kind, "metadata" | "spec") {
            return merge(&mut pod[kind], part);
        }
        if kind == "volume" {
            part["name"] = name.into();
            return pod["spec"]["volumes"].append(part);
        }
        let (list, mut container) = match self.rng.u8(..8) {
            0 => ("initContainers", json!({})),
            1 => ("initContainers", json!({"restartPolicy": "Always"})),
            2 => ("containers", json!({})),
            _ => return merge(&mut pod["spec"]["containers"][0], part),
        };
        merge(&mut container, json!({"name": name, "image": "busybox"}));
        merge(&mut container, part);
        pod["spec"][list].append(container);
    }

    /// Changes one value somewhere below `part`, and keeps its type.
    fn damage(&mut self, part: &mut Value) {
        let Some((pointer, field)) = self.rng.choice(places(part)) else {
            return;
        };
        let (parent, step) = pointer.rsplit_once('/').unwrap();
        let key = step.replace("~1", "/");
        let is_map = ["abels", "annotations", "nodeSelector", "requests", "limits"]
            .iter()
            .any(|name| parent.ends_with(name));
        let is_quantity = ["requests", "limits"].iter().any(|m| parent.ends_with(m))
            || matches!(&*field, "sizeLimit" | "divisor");
        match (self.rng.u8(..10), part.pointer_mut(parent).unwrap()) {
            (0 | 1, Value::Object(fields)) => drop(fields.remove(&key)),
            (0..=3, Value::Array(items)) => {
                let twin = items[step.parse::<usize>().unwrap()].clone();
                items.push(twin);
            }
            (2..=4, Value::Object(entries)) if is_map => {
                let value = entries.remove(&key).unwrap();
                entries.insert(self.text(&key), value);
            }
            _ => self.change(part.pointer_mut(&pointer).unwrap(), &field, is_quantity),
        }
    }

    fn change(&mut self, value: &mut Value, field: &str, is_quantity: bool) {
        let known = self.by_field.get(field).into_iter().flatten();
        let alike = known.filter(|other| discriminant(*other) == discriminant(value));
        let relative = self.rng.choice(alike.collect::<Vec<_>>()).cloned();
        match (&*value, relative) {
            (Value::String(_), _) if is_quantity => *value = self.word(QUANTITIES).into(),
            (_, Some(relative)) if self.rng.u8(..3) == 0 => merge(value, relative),
            (Value::String(text), _) => *value = self.text(text).into(),
            (Value::Number(_), _) if WIDE_FIELDS.contains(field) && self.rng.bool() => {
                *value = json!(self.rng.choice([1_i64 << 31, 1 << 32, (1 << 32) + 1]));
            }
            (Value::Number(_), _) => *value = json!(self.rng.choice(INTEGERS)),
            (Value::Bool(flag), _) => *value = json!(!flag),
            (Value::Array(_), _) => *value = json!([]),
            _ => *value = json!({}),
        }
    }

    fn text(&mut self, old: &str) -> String {
        match self.rng.u8(..10) {
            0 => old.to_uppercase(),
            1 => old.to_lowercase(),
            2 => "a".repeat(self.rng.choice(LENGTHS).unwrap()),
            3 => format!("{old}{}", self.word("-|.|/|_| |x|/..")),
            _ => self.word(TEXTS).into(),
        }
    }
}

/// The JSON pointer of every value below the root, with the name of the nearest field.
fn places(root: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut pending = vec![(root, String::new(), "")];
    while let Some((value, pointer, field)) = pending.pop() {
        for (key, child) in value.entries() {
            pending.push((child, format!("{pointer}/{}", key.replace('/', "~1")), key));
        }
        for (index, item) in value.items().iter().enumerate() {
            pending.push((item, format!("{pointer}/{index}"), field));
        }
        if !pointer.is_empty() {
            found.push((pointer, field.to_owned()));
        }
    }
    found
}

/// Objects are merged, lists are joined, and anything else is replaced.
fn merge(target: &mut Value, addition: Value) {
    match (target, addition) {
        (Value::Object(fields), Value::Object(added)) => {
            for (key, value) in added {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(added)) => items.extend(added),
        (target, addition) => *target = addition,
    }
}
