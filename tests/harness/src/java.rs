//! Puts questions to real Flink and the real operator, through the programs in `tests/oracle`.

use std::{
    env,
    ffi::OsStr,
    io::{Seek, Write},
    path::PathBuf,
    process::Command,
};

use crate::{files_in, repository, tool};

/// Runs `program` on the jars of a Flink release. It reads a question a line, and prints an answer
/// a line.
pub fn ask_flink(release: &str, program: &str, questions: &[String]) -> Vec<String> {
    ask(
        tool(&["flink", release]).join("lib/*").as_os_str(),
        program,
        questions,
    )
}

/// The same for any release from 1.15, of which only the jars can be had.
pub fn ask_flink_jars(release: &str, program: &str, questions: &[String]) -> Vec<String> {
    ask(
        tool(&["flink-jars", release]).join("lib/*").as_os_str(),
        program,
        questions,
    )
}

/// The operator release that `OPERATOR_VERSION` names, from `OPERATOR_JARS` or else from Maven.
pub struct Operator {
    pub version: String,
    jars: Vec<PathBuf>,
}

impl Operator {
    pub fn find() -> Self {
        let version = env::var("OPERATOR_VERSION").unwrap_or_else(|_| "1.7.0".into());
        let directory = match env::var_os("OPERATOR_JARS") {
            Some(directory) => directory.into(),
            None => tool(&["operator", &version]).join("lib"),
        };
        let mut jars = files_in(directory);
        // The standalone jar overrides classes of Flink's, so the official image puts it first.
        jars.sort_by_key(|jar| {
            !jar.to_string_lossy()
                .contains("flink-kubernetes-standalone")
        });
        Self { version, jars }
    }

    /// `tests/oracle/Operator.java` says what can be asked.
    pub fn ask(&self, questions: &[String]) -> Vec<String> {
        self.ask_program("Operator.java", questions)
    }

    /// Runs another program of `tests/oracle` on the operator's jars.
    pub fn ask_program(&self, program: &str, questions: &[String]) -> Vec<String> {
        ask(&env::join_paths(&self.jars).unwrap(), program, questions)
    }
}

fn ask(class_path: &OsStr, program: &str, questions: &[String]) -> Vec<String> {
    let compiler = Command::new("javac").arg("-version").output();
    assert!(
        compiler.is_ok_and(|output| output.status.success()),
        "no Java development kit is on PATH"
    );
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", questions.join("\n")).unwrap();
    input.rewind().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let output = Command::new("java")
        // The operator writes a file for each template.
        .arg(format!("-Djava.io.tmpdir={}", scratch.path().display()))
        // With these, Flink would mount this machine's Hadoop configuration in its pods.
        .env_remove("HADOOP_CONF_DIR")
        .env_remove("HADOOP_HOME")
        // Log4j would write between the answers, and the operator's validator would ask the real
        // DNS.
        .args(["-XX:TieredStopAtLevel=1", "-Dlog4j2.level=OFF"])
        .arg(format!(
            "-Djdk.net.hosts.file={}",
            repository("tests/oracle/hosts").display()
        ))
        .arg("-cp")
        .arg(class_path)
        .arg(repository("tests/oracle").join(program))
        .stdin(input)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let answers: Vec<_> = String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect();
    assert_eq!(answers.len(), questions.len(), "{:?}", answers.first());
    answers
}
