# Benchmarks a pull request against its base on one GPU, and reports in the summary and a comment.
# Copy it to .github/workflows/, and set the runner, the build and the action's repository.
name: Benchmarks

on: pull_request

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: self-hosted # with a GPU
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: ref
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          path: cmp
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Build and run both sides
        run: |
          rm -rf results comment.md report.html # a self-hosted runner keeps its workspace
          for side in ref cmp; do
            cmake -S "$side" -B "$side/build" -DCMAKE_BUILD_TYPE=Release
            cmake --build "$side/build" --parallel
          done
          for side in ref cmp; do
            mkdir -p "results/$side"
            "$side/build/bench" --jsonbin "results/$side/bench.json"
          done

      - id: compare
        uses: OWNER/robustcmp@main
        with:
          ref: results/ref
          cmp: results/cmp
          fail-on: confirmed-slow
          args: --format comment --output comment.md --html report.html

      # A tripped gate fails the step above, after it has written everything.
      - name: Keep the page and the results
        if: ${{ !cancelled() && steps.compare.outputs.slow != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: benchmarks
          path: |
            report.html
            results

      # The token of a pull request from a fork cannot comment; the summary is there all the same.
      - name: Post or update the comment
        if: >-
          ${{ !cancelled() && steps.compare.outputs.slow != ''
          && github.event.pull_request.head.repo.full_name == github.repository }}
        uses: actions/github-script@v8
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
