name: robustcmp
description: Compare benchmark results or follow their history, and put the answer in the step summary.
branding:
  icon: bar-chart-2
  color: green

inputs:
  command:
    description: "`compare` two sides, `record` results in a store, find the changes in a store's `history`, or add a `note` to it."
    default: compare
  ref:
    description: The reference side's result file or folder, or a store. May be left out if `args` names it.
    default: ""
  cmp:
    description: The compare side's result file or folder. May be left out if `args` names it.
    default: ""
  results:
    description: The result file or folder to `record`. With `history`, it is the newest point, and is not stored.
    default: ""
  store:
    description: The folder or URI of a store, for `record`, `history` and `note`. `compare` learns the noise from it.
    default: ""
  point:
    description: The label, commit or day of the point that a `note` is about.
    default: ""
  text:
    description: The text of a `note`.
    default: ""
  accept:
    description: Whether a `note` accepts the changes up to its point. Give any filters in `args`.
    default: "false"
  fail-on:
    description: Gates that fail the step, separated by spaces or commas, such as `regression, memory`.
    default: ""
  args:
    description: Further arguments of the command. Quotes group words; nothing is expanded.
    default: ""
  python:
    description: A Python 3.11 or later, with which the action makes an environment of its own.
    default: python3

# `history` counts series, and sets regression, broken, memory, confirmed-slow, missing, new and errors.
outputs:
  regression:
    description: The number of rows that are confirmed to be slower, broken, missing or no longer timed.
    value: ${{ steps.compare.outputs.regression }}
  broken:
    description: The number of rows that had a time, and now throw.
    value: ${{ steps.compare.outputs.broken }}
  memory:
    description: The number of rows that use more memory.
    value: ${{ steps.compare.outputs.memory }}
  slow:
    description: The number of SLOW rows.
    value: ${{ steps.compare.outputs.slow }}
  confirmed-slow:
    description: The number of SLOW rows that stand after correcting for the number of rows.
    value: ${{ steps.compare.outputs.confirmed-slow }}
  fast:
    description: The number of FAST rows.
    value: ${{ steps.compare.outputs.fast }}
  same:
    description: The number of SAME rows.
    value: ${{ steps.compare.outputs.same }}
  ambiguous:
    description: The number of AMBG rows.
    value: ${{ steps.compare.outputs.ambiguous }}
  unknown:
    description: The number of rows without a usable time.
    value: ${{ steps.compare.outputs.unknown }}
  missing:
    description: The number of states on one side only.
    value: ${{ steps.compare.outputs.missing }}
  new:
    description: For `history`, the number of series whose regression is new at the newest point.
    value: ${{ steps.compare.outputs.new }}
  errors:
    description: The number of files that could not be compared.
    value: ${{ steps.compare.outputs.errors }}

runs:
  using: composite
  steps:
    - id: compare
      shell: bash
      env:
        ROBUSTCMP_ACTION_PYTHON: ${{ inputs.python }}
        ROBUSTCMP_ACTION_COMMAND: ${{ inputs.command }}
        ROBUSTCMP_ACTION_RESULTS: ${{ inputs.results }}
        ROBUSTCMP_ACTION_STORE: ${{ inputs.store }}
        ROBUSTCMP_ACTION_REF: ${{ inputs.ref }}
        ROBUSTCMP_ACTION_CMP: ${{ inputs.cmp }}
        ROBUSTCMP_ACTION_POINT: ${{ inputs.point }}
        ROBUSTCMP_ACTION_TEXT: ${{ inputs.text }}
        ROBUSTCMP_ACTION_ACCEPT: ${{ inputs.accept }}
        ROBUSTCMP_ACTION_FAIL_ON: ${{ inputs.fail-on }}
        ROBUSTCMP_ACTION_ARGS: ${{ inputs.args }}
      run: '"$ROBUSTCMP_ACTION_PYTHON" "$GITHUB_ACTION_PATH/.github/action.py"'
