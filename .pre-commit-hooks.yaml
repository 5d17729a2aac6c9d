# Both check the whole repository, since a job's Role or its session cluster may be in a file that did not change.
# `args` takes other paths, and any flag of `flink-admission check`.
- id: flink-admission
  name: flink-admission
  description: Finds Flink resources that would not start. pre-commit builds it with Cargo, once.
  language: rust
  entry: flink-admission check
  args: [.]
  files: (?i)\.(ya?ml|json)$
  pass_filenames: false

- id: flink-admission-system
  name: flink-admission
  description: The same, with the flink-admission on your PATH.
  language: system
  entry: flink-admission check
  args: [.]
  files: (?i)\.(ya?ml|json)$
  pass_filenames: false
