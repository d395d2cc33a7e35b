# Benchmarks the default branch each night, keeps the results in the branch benchmark-history,
# and publishes the page. Copy it to .github/workflows/, and set the runner, the build and the
# action's repository. For the page, let the repository's Pages be built by GitHub Actions.
name: Nightly benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch: # Started by hand with a point, it adds a note instead of a night.
    inputs:
      point:
        description: The label, commit or day that a note is about
      text:
        description: The note
      accept:
        description: Accept the changes up to that point
        type: boolean
      filters:
        description: The series that it is about, such as -b reduce; by default all

permissions:
  contents: read

jobs:
  nightly:
    # A run by hand on another branch would put that branch's times into the history.
    if: github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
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
        if: ${{ !inputs.point }}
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

      - if: ${{ !inputs.point }}
        uses: OWNER/robustcmp@main
        with:
          command: record
          results: results
          store: perf
          args: --machine "${{ runner.name }}"

      - if: ${{ inputs.point }}
        uses: OWNER/robustcmp@main
        with:
          command: note
          store: perf
          point: ${{ inputs.point }}
          text: ${{ inputs.text }}
          accept: ${{ inputs.accept }}
          args: ${{ inputs.filters }}

      # Each recording and each note is a file of its own, so parallel jobs always rebase cleanly.
      - id: push
        name: Push the store
        run: |
          cd perf
          git add .
          git diff --cached --quiet || git commit --message "Add to the store"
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
          fail-on: new # What is open stays on the page until it is fixed or accepted.
          args: --html site/index.html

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
