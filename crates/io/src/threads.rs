//! The threads that render. Trees and templates are walked recursively, and `limits` keeps them
//! within this stack.

use std::sync::LazyLock;

use opless_data::diagnostic::Diagnostic;
use rayon::{ThreadPool, ThreadPoolBuilder};

fn builder() -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().stack_size(16 << 20)
}

/// For the binary, which owns its process. If no thread can be started, rayon works on the calling
/// one.
pub fn use_for_process() {
    _ = builder().use_current_thread().build_global();
}

/// For the library: runs `work` on threads of its own, since the caller's stack and rayon pool may
/// be small.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Diagnostic> {
    static POOL: LazyLock<Result<ThreadPool, String>> =
        LazyLock::new(|| builder().build().map_err(|error| error.to_string()));
    match &*POOL {
        Ok(pool) => Ok(pool.install(work)),
        Err(why) => Err(Diagnostic::error(format!("cannot start a thread: {why}"))),
    }
}

/// Runs `work`, which waits for that many `clusters` side by side, with a thread for each, up to a
/// limit.
pub fn for_clusters<T: Send>(clusters: usize, work: impl FnOnce() -> T + Send) -> T {
    const AT_A_TIME: usize = 16;
    let threads = clusters.min(AT_A_TIME);
    match (threads > rayon::current_num_threads()).then(|| builder().num_threads(threads).build()) {
        Some(Ok(pool)) => pool.install(work),
        _ => work(),
    }
}
