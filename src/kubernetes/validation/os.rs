//! `os`, and the fields that each operating system rules out.

use super::field::Field;

/// Fields of a `securityContext`.
struct RuledOut {
    anywhere: &'static [&'static str],
    in_pod: &'static [&'static str],
    in_container: &'static [&'static str],
}

const BY_LINUX: RuledOut = RuledOut {
    anywhere: &["windowsOptions"],
    in_pod: &[],
    in_container: &[],
};

const BY_WINDOWS: RuledOut = RuledOut {
    anywhere: &[
        "runAsGroup",
        "runAsUser",
        "seLinuxOptions",
        "seccompProfile",
    ],
    in_pod: &[
        "fsGroup",
        "fsGroupChangePolicy",
        "supplementalGroups",
        "sysctls",
    ],
    in_container: &[
        "allowPrivilegeEscalation",
        "capabilities",
        "privileged",
        "readOnlyRootFilesystem",
    ],
};

pub fn check(os: &Field<'_>, spec: &Field<'_>) {
    let name = os.get("name").required();
    let system = os.text_of("name");
    let ruled_out = match &*system {
        "linux" => BY_LINUX,
        "windows" => BY_WINDOWS,
        _ => return name.must_be_one_of(&["linux", "windows"]),
    };
    let refuse = |field: &Field<'_>| {
        let message = format_args!("{field} is set although `os.name` is `{system}`");
        field.clash(&name, message, "Remove one of them.");
    };
    let check_context = |subject: &Field<'_>, own: &[&str]| {
        for (key, field) in subject.get("securityContext").fields() {
            let is_ruled_out = ruled_out.anywhere.contains(&key) || own.contains(&key);
            if is_ruled_out && field.optional().is_set() {
                refuse(&field);
            }
        }
    };
    check_context(spec, ruled_out.in_pod);
    let (regular, init) = (spec.get("containers"), spec.get("initContainers"));
    for container in regular.items().chain(init.items()) {
        check_context(&container, ruled_out.in_container);
    }
    if system == "windows" {
        let host = [spec.get("hostPID"), spec.get("hostIPC")];
        host.iter().filter(|host| host.is_true()).for_each(refuse);
        let shared = spec.get("shareProcessNamespace");
        if shared.boolean().is_some() {
            refuse(&shared);
        }
    }
}
