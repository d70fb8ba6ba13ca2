name: FlareMo check
description: Checks a pull request or a push against the rules in .flaremo-rules.json. It needs no server.
branding:
  icon: check-square
  color: orange

inputs:
  base:
    description: What to compare with. The default is a pull request's base, or the commit before a push.
    required: false
  sarif-file:
    description: Also write the findings to this file as SARIF.
    required: false

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ">=3.11"
        update-environment: false

    - name: flaremo check
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        BASE: ${{ inputs.base }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
        IS_FORCED: ${{ github.event.forced }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        if [ -n "$BASE" ]; then
          base=$BASE
        elif [ -n "$GITHUB_BASE_REF" ]; then
          base=origin/$GITHUB_BASE_REF
        elif [ -n "${BEFORE//0/}" ] && [ "$IS_FORCED" != true ]; then
          base=$BEFORE
        else # A new branch has no commit before it, and a forced push has dropped that commit.
          base=origin/$DEFAULT_BRANCH
        fi
        check() { "$PYTHON" -I "$GITHUB_ACTION_PATH/deploy/flaremo-cli" check --base="$base" "$@"; }
        if [ -n "$SARIF_FILE" ]; then
          check --format=sarif >"$SARIF_FILE" || [ $? = 2 ]
        fi
        check --format=github
