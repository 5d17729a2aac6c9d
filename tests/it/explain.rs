//! `explain`.

use crate::support::{assert_contains, binary, run};

#[test]
fn an_option_is_shown_across_releases() {
    let output = run(
        binary().args(["explain", "execution.checkpointing.dir"]),
        "",
    );
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert_contains(
        &output.stdout,
        &[
            "Flink 1.15, 1.16, 1.17, 1.18 and 1.19\n  No such option. Write `state.checkpoints.dir`.",
            "Falls back to `state.checkpoints.dir`",
        ],
    );
    let output = run(
        binary().args(["explain", "execution.checkpointing.mode"]),
        "",
    );
    assert_contains(
        &output.stdout,
        &[
            "Takes `EXACTLY_ONCE` or `AT_LEAST_ONCE`.",
            "Read at start-up by Flink (job",
        ],
    );
}

#[test]
fn a_rule_is_shown_with_its_cause_and_fix() {
    let output = run(binary().args(["explain", "config/range"]), "");
    assert_contains(
        &output.stdout,
        &["Default: deny", "has no slots", "Write 1 or more."],
    );
}

#[test]
fn an_unknown_name_is_an_error_that_names_the_nearest() {
    for (name, nearest) in [
        ("config/vlaue", "`config/value`"),
        ("heartbeat.timout", "`heartbeat.timeout`"),
    ] {
        let output = run(binary().args(["explain", name]), "");
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, &["there is no rule or option", nearest]);
    }
}
