//! `dnsPolicy`, `dnsConfig` and `hostAliases`.

use std::net::IpAddr;

use super::{
    field::Field,
    syntax::{DNS_SUBDOMAIN, SEARCH_DOMAIN},
};

const POLICIES: &[&str] = &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"];
const MAX_NAMESERVERS: usize = 3;

pub fn check_policy(policy: &Field<'_>, spec: &Field<'_>) {
    policy.optional().must_be_one_of(POLICIES);
    if policy.text().is_some_and(|policy| policy == "None")
        && !spec.get("dnsConfig").get("nameservers").is_set()
    {
        policy.refuse_value("needs a nameserver", "Set `dnsConfig.nameservers`.");
    }
}

pub fn check_config(config: &Field<'_>) {
    let nameservers = config.get("nameservers");
    if nameservers.items().count() > MAX_NAMESERVERS {
        nameservers.refuse(
            format_args!("has more than {MAX_NAMESERVERS} items"),
            "Remove some of them.",
        );
    }
    for nameserver in nameservers.items() {
        check_address(&nameserver);
    }
    check_searches(&config.get("searches"));
    for option in config.get("options").items() {
        option.get("name").required();
    }
}

fn check_searches(searches: &Field<'_>) {
    let (mut count, mut characters) = (0, 0);
    for search in searches.items() {
        let Some(text) = search.text() else { continue };
        // They are counted as one line, with a space between each two.
        characters += text.len() + usize::from(count > 0);
        count += 1;
        let domain = text.strip_suffix('.').unwrap_or(&text);
        match SEARCH_DOMAIN.fault(domain) {
            Some(fault) if text != "." => search.refuse_value(fault, SEARCH_DOMAIN.fix),
            _ if !DNS_SUBDOMAIN.accepts(domain) => search.needs_release(33),
            _ => {}
        }
    }
    let fix = "Remove some of them.";
    if count > 32 || characters > 2048 {
        searches.refuse("has more than 32 domains or 2048 characters", fix);
    } else if count > 6 || characters > 256 {
        searches.on_some_releases().refuse(
            "has more than 6 domains or 256 characters, which needs Kubernetes 1.26 or later",
            fix,
        );
    }
}

pub fn check_host_aliases(aliases: &Field<'_>) {
    for alias in aliases.items() {
        check_address(&alias.get("ip").required());
        for hostname in alias.get("hostnames").items() {
            hostname.must_be(&DNS_SUBDOMAIN);
        }
    }
}

fn check_address(address: &Field<'_>) {
    let Some(text) = address.text() else { return };
    let fix = "Write an address such as `10.0.0.1` or `fd00::1`.";
    match text.parse::<IpAddr>() {
        Ok(parsed) if parsed == parsed.to_canonical() => {}
        // Leading zeros, or an IPv4 address inside an IPv6 one.
        _ if without_leading_zeros(&text).parse::<IpAddr>().is_ok() => address
            .on_some_releases()
            .refuse_value("is an ambiguous form of an IP address", fix),
        _ => address.refuse_value("is not an IP address", fix),
    }
}

fn without_leading_zeros(address: &str) -> String {
    let groups = address.split_inclusive(['.', ':']).map(|mut group| {
        while let [b'0', next, ..] = group.as_bytes()
            && next.is_ascii_hexdigit()
        {
            group = &group[1..];
        }
        group
    });
    groups.collect()
}
