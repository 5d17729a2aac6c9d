//! The `flink-admission` binary.

fn main() -> std::process::ExitCode {
    flink_admission::main()
}
