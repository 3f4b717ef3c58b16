//! The `opless` command. All of it is in the library.

/// Rendering makes millions of small allocations on several threads, which this serves faster than
/// the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    opless::main()
}
