//! One line on a terminal that says how far long work is. In a pipe there is none.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use opless_data::diagnostic::count;
use smol_str::SmolStr;

/// Back to the start of the line, and erase it.
const CLEAR: &str = "\r\x1b[K";

/// The line goes when this is dropped.
#[derive(Default)]
pub struct Progress {
    is_shown: AtomicBool,
    /// How many objects have been read of each cluster.
    objects: Mutex<BTreeMap<SmolStr, usize>>,
}

impl Progress {
    /// Counts `more` objects of `cluster` as read.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub fn read(&self, cluster: &SmolStr, more: usize) {
        let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
        *objects.entry(cluster.clone()).or_default() += more;
        let clusters = if objects.len() == 1 {
            format!("cluster {cluster}")
        } else {
            count(objects.len(), "cluster")
        };
        self.show(&format!("reading {clusters}: {}", count(objects.values().sum(), "object")));
    }

    pub fn show(&self, text: &str) {
        if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        {
            self.is_shown.store(true, Ordering::Relaxed);
            _ = write!(io::stderr(), "{CLEAR}{text}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if *self.is_shown.get_mut() {
            _ = write!(io::stderr(), "{CLEAR}");
        }
    }
}
