//! A container's `env` and `envFrom`. A variable's value may be a secret, and is never quoted.

use super::{
    downward_api,
    field::Field,
    syntax::{DATA_KEY, DNS_SUBDOMAIN, ENV_NAME, STRICT_ENV_NAME},
};

const SOURCES: &[&str] = &[
    "secretKeyRef",
    "configMapKeyRef",
    "fieldRef",
    "resourceFieldRef",
];

pub fn check(env: &Field<'_>) {
    for variable in env.items() {
        let name = variable.get("name").required();
        if name.text().is_some_and(|name| name.contains('=')) {
            // This is likely `NAME=value`, which any other message would quote.
            name.refuse("contains `=`", "Put what follows the `=` in `value`.");
            continue;
        }
        check_name(&name);
        if let Some(value_from) = variable.object("valueFrom") {
            check_source(&value_from);
            let value = variable.get("value").optional();
            if value.text().is_some() {
                value_from.excluded_by(&value);
            }
        }
    }
}

fn check_name(name: &Field<'_>) {
    match name.text() {
        Some(text) if STRICT_ENV_NAME.accepts(&text) => {}
        Some(text) if ENV_NAME.accepts(&text) => name.needs_release(32),
        _ => name.must_be(&ENV_NAME),
    }
}

fn check_source(value_from: &Field<'_>) {
    if let Some(file) = value_from.object("fileKeyRef") {
        return file.needs_release(35);
    }
    match value_from.exactly_one_of(SOURCES) {
        Some(("fieldRef", selector)) => downward_api::check_env_field(&selector),
        Some(("resourceFieldRef", selector)) => downward_api::check_resource(&selector),
        Some((_, selector)) => {
            selector.get("name").required().must_be(&DNS_SUBDOMAIN);
            selector.get("key").required().must_be(&DATA_KEY);
        }
        None => {}
    }
}

pub fn check_from(env_from: &Field<'_>) {
    for item in env_from.items() {
        check_name(&item.get("prefix").optional());
        if let Some((_, source)) = item.exactly_one_of(&["configMapRef", "secretRef"]) {
            let name = source.get("name").required();
            // The API server judges this as the prefix of a name, which may end with a dash.
            if !source.text_of("name").ends_with('-') {
                name.must_be(&DNS_SUBDOMAIN);
            }
        }
    }
}
