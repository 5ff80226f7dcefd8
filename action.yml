name: tfconform
description: Find what is broken in a TensorFlow wheel or C library.
branding:
  icon: check-circle
  color: orange

inputs:
  target:
    description: A wheel, URL, requirement, archive or folder; one on each line, and globs are expanded. By default, the pinned release.
    default: ""
  args:
    description: More flags for `tfconform check`, split at spaces. Give a value that has spaces as a TFCONFORM_* variable.
    default: ""
  out:
    description: The folder for results.json, junit.xml and index.html.
    default: tfconform-out
  artifact-name:
    description: Upload that folder under this name, which must be unique in the workflow. Empty uploads nothing.
    default: tfconform-report
  python-version:
    description: The Python that runs tfconform. The job's own Python stays as it is.
    default: "3.12"

outputs:
  status:
    description: The exit status of `tfconform check`.
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      id: python
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install tfconform
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/tfconform"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/tfconform" install --quiet "$GITHUB_ACTION_PATH"
    - name: Check
      id: check
      shell: bash
      env:
        TARGETS: ${{ inputs.target }}
        ARGS: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
      run: |
        PATH="$(cd "$RUNNER_TEMP/tfconform" && echo "$PWD/bin:$PWD/Scripts"):$PATH"
        read -r -d '' -a flags <<<"$ARGS" || true
        IFS=$'\r\n'
        status=0
        # shellcheck disable=SC2086 # split into lines, and globbed, on purpose
        tfconform check --out "$OUT" "${flags[@]}" -- $TARGETS | tee "$RUNNER_TEMP/tfconform.txt" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        { printf '## tfconform\n\n'; sed 's/^/    /' "$RUNNER_TEMP/tfconform.txt"; } >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && inputs.artifact-name }}
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.out }}
