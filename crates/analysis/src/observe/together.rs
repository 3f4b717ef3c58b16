//! Asks several clusters at one time, and tells the failure of a cluster from that of the project.

use opless_data::diagnostic::Diagnostics;
use rayon::prelude::*;
use smol_str::SmolStr;

#[derive(Default)]
pub struct Failure {
    pub errors: Diagnostics,
    /// Those that could not be read. None if the project is at fault.
    pub clusters: Vec<SmolStr>,
}

impl From<Diagnostics> for Failure {
    fn from(errors: Diagnostics) -> Failure {
        Failure { errors, clusters: Vec::new() }
    }
}

/// What `ask` gives for each cluster that answers, in order, and the failure of the others.
pub fn ask_each<'a, I: Send, T: Send>(
    clusters: impl IntoIterator<Item = (&'a SmolStr, I)>,
    ask: impl Fn(&'a SmolStr, I) -> Result<T, Diagnostics> + Sync,
) -> (Vec<T>, Failure) {
    let clusters = Vec::from_iter(clusters).into_par_iter().with_max_len(1);
    let mut answers = Vec::new();
    let mut failure = Failure::default();
    for (cluster, result) in
        clusters.map(|(cluster, input)| (cluster, ask(cluster, input))).collect::<Vec<_>>()
    {
        match result {
            Ok(answer) => answers.push(answer),
            Err(errors) => {
                failure.errors.extend(errors);
                failure.clusters.push(cluster.clone());
            }
        }
    }
    (answers, failure)
}

/// As [`ask_each`], but all must answer.
pub fn ask_all<'a, I: Send, T: Send>(
    clusters: impl IntoIterator<Item = (&'a SmolStr, I)>,
    ask: impl Fn(&'a SmolStr, I) -> Result<T, Diagnostics> + Sync,
) -> Result<Vec<T>, Failure> {
    let (answers, failure) = ask_each(clusters, ask);
    if failure.errors.is_empty() { Ok(answers) } else { Err(failure) }
}
