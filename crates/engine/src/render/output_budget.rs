//! Ends an expansion that runs away, on every thread, so that a refusal is quick however many
//! resources there are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use opless_data::diagnostic::Diagnostic;
use opless_data::limits;

pub struct OutputBudget {
    /// The weight that all manifests may have, and that they have so far.
    allowance: usize,
    weight: AtomicUsize,
    /// Resources from this index on are not expanded. Those before it are, so the error is the same
    /// on every run.
    from: AtomicUsize,
    error: Mutex<Option<Diagnostic>>,
}

impl OutputBudget {
    pub fn new(resources: usize) -> OutputBudget {
        OutputBudget {
            allowance: limits::OUTPUT_WEIGHT
                .saturating_add(resources.saturating_mul(limits::OUTPUT_WEIGHT_PER_RESOURCE)),
            weight: AtomicUsize::new(0),
            from: AtomicUsize::new(usize::MAX),
            error: Mutex::default(),
        }
    }

    pub fn stops(&self, resource: usize) -> bool {
        resource >= self.from.load(Relaxed)
    }

    pub fn stop_at(&self, resource: usize, error: Diagnostic) {
        let mut first = self.error.lock().unwrap_or_else(PoisonError::into_inner);
        if resource < self.from.fetch_min(resource, Relaxed) {
            *first = Some(error);
        }
    }

    /// Counts the weight of one resource's manifests.
    pub fn add(&self, weight: usize) {
        if self.weight.fetch_add(weight, Relaxed).saturating_add(weight) > self.allowance {
            let error = Diagnostic::runaway(format!(
                "the manifests come to more than {} MiB in all",
                self.allowance >> 20
            ));
            self.stop_at(0, error.hint("if they are meant to, split the project"));
        }
    }

    /// Why the expansion was stopped, if it was.
    pub fn error(&self) -> Option<Diagnostic> {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
