//! What `why` does before it asks a cluster.

use crate::support::{assert_contains, binary, run};

#[test]
fn a_name_that_no_job_could_have_is_refused() {
    for (name, reason) in [
        ("pod/a", "`pod` is not a kind that runs a job"),
        ("flinkdep/../a", "not a Kubernetes name"),
    ] {
        let output = run(binary().args(["why", name]), "");
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &[reason]);
    }
}
