//! The shipped pre-commit hooks, as a file.

use crate::support::integrations::*;

#[test]
fn each_hook_has_a_twin_that_differs_only_in_where_opless_comes_from() {
    let hooks = document(&shipped(".pre-commit-hooks.yaml"));
    let [check, render, check_system, render_system, lint, lint_system] =
        &hooks.as_array().unwrap()[..]
    else {
        panic!("{hooks}")
    };
    for (built, system) in [(check, check_system), (render, render_system), (lint, lint_system)] {
        let differing =
            built.as_object().unwrap().iter().filter(|(key, value)| system[key] != **value);
        assert_eq!(
            differing.map(|(key, _)| key).collect::<Vec<_>>(),
            ["description", "id", "language"]
        );
    }
}
