# For pre-commit. These run the harness that is on PATH.
- id: harness-fmt
  name: harness fmt
  description: Keep the Harnessfile in the standard layout.
  entry: harness fmt
  language: system
  files: (^|/)Harnessfile
  pass_filenames: false

- id: harness-validate
  name: harness validate
  description: Refuse a Harnessfile that does not load.
  entry: harness validate
  language: system
  always_run: true
  pass_filenames: false

- id: harness-verify
  name: harness verify
  description: Run every check, and refuse drift between the Harnessfile and the files.
  entry: harness verify
  language: system
  always_run: true
  pass_filenames: false
  stages: [pre-push]
