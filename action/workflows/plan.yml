# Shows, as the job's summary, what a pull request leaves to be built.
name: harness plan

on: pull_request

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: OWNER/harness@main # where you keep harness; pin a commit
        with:
          job: plan
