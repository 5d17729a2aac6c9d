//! The `flink-admission` binary.

/// Faster than glibc's, and it lets any thread reuse the memory of a large request.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    flink_admission::main()
}
