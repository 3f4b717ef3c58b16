//! Values are never text: any string or number comes out of resource, template and emitter as it
//! went in.

use crate::support::find;
use crate::support::scalars::Echo;

#[test]
fn arbitrary_strings_and_numbers_come_back_unchanged() {
    for seed in 0..4 {
        let echo = Echo::new(seed, 500, |_| true);
        assert_eq!(
            find(&echo.project.opless(&["render"]).success().objects(), "Echoed", "echo")["spec"],
            echo.expected,
            "seed {seed}"
        );
    }
}
