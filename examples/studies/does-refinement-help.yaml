# slow-thinker study examples/studies/does-refinement-help.yaml --dry-run
#
# With no `base`, the panel is the embedded model: free, and slow. For hosted models, add
#   base: ../../config/slow-thinker.study.json
#   budget_usd: 10
name: does-refinement-help
cases:
  - ../clinic_records_migration.yaml
  - ../river_flood_evacuation_drill.yaml
baselines: [one-call, vote-only]
arms:
  one-round: {refinement_rounds: 1}
evaluators:
  # This only checks a plan's form. Replace it with what a good plan means for your cases.
  - {type: checks, name: form, min_steps: 5, must_not_contain: [TBD]}
share_first_drafts: true
max_concurrent_runs: 3
