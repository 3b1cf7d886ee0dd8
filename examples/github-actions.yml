# Needs the secret OPENROUTER_API_KEY, and the variable SLOW_THINKER_PACKAGE: where pip finds Slow Thinker,
# such as git+https://github.com/YOU/slow-thinker@COMMIT.
name: Plan the rollout
on:
  pull_request:
    types: [labeled]
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    # A fork's pull request gets no secrets.
    if: github.event.label.name == 'plan' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      GH_REPO: ${{ github.repository }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SLOW_THINKER_PACKAGE }}
      # Nothing is checked out, so the pull request can't change the panel or the budget.
      - run: gh pr diff "$NUMBER" > change.diff
        env:
          GH_TOKEN: ${{ github.token }}
      - run: |
          slow-thinker --task "Plan the rollout of this change" -a change.diff \
            -m openrouter/anthropic/claude-sonnet-5 -m openrouter/openai/gpt-5.4 \
            --set protocol=lean --set budget_usd=3
          slow-thinker export last plan.md
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
      - run: gh pr comment "$NUMBER" --body-file plan.md
        env:
          GH_TOKEN: ${{ github.token }}
