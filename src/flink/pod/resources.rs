//! The requests and limits of Flink's container.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    draft::{Draft, Place, Source},
    options::{Options, Sourced},
    overwritten::What,
};
use crate::{
    flink::{
        Role, field, job, release,
        size::{self, MIB},
        value,
    },
    json::Lenient,
};

const REQUESTS: Place = Place::Main(&["resources", "requests"]);
const LIMITS: Place = Place::Main(&["resources", "limits"]);

/// The name of an option that each role has.
macro_rules! of_role {
    ($options:expr, $before:literal, $after:literal) => {
        $options.role.choose(
            concat!($before, "jobmanager", $after),
            concat!($before, "taskmanager", $after),
        )
    };
}

pub fn complete(draft: &mut Draft, options: &Options) {
    let resources = options.spec.resources(options.role);
    let stated = Stated { options, resources };
    stated.others(draft);

    let (cores, source) = stated.cpu();
    let factor = of_role!(options, "kubernetes.", ".cpu.limit-factor");
    let (factor, limit_source) = stated.factor("cpu", factor).unwrap_or((1.0, source));
    set(draft, REQUESTS, "cpu", decimal(cores), source);
    set(draft, LIMITS, "cpu", decimal(cores * factor), limit_source);

    if let Some((bytes, source)) = stated.memory() {
        let factor = of_role!(options, "kubernetes.", ".memory.limit-factor");
        let (factor, limit_source) = stated.factor("memory", factor).unwrap_or((1.0, source));
        let mebibytes = bytes / MIB;
        set(draft, REQUESTS, "memory", format!("{mebibytes}Mi"), source);
        let limit = format!("{}Mi", scaled(mebibytes, factor));
        set(draft, LIMITS, "memory", limit, limit_source);
    } else {
        // Flink works out a size of its own, so a template's would mislead.
        draft.remove(REQUESTS, "memory");
        draft.remove(LIMITS, "memory");
    }

    if options.is_native_task_manager() {
        external_resources(draft, options);
    }
}

fn set(draft: &mut Draft, bound: Place, name: &str, amount: impl Into<Value>, source: Source) {
    draft.insert(bound, name, amount.into(), source, What::Resource);
}

/// What the spec and the options say of a role's size.
struct Stated<'a> {
    options: &'a Options<'a>,
    /// The role's `resources`, if that takes the place of `resource`.
    resources: Option<&'a Value>,
}

impl<'a> Stated<'a> {
    fn entry(&self, bound: &'static str, name: &'static str) -> Option<Sourced<'a, Cow<'a, str>>> {
        let source = Source::Resource(field::resources(self.options.role), bound, name);
        Some((self.resources?[bound][name].text()?, source))
    }

    /// What the spec asks for, in `resources` or else in the field `old`.
    fn request(&self, name: &'static str, old: field::Field) -> Option<Sourced<'a, Cow<'a, str>>> {
        if self.resources.is_none() {
            return Some((self.options.spec.get(old).text()?, Source::Field(old)));
        }
        self.entry("requests", name)
            .or_else(|| self.entry("limits", name))
    }

    /// The limit over the request.
    fn factor(&self, name: &'static str, option: &'static str) -> Option<Sourced<'a, f64>> {
        let ratio = || {
            let request =
                amount(&self.entry("requests", name)?.0).filter(|amount| *amount > 0.0)?;
            let (limit, source) = self.entry("limits", name)?;
            Some((amount(&limit)? / request, source))
        };
        ratio().or_else(|| self.options.parsed(&[option], finite))
    }

    fn cpu(&self) -> Sourced<'a, f64> {
        let options = self.options;
        let parse = if self.resources.is_some() {
            amount
        } else {
            finite
        };
        let in_spec = self
            .request("cpu", field::cpu(options.role))
            .and_then(|(text, source)| Some((parse(&text)?, source)));
        let cores = options.renamed(
            [
                of_role!(options, "kubernetes.", ".cpu.amount"),
                of_role!(options, "kubernetes.", ".cpu"),
            ],
            in_spec,
            options.is_job_before_1_17() && options.operator(release::WRITES_ONLY_OLD_CPU_OPTION),
            finite,
        );
        match options.role {
            Role::JobManager => cores.unwrap_or((1.0, options.usual_default())),
            // Flink's mark for "unset" goes into the pod as it is.
            Role::TaskManager if !options.is_native => {
                cores.unwrap_or((-1.0, options.usual_default()))
            }
            Role::TaskManager => options
                .parsed(&["taskmanager.cpu.cores"], finite)
                .or(cores.filter(|(cores, _)| *cores > 0.0))
                .or_else(|| options.parsed(&[job::SLOTS], finite))
                .unwrap_or((1.0, options.usual_default())),
        }
    }

    /// The size of the process, in bytes. None if it is unreadable, or only follows from the sizes
    /// of single parts.
    fn memory(&self) -> Option<Sourced<'a, u64>> {
        let options = self.options;
        if let Some((text, source)) = self.request("memory", field::memory(options.role)) {
            return Some((size::resource_memory(&text)?, source));
        }
        let size = |name| options.parsed(&[name], size::flink_size);
        size(of_role!(options, "", ".memory.process.size")).or_else(|| {
            let (flink, source) = size(of_role!(options, "", ".memory.flink.size"))?;
            Some((with_jvm(flink, options), source))
        })
    }

    /// The operator puts all but CPU and memory into the template.
    fn others(&self, draft: &mut Draft) {
        let (options, role) = (self.options, self.options.role);
        for (bound, place) in [("requests", REQUESTS), ("limits", LIMITS)] {
            if let Some(resources) = self.resources {
                for (name, amount) in other_entries(&resources[bound]) {
                    let source = Source::Resource(field::resources(role), bound, name);
                    set(draft, place, name, amount.clone(), source);
                }
            } else if let Some(amount) = ephemeral_storage(options, role) {
                let source = Source::Field(field::ephemeral_storage(role));
                set(draft, place, "ephemeral-storage", amount, source);
            }
        }
    }
}

/// Whether a role's resources make the operator write a template for it.
pub fn need_template(options: &Options, role: Role) -> bool {
    match options.spec.resources(role) {
        Some(resources) => ["requests", "limits"]
            .iter()
            .any(|bound| other_entries(&resources[bound]).next().is_some()),
        None => ephemeral_storage(options, role).is_some(),
    }
}

fn other_entries(bound: &Value) -> impl Iterator<Item = (&str, &Value)> {
    bound
        .entries()
        .filter(|(name, _)| !matches!(*name, "cpu" | "memory"))
}

fn ephemeral_storage<'a>(options: &Options<'a>, role: Role) -> Option<Cow<'a, str>> {
    let amount = options.spec.get(field::ephemeral_storage(role)).text()?;
    (!amount.trim().is_empty() && options.operator(release::READS_EPHEMERAL_STORAGE))
        .then_some(amount)
}

/// Flink's own memory with the JVM's metaspace and overhead.
fn with_jvm(flink: u64, options: &Options) -> u64 {
    let size = |name, default| {
        let found = options.parsed(&[name], size::flink_size);
        found.map_or(default, |(bytes, _)| bytes)
    };
    let metaspace = of_role!(options, "", ".memory.jvm-metaspace.size");
    let least = of_role!(options, "", ".memory.jvm-overhead.min");
    let most = of_role!(options, "", ".memory.jvm-overhead.max");
    let fraction = of_role!(options, "", ".memory.jvm-overhead.fraction");
    let fraction = options.parsed(&[fraction], finite);
    let fraction = fraction.map_or(0.1, |(fraction, _)| fraction);
    let inner = flink.saturating_add(size(metaspace, 256 * MIB));
    let overhead = scaled(inner, fraction / (1.0 - fraction))
        .min(size(most, 1024 * MIB))
        .max(size(least, 192 * MIB));
    inner.saturating_add(overhead)
}

/// Such as GPUs. Each needs an amount, and its name in Kubernetes.
fn external_resources(draft: &mut Draft, options: &Options) {
    let (names, _) = options.list("external-resources");
    if names.is_empty() {
        return;
    }
    let settings = options.below("external-resource.");
    for name in names {
        let setting = |suffix| settings.get(format!("{name}.{suffix}").as_str());
        if let Some(&(key, _)) = setting("kubernetes.config-key")
            && let Some(&(amount, source)) = setting("amount")
            && let Some(amount @ 1..) = value::long(amount)
            && !key.trim().is_empty()
        {
            set(draft, REQUESTS, key, amount.to_string(), source);
            set(draft, LIMITS, key, amount.to_string(), source);
        }
    }
}

/// The shortest text that reads back as this number, as Java writes a double.
fn decimal(number: f64) -> String {
    zmij::Buffer::new().format(number).into()
}

fn finite(text: &str) -> Option<f64> {
    value::double(text).filter(|number| number.is_finite())
}

#[expect(clippy::cast_precision_loss, reason = "the operator uses a double too")]
fn amount(quantity: &str) -> Option<f64> {
    size::quantity_in_nanos(quantity).map(|nanos| nanos as f64 / 1e9)
}

#[expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "Flink multiplies doubles, and drops the fraction"
)]
fn scaled(amount: u64, factor: f64) -> u64 {
    (amount as f64 * factor) as u64
}
