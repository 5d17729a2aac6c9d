//! `os`, and the fields that each operating system rules out.

use super::field::Field;

const LINUX_ONLY: &[&str] = &[
    "allowPrivilegeEscalation",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "sysctls",
];

pub fn check(os: &Field<'_>, spec: &Field<'_>) {
    let name = os.get("name").required();
    let system = os.text_of("name");
    let foreign = match &*system {
        "linux" => &["windowsOptions"],
        "windows" => LINUX_ONLY,
        _ => return name.must_be_one_of(&["linux", "windows"]),
    };
    let refuse = |field: &Field<'_>| {
        let message = format_args!("{field} is set although `os.name` is `{system}`");
        field.clash(&name, message, "Remove one of them.");
    };
    let (regular, init) = (spec.get("containers"), spec.get("initContainers"));
    for subject in [*spec]
        .into_iter()
        .chain(regular.items())
        .chain(init.items())
    {
        for (key, field) in subject.get("securityContext").fields() {
            if foreign.contains(&key) && field.optional().is_set() {
                refuse(&field);
            }
        }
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
