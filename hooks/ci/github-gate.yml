# Copy to .github/workflows/agentops.yml, and make the job a required check.
name: agentops
on:
  # This event takes the workflow from the default branch, so a pull request cannot switch its own gate off.
  pull_request_target:
  merge_group:
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/agentops@COMMIT
