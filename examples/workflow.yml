# Benchmarks a pull request against its base on one GPU, and reports in the summary and a comment.
# Copy it to .github/workflows/, and set the runner, the build and robustcmp's repository.
#
# It does not run a fork's code on your runner. But a fork can propose a workflow of its own, so in
# a public repository also set Actions to "Require approval for all external contributors".
name: Benchmarks

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions: {}

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    # To benchmark a fork's change, review it and push it to a branch of this repository.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted # with a GPU
    permissions:
      contents: read
    outputs:
      reported: ${{ steps.compare.outputs.slow != '' }}
    steps:
      # The checkout is the merge commit, and its first parent is the base that it was merged into.
      # The event's base.sha can be older, which would blame the pull request for others' changes.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      # It gets an environment of its own, because cuda-bench has scripts of the same names.
      - name: Install robustcmp
        run: |
          python -m venv "$RUNNER_TEMP/robustcmp"
          "$RUNNER_TEMP/robustcmp/bin/pip" install git+https://github.com/OWNER/robustcmp

      - name: Build both sides, and run them until their rows are settled
        id: compare
        env:
          # The gate fails if a benchmark is gone. This label says that the pull request means that.
          REMOVES: ${{ contains(github.event.pull_request.labels.*.name, 'removes-benchmark') && 'yes' || '' }}
        run: |
          "$RUNNER_TEMP/robustcmp/bin/robustcmp" run --git HEAD^1 HEAD \
            --build "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel" \
            --command build/bench --out results --budget 15m \
            --fail-on regression ${REMOVES:+"--allow-missing=*"} --github-summary \
            --format comment --output comment.md --html report.html

      # A tripped gate fails the step above, after it has written everything.
      - name: Keep the page and the results
        if: ${{ !cancelled() && steps.compare.outputs.slow != '' }}
        uses: actions/upload-artifact@v7
        with:
          name: benchmarks
          path: |
            comment.md
            report.html
            results

  # Only this job may write, and it runs none of the pull request's code.
  comment:
    needs: compare
    if: ${{ !cancelled() && needs.compare.outputs.reported == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: benchmarks
      - name: Post or update the comment
        uses: actions/github-script@v9
        with:
          script: |
            const body = require("fs").readFileSync("comment.md", "utf8");
            const marker = body.split("\n")[0];
            const issue = { ...context.repo, issue_number: context.issue.number };
            const comments = await github.paginate(github.rest.issues.listComments, issue);
            const earlier = comments.find(
              (comment) => comment.user.type === "Bot" && comment.body.startsWith(marker),
            );
            if (earlier) {
              await github.rest.issues.updateComment({ ...context.repo, comment_id: earlier.id, body });
            } else {
              await github.rest.issues.createComment({ ...issue, body });
            }
