- id: agentops-commit
  name: AgentOps commit gate
  description: Refuses changed paths that have no independent PASS.
  entry: python -I -m agentops.hook pre-commit
  language: python
  stages: [pre-commit, pre-merge-commit]
  # No file names are passed for a deletion, a mode or a submodule, so the gate reads the index itself.
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
- id: agentops-push
  name: AgentOps push gate
  description: Refuses pushed changes that have no independent PASS, and publishes the ledger.
  entry: python -I -m agentops.hook framework-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
