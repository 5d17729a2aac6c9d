//! Traces a field of a pod back to what the user wrote.

use std::ptr;

use serde_json::Value;

use super::{
    Pod, complete,
    draft::{Draft, Source},
    options::Options,
};
use crate::{
    flink::{EffectiveSpec, field},
    json::Lenient,
    path::{FieldPath, Step},
};

/// Who put something into a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Template,
    /// An option in the manifest, or a field of its spec.
    Option,
    /// Flink, the operator or the operator's defaults. It is not certain if it rests on a release or
    /// on defaults that are not known.
    Flink {
        is_certain: bool,
    },
}

impl Source<'_> {
    pub(in crate::flink) fn resolve(self, spec: &EffectiveSpec) -> (FieldPath, Author) {
        match self {
            Self::Field(field) => (spec.path(field), Author::Option),
            Self::Resource(field, bound, name) => {
                (spec.path(field).field(bound).key(name), Author::Option)
            }
            Self::Option(key) if spec.conf.own.contains_key(key) => {
                (spec.option_path(key), Author::Option)
            }
            Self::Option(_) => Self::FLINK.resolve(spec),
            Self::Flink { is_certain } => (spec.root(), Author::Flink { is_certain }),
        }
    }
}

impl Pod {
    /// Where the user's manifest has a field of this pod: in a template, an option or a field of
    /// the spec. For what Flink adds by itself, that is the spec as a whole.
    ///
    /// A field that is missing from something that the user wrote is placed within that. For
    /// anything else that no template has, the answer is the nearest field that one does have.
    pub fn origin(&self, spec: &EffectiveSpec, path: &FieldPath) -> FieldPath {
        match self.source(spec, path) {
            Some((origin, _)) => origin.clone(),
            None => self.in_template(spec, path).0,
        }
    }

    /// Whose a field or a list's item is. Flink's port is Flink's for certain, and so is its name,
    /// while its `containerPort` may be an option's. A mount is as its `mountPath`.
    pub fn author(&self, spec: &EffectiveSpec, path: &FieldPath) -> Author {
        self.source(spec, path)
            .map_or(Author::Template, |(_, author)| *author)
    }

    /// The source of the innermost field around `path` that no template decides.
    fn source(&self, spec: &EffectiveSpec, path: &FieldPath) -> Option<&(FieldPath, Author)> {
        let sources = self.sources.get_or_init(|| {
            let options = Options::new(spec, self.role);
            Draft::new(spec, self.role).trace(|draft| drop(complete(draft, &options)))
        });
        let steps = path.steps();
        (1..=steps.len()).rev().find_map(|length| {
            sources.get(&FieldPath::default().join(steps[..length].iter().cloned()))
        })
    }

    /// The place of a field in the templates, and whether one of them has it.
    pub(super) fn in_template(&self, spec: &EffectiveSpec, path: &FieldPath) -> (FieldPath, bool) {
        let (common, own) = spec.templates(self.role);
        let in_common = self.follow(spec, path, common);
        let in_own = self.follow(spec, path, own);
        let is_there = in_own.depth.max(in_common.depth) == path.steps().len();
        let place = if !own.is_null() && in_own.depth >= in_common.depth {
            spec.path(field::pod_template(self.role)).join(in_own.steps)
        } else if !common.is_null() {
            spec.path(field::POD_TEMPLATE).join(in_common.steps)
        } else {
            spec.root()
        };
        (place, is_there)
    }

    fn follow(&self, spec: &EffectiveSpec, path: &FieldPath, template: &Value) -> Trail {
        let mut steps = path.steps().to_vec();
        let (mut built, mut written, mut depth) = (&self.object, template, 0);
        for step in &mut steps {
            (built, written) = match step {
                Step::Key(key) => (&built[&**key], &written[&**key]),
                Step::Index(index) => {
                    let item = &built[*index];
                    if self.is_merged_by_name(spec) && !item.name().is_empty() {
                        let position = written
                            .items()
                            .iter()
                            .rposition(|own| own.name() == item.name());
                        *index = position.unwrap_or(usize::MAX);
                    } else if ptr::eq(built, self.object.at("spec.containers")) {
                        let position = self.positions.get(*index).copied().flatten();
                        *index = position.unwrap_or(usize::MAX);
                    }
                    (item, &written[*index])
                }
            };
            depth += usize::from(!written.is_null());
        }
        let leaves_the_template = steps[depth..]
            .iter()
            .any(|step| matches!(step, Step::Index(_)));
        if leaves_the_template {
            steps.truncate(depth);
        }
        Trail { depth, steps }
    }

    /// A template that is alone is not merged, so its items keep their positions and may share a
    /// name.
    fn is_merged_by_name(&self, spec: &EffectiveSpec) -> bool {
        let (common, own) = spec.templates(self.role);
        !common.is_null() && !own.is_null() && spec.merges_by_name()
    }
}

/// A pod's path within one template.
struct Trail {
    /// How many of the steps the template has.
    depth: usize,
    /// The steps, with the template's own indices.
    steps: Vec<Step>,
}
