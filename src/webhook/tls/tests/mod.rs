//! What the tests of this module share.

mod files;
#[cfg(feature = "lab")]
mod lab;
mod plan;

use std::time::Duration;

use clap::Parser;

use super::Args;

const HOST: &str = "flink-admission.flink-operator.svc";
const DAY: Duration = Duration::from_hours(24);

fn parse(flags: &[&str]) -> Result<Args, clap::Error> {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        args: Args,
    }
    Command::try_parse_from(["serve"].iter().chain(flags)).map(|command| command.args)
}

fn default_timing() -> super::Timing {
    parse(&["--tls-secret=any"]).unwrap().timing
}

#[test]
fn bad_flags_are_refused() {
    for (flags, reason) in [
        (&[][..], "--tls-cert"),
        (&["--tls-cert=a"], "--tls-key"),
        (
            &["--tls-secret=a", "--tls-cert=a", "--tls-key=a"],
            "cannot be used with",
        ),
        (&["--tls-secret=../a"], "not a Kubernetes name"),
        (&["--tls-secret=a", "--ca-settle=0s"], "from 10s to 100y"),
        (
            &["--tls-secret=a", "--ca-lifetime=9000y"],
            "from 10s to 100y",
        ),
    ] {
        let error = parse(flags).unwrap_err().to_string();
        assert!(error.contains(reason), "{flags:?}: {error}");
    }
}

#[tokio::test]
async fn a_ca_must_outlive_its_rotation() {
    let args = parse(&["--tls-secret=a", "--ca-lifetime=2h"]).unwrap();
    assert!(matches!(
        super::start(&args, || ()).await,
        Err(super::Error::CaLifetime)
    ));
}
