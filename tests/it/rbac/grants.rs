//! What a denial says is missing, and `check --output=rbac`.

use std::collections::BTreeSet;

use super::{
    MOUNTED, Setting,
    objects::{NODE_PORT, account, operator_without},
};
use crate::support::{changed, deployment};

#[test]
fn the_printed_grants_mend_every_finding_and_hold_nothing_else() {
    let first = deployment(NODE_PORT);
    let jobs = [changed(first.clone(), "metadata: {name: second}"), first];
    let mut setting = Setting::new(MOUNTED, [operator_without(&["services", "nodes"])])
        .with_file("flink-conf.yaml", "");

    let output = setting.run(&["check", "--output=rbac"], &jobs);
    assert_eq!(output.code, 1);
    let grants = harness::documents(&output.stdout);
    let roles = grants.iter().filter(|object| object["rules"].is_array());
    let resources: BTreeSet<_> = roles
        .map(|role| role["rules"][0]["resources"].to_string())
        .collect();
    assert_eq!(
        Vec::from_iter(resources).concat(),
        r#"["deployments"]["nodes"]["pods"]["services"]"#
    );
    let accounts = grants
        .iter()
        .filter(|object| object["kind"] == "ServiceAccount");
    assert_eq!(accounts.count(), 1);

    setting.state.extend(grants);
    setting.check(&jobs).are(&[]);
    let again = setting.run(&["check", "--output=rbac"], &jobs);
    assert_eq!((again.code, again.stdout.as_str()), (0, ""));
}

#[test]
fn a_denial_names_the_object_that_resource_names_leave_out() {
    let limited = account("flink/flink", &["* pods", "get deployments payments"]);
    Setting::new("", [limited])
        .check(&[deployment("")])
        .are(&[("deny rbac/jobmanager", "`resourceNames` leave out `orders`")]);
}
