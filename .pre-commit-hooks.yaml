# `language: script`, because `language: python` would install the whole server.
- id: flaremo-check
  name: FlareMo's rules
  description: Checks what is staged against the project's rules.
  entry: deploy/flaremo-cli check --staged
  language: script
  stages: [pre-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: flaremo-check-commit
  name: FlareMo's rules, with the commit's message
  description: Checks what is staged and the commit's message, and honours the waivers in it.
  entry: deploy/flaremo-cli check --message-file
  language: script
  stages: [commit-msg]
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
