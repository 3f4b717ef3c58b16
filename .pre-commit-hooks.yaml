# Each hook renders a whole project, since a deleted file changes the output and is never among the file names.
# A user's `args` replace a hook's own, so the command is in `entry`, and `args` is free for the project's folder.
- id: opless-check
  name: opless check
  description: Fails if the project does not render, or its ledger or output folder is stale. Builds opless from source.
  entry: opless check --tracked
  language: rust
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
- id: opless-render
  name: opless render
  description: Rewrites a stale ledger and output folder, and then fails so that you add the changes. Builds opless from source.
  entry: opless check --tracked --fix
  language: rust
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
- id: opless-check-system
  name: opless check
  description: As opless-check, with the opless on PATH.
  entry: opless check --tracked
  language: system
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
- id: opless-render-system
  name: opless render
  description: As opless-render, with the opless on PATH.
  entry: opless check --tracked --fix
  language: system
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
- id: opless-lint
  name: opless lint
  description: Fails if a branch of a pack's templates does not fit its schemas. Builds opless from source.
  entry: opless lint
  language: rust
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
- id: opless-lint-system
  name: opless lint
  description: As opless-lint, with the opless on PATH.
  entry: opless lint
  language: system
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit, pre-merge-commit, manual]
