//! Puts questions to real Flink, through the programs in `tests/oracle`.

use std::{
    io::{Seek, Write},
    process::Command,
};

/// Runs `program` on one release's jars. It reads a question a line, and prints an answer a line.
pub fn ask(release: &str, program: &str, questions: &[String]) -> Option<Vec<String>> {
    if !Command::new("javac").arg("-version").output().is_ok_and(|output| output.status.success()) {
        return harness::skip("no Java development kit is on PATH");
    }
    let flink = harness::tool(&["flink", release])?;
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", questions.join("\n")).unwrap();
    input.rewind().unwrap();
    let output = Command::new("java")
        .args(["-XX:TieredStopAtLevel=1", "-cp"])
        .arg(flink.join("lib/*"))
        .arg(harness::repository("tests/oracle").join(program))
        .stdin(input)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answers: Vec<_> = String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect();
    assert_eq!(answers.len(), questions.len());
    Some(answers)
}
