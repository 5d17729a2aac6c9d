//! The `resources` of a container or a pod, and resource claims.

use super::{
    field::Field,
    seen::Seen,
    syntax::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME},
};
use crate::kubernetes::quantity::Quantity;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind<'a> {
    /// CPU or memory.
    Compute,
    /// Ephemeral storage, or anything in the domain `kubernetes.io`.
    Native,
    /// With the size of a page.
    HugePages(&'a str),
    /// A device or the like, such as `nvidia.com/gpu`.
    Extended,
    Invalid,
}

impl<'a> Kind<'a> {
    fn of(name: &'a str) -> Self {
        match name {
            "cpu" | "memory" => Self::Compute,
            "ephemeral-storage" => Self::Native,
            _ if !QUALIFIED_NAME.accepts(name) => Self::Invalid,
            _ if name.contains("kubernetes.io/") => Self::Native,
            _ if name.contains('/') && !name.starts_with("requests.") => Self::Extended,
            _ => name
                .strip_prefix("hugepages-")
                .map_or(Self::Invalid, Self::HugePages),
        }
    }

    /// Whether a request must equal the limit.
    fn is_exclusive(self) -> bool {
        matches!(self, Self::HugePages(_) | Self::Extended)
    }
}

/// `claims` are the pod's, by name.
pub fn check(resources: &Field<'_>, claims: &Seen<'_>) {
    check_amounts(resources);
    for claim in resources.get("claims").on_some_releases().items() {
        let name = claim.get("name").required();
        if name.text().is_some_and(|name| claims.get(&name).is_none()) {
            name.refuse_value(
                "is not one of the pod's resource claims",
                "Add it to the pod's `resourceClaims`.",
            );
        }
    }
}

fn check_amounts(resources: &Field<'_>) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    let (mut huge_pages, mut has_compute) = (None, false);
    for (name, entry) in limits.fields().chain(requests.fields()) {
        let kind = Kind::of(name);
        match kind {
            Kind::Compute => has_compute = true,
            Kind::HugePages(_) => huge_pages = Some(entry),
            _ => {}
        }
        check_entry(kind, &entry);
    }
    for (name, request) in requests.fields() {
        check_request(Kind::of(name), &request, &limits.get(name));
    }
    if let Some(entry) = huge_pages
        && !has_compute
    {
        entry.refuse(
            "is set without `cpu` or `memory`",
            "Request one of them too.",
        );
    }
}

fn check_entry(kind: Kind<'_>, entry: &Field<'_>) {
    if kind == Kind::Invalid {
        entry.refuse(
            "names no resource",
            "Use `cpu`, `memory`, `ephemeral-storage`, `hugepages-<size>`, or a name with a \
             domain, such as `nvidia.com/gpu`.",
        );
    }
    let Some(amount) = entry.must_be_amount() else {
        return;
    };
    match kind {
        Kind::Extended if !amount.is_whole() => {
            entry.refuse_value("is not a whole number", "Ask for whole units.");
        }
        Kind::HugePages(size) if !is_whole_pages(amount, size) => {
            entry.on_some_releases().refuse_value(
                "is not a whole number of pages",
                "Use a multiple of the page size.",
            );
        }
        _ => {}
    }
}

fn is_whole_pages(amount: Quantity, size: &str) -> bool {
    Quantity::parse(size).is_some_and(|size| {
        size > Quantity::ZERO && size.is_whole() && amount.thousandths() % size.thousandths() == 0
    })
}

fn check_request(kind: Kind<'_>, entry: &Field<'_>, limit: &Field<'_>) {
    let Some(request) = entry.quantity() else {
        return;
    };
    match limit.quantity() {
        Some(most) if kind.is_exclusive() && request != most => entry.clash(
            limit,
            format_args!("{entry} is {request}, which differs from its limit of {most}"),
            "Make them equal, since this resource cannot be overcommitted.",
        ),
        Some(most) if request > most => entry.clash(
            limit,
            format_args!("{entry} is {request}, which is above its limit of {most}"),
            "Lower the request, or raise the limit.",
        ),
        None if kind.is_exclusive() && !limit.is_set() => entry.refuse(
            "has no limit",
            "Set an equal limit, since this resource cannot be overcommitted.",
        ),
        _ => {}
    }
}

/// The pod's own `resources`, which must have room for its containers'.
pub fn check_pod(resources: &Field<'_>, spec: &Field<'_>) {
    check_amounts(resources);
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    for (name, entry) in limits.fields().chain(requests.fields()) {
        if matches!(Kind::of(name), Kind::Native | Kind::Extended) {
            entry.refuse("is set for the whole pod", "Move it to a container.");
        }
    }
    let containers = spec.get("containers");
    for name in ["cpu", "memory"] {
        let amount = |container: &Field<'_>, bound| {
            container.get("resources").get(bound).get(name).quantity()
        };
        let requested = containers
            .items()
            .filter_map(|c| amount(&c, "requests").or_else(|| amount(&c, "limits")))
            .sum();
        let largest = containers
            .items()
            .filter_map(|c| amount(&c, "limits"))
            .max();
        for (entry, needed) in [
            (requests.get(name), requested),
            (limits.get(name), largest.unwrap_or_default().max(requested)),
        ] {
            if entry.quantity().is_some_and(|own| own < needed) {
                entry.refuse_value(
                    format_args!("is less than the {needed} of the pod's containers"),
                    "Raise it, or remove it.",
                );
            }
        }
    }
}

/// Checks a pod's `resourceClaims`, and returns them by name.
pub fn check_pod_claims<'a>(claims: &'a Field<'a>) -> Seen<'a> {
    let mut names = Seen::new();
    for claim in claims.items() {
        claim.get("name").required().must_be(&DNS_LABEL);
        names.must_be_unique(claim, "name", "resource claims");
        let sources = &["resourceClaimName", "resourceClaimTemplateName"];
        if let Some((_, name)) = claim.exactly_one_of(sources) {
            name.must_be(&DNS_SUBDOMAIN);
        }
    }
    names
}
