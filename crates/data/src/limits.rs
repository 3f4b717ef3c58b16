//! Every bound on input. Each is far above real use; `docs/limits.md` lists the main ones.
//!
//! A *weight* is about the bytes that a tree would fill if nothing in it were shared: see
//! `Node::weight`.

/// Bytes in one input file. Positions are 32-bit, so this must stay below 4 GiB.
pub const FILE_BYTES: u64 = 1 << 30;
/// Dumps that are larger than this together are read one object at a time.
pub const DUMP_BYTES: usize = 16 << 20;
/// Of a kind with more objects than this in a dump, `observe` reads only those that templates ask
/// for.
pub const DUMP_OBJECTS: usize = 50_000;
/// The text in one published pack, and its files.
pub const PACK_BYTES: u64 = 64 << 20;
pub const PACK_FILES: usize = 10_000;
/// One chart with its subcharts, unpacked: its bytes, its files, and subcharts inside each other.
pub const CHART_BYTES: u64 = 100 << 20;
pub const CHART_FILES: usize = 20_000;
pub const CHART_DEPTH: usize = 16;
/// What one run of `helm` or `kustomize` may print, the memory that it may fill, and its seconds.
/// A download may take ten times as long.
pub const PROGRAM_OUTPUT_BYTES: u64 = 128 << 20;
pub const PROGRAM_MEMORY_BYTES: u64 = 2 << 30;
pub const PROGRAM_SECONDS: u64 = 60;
/// Tags in one repository of a registry.
pub const PACK_TAGS: usize = 100_000;
/// Levels of maps and lists inside each other. Trees are walked recursively, so this bounds the
/// stack.
pub const NESTING: usize = 128;
/// Extended projects, layers and clusters with settings of their own, in one project.
pub const PARTS: usize = 10_000;
/// The weight that aliases and `!file` may add to one file.
pub const ALIAS_WEIGHT: usize = 64 << 20;
/// Steps in one run of a template, its fragments included. A step builds at most 64 bytes, so this
/// bounds memory too.
pub const TEMPLATE_STEPS: u64 = 4_000_000;
/// Steps in all the runs for one resource.
pub const RESOURCE_STEPS: u64 = 100_000_000;
/// Items of one `each`.
pub const RUNS: usize = 100_000;
/// Fragments inside each other.
pub const FRAGMENT_DEPTH: usize = 32;
/// Bytes of stack that fragments, and the macros between them, may fill. A thread has at least
/// twice as much.
pub const TEMPLATE_STACK: usize = 4 << 20;
/// Operators in one `{{ }}` or `{% %}`. The compiler recurses on each.
pub const TEMPLATE_OPERATORS: usize = 1000;
/// Expressions that checking a pack may follow, and how deeply they may nest with their fragments.
pub const LINT_STEPS: usize = 1_000_000;
pub const LINT_DEPTH: usize = 300;
/// Bytes in one string that a template inserts, or that a filter takes or gives.
pub const STRING_BYTES: usize = 16 << 20;
/// The weight of all that one run of a template gives.
pub const RUN_WEIGHT: usize = 32 << 20;
/// The weight of one resource's manifests.
pub const RESOURCE_WEIGHT: usize = 128 << 20;
/// The weight of all rendered manifests, and what each resource adds to that, so that it grows with
/// the project.
pub const OUTPUT_WEIGHT: usize = 256 << 20;
pub const OUTPUT_WEIGHT_PER_RESOURCE: usize = 256 << 10;
/// Bytes in one compiled regular expression.
pub const REGEX_BYTES: usize = 4 << 20;
/// For one match: the pattern's parts, with its repeats written out, times the text's bytes.
pub const REGEX_COST: u64 = 1_000_000_000;
/// Branches of `anyOf`, `oneOf`, `allOf` and `not` that are tried on one object.
pub const SCHEMA_BRANCHES: usize = 200_000;
/// In one CEL expression: operators in a chain that no `&&`, `||` or `,` breaks; and brackets
/// inside each other, with each `?` counted as one. Its parser recurses on both.
pub const CEL_OPERATORS: usize = 100;
pub const CEL_NESTING: usize = 32;
/// Bytes in all the CEL rules of one schema, once each `$ref` is expanded.
pub const CEL_BYTES: usize = 256 << 10;
/// Steps to find the types in one expression of a policy. Past that, its types are not checked.
pub const CEL_TYPE_STEPS: usize = 2_000_000;
/// The estimated steps of all CEL rules on one object.
pub const CEL_COST: u64 = 20_000_000;
/// Schemas in one schema file, once each `$ref` is expanded.
pub const SCHEMA_NODES: usize = 500_000;
/// One resource's pod templates times its selectors. Past that, they are not compared.
pub const POD_COMPARISONS: usize = 1_000_000;
/// Faults reported for one object.
pub const FAULTS_PER_OBJECT: usize = 20;
