name: AgentOps gate
description: Refuses changed paths that have no independent PASS. It runs nothing from the change.
inputs:
  base:
    description: The commit that the change would be merged into.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  head:
    description: The tip of the change.
    default: ${{ github.event.pull_request.head.sha || github.sha }}
  fork-ledger:
    description: With "true", the verdicts in the ledger of a pull request's fork count too.
    default: "false"
  gate:
    description: With "false", only install `ao` and fetch the commits and the ledger, for later steps.
    default: "true"
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -m venv agentops && agentops/bin/pip install --quiet "$GITHUB_ACTION_PATH"
        mkdir -p agentops/path && ln -sf ../bin/ao agentops/path/ao
        echo "$PWD/agentops/path" >> "$GITHUB_PATH"
    - name: Fetch
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        FORK: ${{ inputs.fork-ledger == 'true' && github.event.pull_request.head.repo.clone_url || '' }}
      run: |
        git config user.name >/dev/null || git config user.name CI
        git config user.email >/dev/null || git config user.email ci@invalid
        deepen=$([ "$(git rev-parse --is-shallow-repository)" = false ] || echo --unshallow)
        git fetch --quiet --no-tags ${deepen:+"$deepen"} origin '+refs/heads/*:refs/remotes/origin/*'
        git remote set-head origin --auto >/dev/null
        for commit in "$BASE" "$HEAD"; do
          git cat-file -e "$commit" 2>/dev/null || [ -z "${commit//0/}" ] || git fetch --quiet --no-tags origin "$commit"
        done
        ao sync --fetch
        [ -z "$FORK" ] || ao sync --fetch "$FORK"
    - name: Gate
      if: inputs.gate == 'true'
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
      run: |
        # The first push of a branch has no commit before it.
        [ -n "${BASE//0/}" ] || BASE=origin/HEAD
        ao gate range "$BASE..$HEAD"
