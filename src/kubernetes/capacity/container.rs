//! The requests and limits that a pod's raw JSON holds, one resource at a time.

use std::fmt;

use serde_json::Value;

use crate::{json::Lenient, kubernetes::quantity::Quantity, path::FieldPath, text::Quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Request,
    Limit,
}

impl Side {
    pub fn field(self) -> &'static str {
        match self {
            Self::Request => "requests",
            Self::Limit => "limits",
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Request => "request",
            Self::Limit => "limit",
        })
    }
}

/// The request and the limit of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts {
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

impl Amounts {
    /// What a `resources` field says, unless an amount cannot be read.
    pub fn written(resources: &Value, resource: &str) -> Option<Self> {
        let read = |side: Side| match resources[side.field()].get(resource) {
            Some(amount) => Quantity::of(amount).map(Some),
            None => Some(None),
        };
        Some(Self {
            request: read(Side::Request)?,
            limit: read(Side::Limit)?,
        })
    }

    pub fn get(self, side: Side) -> Option<Quantity> {
        match side {
            Side::Request => self.request,
            Side::Limit => self.limit,
        }
    }

    /// These amounts, with the gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        self.merge(other, |own, _| own)
    }

    pub fn plus(self, other: Self) -> Self {
        self.merge(other, Quantity::saturating_add)
    }

    pub fn max(self, other: Self) -> Self {
        self.merge(other, Quantity::max)
    }

    pub fn is_positive(self) -> bool {
        self.request.max(self.limit) > Some(Quantity::ZERO)
    }

    fn merge(self, other: Self, both: impl Fn(Quantity, Quantity) -> Quantity) -> Self {
        let merge = |left: Option<_>, right| match (left, right) {
            (Some(left), Some(right)) => Some(both(left, right)),
            _ => left.or(right),
        };
        Self {
            request: merge(self.request, other.request),
            limit: merge(self.limit, other.limit),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Ends before the next container starts.
    Init,
    /// An init container that keeps running.
    Sidecar,
    Regular,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Container<'a> {
    pub role: Role,
    pub resources: &'a Value,
    value: &'a Value,
    index: usize,
}

impl<'a> Container<'a> {
    /// A pod's containers, in the order in which they start.
    pub fn all(spec: &'a Value) -> impl Iterator<Item = Self> {
        let list = |field, role| {
            let items = spec[field].items().iter().enumerate();
            let objects = items.filter(|(_, value)| value.is_object());
            objects.map(move |(index, value)| Self {
                role: match role {
                    Role::Init if value["restartPolicy"] == "Always" => Role::Sidecar,
                    role => role,
                },
                resources: &value["resources"],
                value,
                index,
            })
        };
        list("initContainers", Role::Init).chain(list("containers", Role::Regular))
    }

    /// Its amounts before any LimitRange applies: a request that is not set equals the limit.
    pub fn own(&self, resource: &str) -> Option<Amounts> {
        let Amounts { request, limit } = Amounts::written(self.resources, resource)?;
        Some(Amounts {
            request: request.or(limit),
            limit,
        })
    }

    /// The path of its `resources`.
    pub fn path(&self) -> FieldPath {
        let list = match self.role {
            Role::Init | Role::Sidecar => "spec.initContainers",
            Role::Regular => "spec.containers",
        };
        FieldPath::of(list).index(self.index).field("resources")
    }

    pub fn path_of(&self, side: Side, resource: &str) -> FieldPath {
        self.path().field(side.field()).key(resource)
    }
}

impl fmt::Display for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.name() {
            "" => f.write_str("a container with no name"),
            name => write!(f, "container {}", Quoted(name)),
        }
    }
}
