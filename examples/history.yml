# Benchmarks the default branch each night, keeps the results in the branch benchmark-history,
# and publishes the page. Copy it to .github/workflows/, and set the runner, the build and the
# action's repository. For the page, let the repository's Pages be built by GitHub Actions.
name: Nightly benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    runs-on: self-hosted # with a GPU
    permissions:
      contents: write # for the store's branch
    outputs:
      has-page: ${{ steps.history.outputs.regression != '' }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      - name: Build and run
        run: |
          cmake -S . -B build -DCMAKE_BUILD_TYPE=Release
          cmake --build build --parallel
          mkdir -p results
          build/bench --jsonbin results/bench.json

      - id: fetch
        name: Check out the store, or start it
        run: |
          git worktree prune # a self-hosted runner keeps its repository
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          branch=$(git ls-remote origin refs/heads/benchmark-history)
          if [ -n "$branch" ]; then
            git fetch origin benchmark-history
            start=FETCH_HEAD
          else
            start=$(git commit-tree -m "Start the store" "$(git mktree </dev/null)")
          fi
          git worktree add --detach perf "$start"

      - uses: OWNER/robustcmp@main
        with:
          command: record
          results: results
          store: perf
          args: --machine "${{ runner.name }}"

      # Each recording is a file of its own, so those of parallel jobs always rebase cleanly.
      - id: push
        name: Push the store
        run: |
          cd perf
          git add .
          git diff --cached --quiet || git commit --message "Record a night"
          for _ in 1 2 3 4 5; do
            git push origin HEAD:refs/heads/benchmark-history && exit
            git pull --rebase origin benchmark-history
          done
          exit 1

      - id: history
        uses: OWNER/robustcmp@main
        with:
          command: history
          store: perf
          fail-on: regression
          args: --recent 7 --html site/index.html

      # A tripped gate fails the step above, after it has written everything.
      - if: ${{ !cancelled() && steps.history.outputs.regression != '' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  publish:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.has-page == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5
