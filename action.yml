name: onemaster
description: Fail the job if the broker does not stay one master, with nothing lost, through injected faults.

inputs:
  topology:
    description: Topologies, separated by commas or lines, or `all`.
    default: lease-db
  requirement:
    description: Requirement ids or families, separated by commas or lines. By default, every one.
    default: ""
  broker-set:
    description: Broker settings, one KEY=VALUE a line.
    default: ""
  expectations:
    description: A file of known violations, relative to the workspace.
    default: ""
  args:
    description: Further arguments of `onemaster run`, one a line, with no shell quoting.
    default: ""
  artifact-name:
    description: The name of the artifact that holds the run folder. Each job of a matrix needs its own.
    default: onemaster-run

outputs:
  run-dir:
    description: The run folder, with report.html, summary.md, results.json and junit.xml.
    value: ${{ steps.run.outputs.run-dir }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install onemaster
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/onemaster-venv.XXXXXX")
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "onemaster=$venv/bin/onemaster" >> "$GITHUB_OUTPUT"

    # Inputs reach the shell through the environment alone, so none can be taken for a command.
    - id: run
      name: Run the suite
      shell: bash
      env:
        ONEMASTER: ${{ steps.install.outputs.onemaster }}
        TOPOLOGY: ${{ inputs.topology }}
        REQUIREMENT: ${{ inputs.requirement }}
        BROKER_SET: ${{ inputs.broker-set }}
        EXPECTATIONS: ${{ inputs.expectations }}
        ARGS: ${{ inputs.args }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/onemaster-run.XXXXXX")
        echo "run-dir=$folder" >> "$GITHUB_OUTPUT"
        words=()
        add_each_line() {
          while read -r line; do
            if [[ -n $line ]]; then words+=("$1$line"); fi
          done <<< "${2//$'\r'/}"
        }
        add_each_line --topology= "$TOPOLOGY"
        if ((${#words[@]} == 0)); then words+=(--topology=); fi # an unset variable, which onemaster refuses
        add_each_line --requirement= "$REQUIREMENT"
        add_each_line --broker-set= "$BROKER_SET"
        add_each_line --expectations= "$EXPECTATIONS"
        add_each_line "" "$ARGS"
        "$ONEMASTER" run "${words[@]}" "--run-dir=$folder" "--junitxml=$folder/junit.xml"
        if [[ ! -f $folder/results.json ]]; then
          echo "onemaster judged nothing. Is --help or --collect-only among the args?" >&2
          exit 1
        fi

    - id: summarise
      name: Write the job summary
      if: always() && steps.run.outputs.run-dir
      shell: bash
      env:
        ONEMASTER: ${{ steps.install.outputs.onemaster }}
        FOLDER: ${{ steps.run.outputs.run-dir }}
      run: |
        if [[ -f $FOLDER/results.json && ! -f $FOLDER/report.html ]]; then
          # The run was killed. Its step has already given the verdict.
          "$ONEMASTER" report "$FOLDER" > /dev/null || true
        fi
        if [[ -f $FOLDER/summary.md ]]; then
          cat "$FOLDER/summary.md" >> "$GITHUB_STEP_SUMMARY"
        else
          echo "## onemaster left no summary: see the log of the step 'Run the suite'" >> "$GITHUB_STEP_SUMMARY"
        fi

    - name: Keep the run folder
      if: always() && steps.run.outputs.run-dir
      uses: actions/upload-artifact@v5
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.run.outputs.run-dir }}
        if-no-files-found: ignore
