//! The forms of names, keys and paths.

pub struct Syntax {
    noun: &'static str,
    max_length: usize,
    accepts: fn(&str) -> bool,
    pub fix: &'static str,
}

impl Syntax {
    pub fn accepts(&self, text: &str) -> bool {
        text.len() <= self.max_length && (self.accepts)(text)
    }

    /// What is wrong with a text, as a predicate.
    pub fn fault(&self, text: &str) -> Option<String> {
        if !(self.accepts)(text) {
            Some(format!("is not a valid {}", self.noun))
        } else if text.len() > self.max_length {
            Some(format!("is longer than {} characters", self.max_length))
        } else {
            None
        }
    }
}

pub const DNS_LABEL: Syntax = Syntax {
    noun: "DNS label",
    max_length: 63,
    accepts: is_dns_label,
    fix: "Use at most 63 lower-case letters, digits and `-`, with a letter or digit at each end.",
};

/// The name of most objects. Unlike DNS, Kubernetes does not limit the length of each part.
pub const DNS_SUBDOMAIN: Syntax = Syntax {
    noun: "DNS subdomain",
    max_length: 253,
    accepts: |text| text.split('.').all(is_dns_label),
    fix: "Use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each \
          end of each part.",
};

pub const SEARCH_DOMAIN: Syntax = Syntax {
    noun: "search domain",
    accepts: |text| {
        let mut labels = text.split('.');
        labels.all(|label| is_word(label.strip_prefix('_').unwrap_or(label), is_lower, b"-_"))
    },
    ..DNS_SUBDOMAIN
};

pub const CSI_DRIVER: Syntax = Syntax {
    noun: "CSI driver name",
    max_length: 63,
    accepts: is_host_name,
    fix: "Use the name of a CSIDriver, such as `secrets-store.csi.k8s.io`.",
};

const QUALIFIED_NAME_FIX: &str = "Use at most 63 letters, digits, `-`, `_` and `.`, with a letter \
    or digit at each end, after an optional prefix such as `example.org/`.";

/// The key of a label, and the like.
pub const QUALIFIED_NAME: Syntax = Syntax {
    noun: "qualified name",
    max_length: usize::MAX,
    accepts: |text| is_qualified(text, |prefix| DNS_SUBDOMAIN.accepts(prefix)),
    fix: QUALIFIED_NAME_FIX,
};

/// The API server lowers its case first, so the prefix may have capitals.
pub const ANNOTATION_KEY: Syntax = Syntax {
    accepts: |text| {
        is_qualified(text, |prefix| prefix.len() <= 253 && is_host_name(prefix))
            || (!text.is_ascii() && QUALIFIED_NAME.accepts(&text.to_lowercase()))
    },
    ..QUALIFIED_NAME
};

pub const LABEL_VALUE: Syntax = Syntax {
    noun: "label value",
    max_length: 63,
    accepts: |text| text.is_empty() || is_word(text, u8::is_ascii_alphanumeric, b"-_."),
    fix: "Use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end.",
};

pub const PORT_NAME: Syntax = Syntax {
    noun: "port name",
    max_length: 15,
    accepts: |text| {
        is_dns_label(text)
            && text.bytes().any(|byte| byte.is_ascii_lowercase())
            && !text.contains("--")
    },
    fix: "Use at most 15 lower-case letters, digits and single inner `-`, with at least one letter.",
};

/// A key of a ConfigMap or a Secret.
pub const DATA_KEY: Syntax = Syntax {
    noun: "key",
    max_length: 253,
    accepts: is_file_name,
    fix: "Use at most 253 letters, digits, `-`, `_` and `.`, and do not start with `..`.",
};

pub const ENV_NAME: Syntax = Syntax {
    noun: "variable name",
    max_length: usize::MAX,
    accepts: |text| {
        text.bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
    },
    fix: "Use letters, digits, `_`, `-` and `.`, and do not start with a digit.",
};

/// What an environment variable's name had to be before Kubernetes 1.32.
pub const STRICT_ENV_NAME: Syntax = Syntax {
    accepts: |text| is_file_name(text) && !text.starts_with(|c: char| c.is_ascii_digit()),
    ..ENV_NAME
};

pub const HEADER_NAME: Syntax = Syntax {
    noun: "HTTP header name",
    max_length: usize::MAX,
    accepts: |text| is_made_of(text, u8::is_ascii_alphanumeric, b"-"),
    fix: "Use letters, digits and `-`.",
};

pub const SYSCTL_NAME: Syntax = Syntax {
    noun: "sysctl name",
    max_length: 253,
    accepts: |text| {
        text.split(['.', '/'])
            .all(|part| is_word(part, is_lower, b"-_"))
    },
    fix: "Use a name such as `net.ipv4.tcp_keepalive_time`.",
};

pub const PATH: Syntax = Syntax {
    noun: "path",
    max_length: usize::MAX,
    accepts: never_climbs,
    fix: "Write the path without `..`.",
};

pub const ABSOLUTE_PATH: Syntax = Syntax {
    noun: "absolute path",
    max_length: usize::MAX,
    accepts: |text| text.starts_with('/'),
    fix: "Start the path with `/`.",
};

pub const RELATIVE_PATH: Syntax = Syntax {
    noun: "relative path",
    max_length: usize::MAX,
    accepts: |text| !text.starts_with('/') && never_climbs(text),
    fix: "Write the path without a leading `/` and without `..`.",
};

/// A file that the kubelet writes into a volume, where names that start with `..` are its own.
pub const PROJECTED_PATH: Syntax = Syntax {
    accepts: |text| RELATIVE_PATH.accepts(text) && !text.starts_with(".."),
    ..RELATIVE_PATH
};

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "a class, like `u8::is_ascii_digit`"
)]
pub fn is_lower(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Dotted labels in either case.
pub fn is_host_name(text: &str) -> bool {
    text.split('.')
        .all(|label| is_word(label, u8::is_ascii_alphanumeric, b"-"))
}

/// Whether a text has at least one byte, and only those of a class and some others.
pub fn is_made_of(text: &str, class: impl Fn(&u8) -> bool, others: &[u8]) -> bool {
    let allowed = |byte| class(&byte) || others.contains(&byte);
    !text.is_empty() && text.bytes().all(allowed)
}

/// The same, with the others only on the inside.
pub fn is_word(text: &str, class: impl Fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(&class)
        && bytes.last().is_some_and(&class)
        && is_made_of(text, class, inner)
}

fn is_dns_label(text: &str) -> bool {
    is_word(text, is_lower, b"-")
}

fn is_qualified(text: &str, is_prefix: impl Fn(&str) -> bool) -> bool {
    let name = match text.split_once(['/']) {
        Some((prefix, _)) if !is_prefix(prefix) => return false,
        Some((_, name)) => name,
        None => text,
    };
    !name.is_empty() && LABEL_VALUE.accepts(name)
}

fn is_file_name(text: &str) -> bool {
    is_made_of(text, u8::is_ascii_alphanumeric, b"-_.") && text != "." && !text.starts_with("..")
}

fn never_climbs(path: &str) -> bool {
    path.split(['/']).all(|part| part != "..")
}
