//! A container's `ports`, and the ports of the node that a pod's containers take.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ops::RangeInclusive,
};

use super::{Area, field::Field, seen::Seen, syntax::PORT_NAME};

pub const NUMBERS: RangeInclusive<i64> = 1..=65535;

pub fn check(ports: &Field<'_>) {
    let mut names = Seen::new();
    for port in ports.items() {
        port.get("name").optional().must_be(&PORT_NAME);
        names.must_be_unique(port, "name", "ports");
        port.get("containerPort").required().must_be_in(NUMBERS);
        // Zero stands for none.
        port.get("hostPort").must_be_in(0..=*NUMBERS.end());
        let protocol = port.get("protocol").optional();
        match protocol.text().as_deref() {
            Some("SCTP") => protocol.needs_release(19),
            _ => protocol.must_be_one_of(&["TCP", "UDP", "SCTP"]),
        }
    }
}

pub fn check_host_ports(regular: &Field<'_>, init: &Field<'_>, host_network: &Field<'_>) {
    let host_network = host_network.is_true();
    check_together(regular.items(), host_network);
    // Init containers run one at a time. The API server makes no exception for a sidecar.
    for container in init.items() {
        check_together([container].into_iter(), host_network);
    }
}

/// Checks containers that run at the same time.
fn check_together<'a>(containers: impl Iterator<Item = Field<'a>>, host_network: bool) {
    let takes_a_port = |container: &Field<'_>| {
        let ports = container.get("ports");
        host_network || ports.items().any(|port| port.get("hostPort").is_set())
    };
    let containers: Vec<_> = containers.filter(takes_a_port).collect();
    let lists: Vec<_> = containers.iter().map(|c| c.get("ports")).collect();
    let mut taken = BTreeMap::new();
    for port in lists.iter().flat_map(Field::items) {
        let port = port.within(Area::Port);
        let (host, own) = (port.get("hostPort"), port.get("containerPort"));
        let (field, number) = match (host.integer().unwrap_or(0), own.integer()) {
            (0, Some(number)) if host_network => (own, number),
            (0, _) => continue,
            (number, _) => (host, number),
        };
        let is_regular = port.ancestors().any(|list| list.key() == "containers");
        if host_network && is_regular && own.integer().is_some_and(|own| own != number) {
            field.refuse_value(
                "differs from `containerPort` although `hostNetwork` is true",
                "Remove `hostPort`.",
            );
        }
        let mut protocol = port.text_of("protocol");
        if protocol.is_empty() {
            protocol = "TCP".into();
        }
        match taken.entry((number, protocol, port.text_of("hostIP"))) {
            Entry::Vacant(free) => drop(free.insert(port)),
            Entry::Occupied(earlier) => field.clash(
                earlier.get(),
                format_args!("{} and {port} both take host port {number}", earlier.get()),
                "Remove one of them, or change its number.",
            ),
        }
    }
}
