//! A pod while it is being completed, in the three parts that Flink writes to.

use std::{collections::HashMap, mem};

use serde_json::{Map, Value};

use super::{MAIN_CONTAINER, origin::Author, overwritten::What};
use crate::{
    flink::{EffectiveSpec, Role, field::Field},
    json::Lenient,
    path::{FieldPath, Step},
};

/// What a value comes from, if not from a template.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Field(Field),
    /// An entry of a role's `resources`, by its bound and its name.
    Resource(Field, &'static str, &'a str),
    /// An option, by the key that it is set under.
    Option(&'a str),
    Flink {
        is_certain: bool,
    },
}

impl Source<'_> {
    pub const FLINK: Self = Self::Flink { is_certain: true };
}

/// For each field of a pod that no template decides: where the manifest has it, and whose it is.
pub type Sources = HashMap<FieldPath, (FieldPath, Author)>;

/// A field of the pod, by the names that lead to it within its part.
#[derive(Clone, Copy)]
pub enum Place {
    Metadata(&'static [&'static str]),
    Spec(&'static [&'static str]),
    /// In Flink's container.
    Main(&'static [&'static str]),
}

pub struct Draft<'a> {
    spec: &'a EffectiveSpec<'a>,
    root: Map<String, Value>,
    metadata: Value,
    pod: Value,
    main: Value,
    sidecars: Vec<Value>,
    positions: Vec<Option<usize>>,
    /// Merging by position can give several. Flink keeps the last.
    pub main_containers: usize,
    replaced: Vec<(FieldPath, What)>,
    /// Kept only if asked for.
    sources: Option<Sources>,
}

impl<'a> Draft<'a> {
    pub fn new(spec: &'a EffectiveSpec<'a>, role: Role) -> Self {
        let mut root = mem::take(spec.merged_template(role, spec.merges_by_name()).make_map());
        let metadata = root.remove("metadata").unwrap_or_default();
        let mut pod = root.remove("spec").unwrap_or_default();
        let containers = match pod.make_map().remove("containers") {
            Some(Value::Array(containers)) => containers,
            _ => Vec::new(),
        };
        let mut draft = Self {
            spec,
            root,
            metadata,
            pod,
            main: Value::Null,
            sidecars: Vec::with_capacity(containers.len() + 1),
            positions: Vec::new(),
            main_containers: 0,
            replaced: Vec::new(),
            sources: None,
        };
        let mut main_position = None;
        for (position, container) in containers.into_iter().enumerate() {
            if container.name() == MAIN_CONTAINER {
                draft.main = container;
                draft.main_containers += 1;
                main_position = Some(position);
            } else {
                draft.sidecars.push(container);
                draft.positions.push(Some(position));
            }
        }
        draft.positions.push(main_position);
        if main_position.is_none() {
            draft.main = object([("name", MAIN_CONTAINER.into())]);
        }
        draft
    }

    /// The sources of all that `complete` writes.
    pub fn trace(mut self, complete: impl FnOnce(&mut Self)) -> Sources {
        self.sources = Some(Sources::new());
        complete(&mut self);
        self.sources.unwrap_or_default()
    }

    /// The pod, its containers' positions in the template, and what was replaced.
    pub fn finish(mut self) -> (Value, Vec<Option<usize>>, Vec<(FieldPath, What)>) {
        self.sidecars.push(self.main);
        self.pod
            .make_map()
            .insert("containers".into(), self.sidecars.into());
        for (key, value) in [
            ("apiVersion", "v1".into()),
            ("kind", "Pod".into()),
            ("metadata", self.metadata),
            ("spec", self.pod),
        ] {
            self.root.insert(key.into(), value);
        }
        (self.root.into(), self.positions, self.replaced)
    }

    pub fn get(&self, place: Place) -> &Value {
        let (part, names) = match place {
            Place::Metadata(names) => (&self.metadata, names),
            Place::Spec(names) => (&self.pod, names),
            Place::Main(names) => (&self.main, names),
        };
        names.iter().fold(part, |value, name| &value[name])
    }

    fn make(&mut self, place: Place) -> &mut Value {
        let (part, names) = match place {
            Place::Metadata(names) => (&mut self.metadata, names),
            Place::Spec(names) => (&mut self.pod, names),
            Place::Main(names) => (&mut self.main, names),
        };
        names.iter().fold(part, |value, name| {
            value.make_map().entry(*name).or_insert(Value::Null)
        })
    }

    fn path(&self, place: Place) -> FieldPath {
        let (part, names) = match place {
            Place::Metadata(names) => (FieldPath::of("metadata"), names),
            Place::Spec(names) => (FieldPath::of("spec"), names),
            Place::Main(names) => {
                let main = FieldPath::of("spec.containers").index(self.sidecars.len());
                (main, names)
            }
        };
        part.join(names.iter().map(|name| Step::Key((*name).into())))
    }

    pub fn set(&mut self, place: Place, value: impl Into<Value>, source: Source) {
        *self.make(place) = value.into();
        self.note(source, |draft| draft.path(place));
    }

    /// Sets a field whose value in a template the user would miss.
    pub fn overwrite(&mut self, place: Place, value: impl Into<Value>, source: Source, what: What) {
        let value = value.into();
        if what.is_lost(self.get(place), &value) {
            self.replaced.push((self.path(place), what));
        }
        self.set(place, value, source);
    }

    /// Sets an entry of a map.
    pub fn insert(&mut self, map: Place, key: &str, value: Value, source: Source, what: What) {
        let entry = self.make(map).make_map().entry(key).or_insert(Value::Null);
        let is_lost = what.is_lost(entry, &value);
        *entry = value;
        if is_lost {
            self.replaced.push((self.path(map).key(key), what));
        }
        self.note(source, |draft| draft.path(map).key(key));
    }

    pub fn remove(&mut self, map: Place, key: &str) {
        if self.get(map).get(key).is_some() {
            self.make(map).make_map().remove(key);
        }
    }

    /// Appends to a list.
    pub fn push(&mut self, list: Place, item: Value, source: Source) {
        match self.make(list) {
            Value::Array(items) => items.push(item),
            other => {
                // Most lists get a few more.
                let mut items = Vec::with_capacity(4);
                items.push(item);
                *other = items.into();
            }
        }
        self.note(source, |draft| draft.last(list));
    }

    /// Names another source for one field of the item that was pushed last.
    pub fn attribute(&mut self, list: Place, field: &'static str, source: Source) {
        self.note(source, |draft| draft.last(list).field(field));
    }

    fn last(&self, list: Place) -> FieldPath {
        let length = self.get(list).items().len();
        self.path(list).index(length.saturating_sub(1))
    }

    fn note(&mut self, source: Source, path: impl FnOnce(&Self) -> FieldPath) {
        let path = self.sources.is_some().then(|| path(self));
        if let (Some(sources), Some(path)) = (&mut self.sources, path) {
            sources.insert(path, source.resolve(self.spec));
        }
    }
}

/// A map that takes its values as they are, where `json!` would copy them.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let mut map = Map::new();
    for (name, value) in fields {
        map.insert(name.into(), value);
    }
    map.into()
}
