# Add this job to .gitlab-ci.yml, and set AGENTOPS_PACKAGE to what pip should install.
agentops:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  before_script:
    - pip install --quiet "$AGENTOPS_PACKAGE"
  script:
    - git fetch --quiet --no-tags origin '+refs/heads/*:refs/remotes/origin/*'
    - ao sync --fetch
    - ao gate range "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME..$CI_COMMIT_SHA" --code-quality agentops.json
  artifacts:
    when: always
    reports:
      codequality: agentops.json
