# Does collaborating help the embedded model? About an hour on one core, and free.
# The cases: slow-thinker cases generate scheduling --count 6 --difficulty 1 --seed 1 --out cases
name: embedded-scheduling
cases: [cases/*.json]
base:
  num_proposers: 2
  num_voters: 3
evaluators:
  - {name: on-time, type: puzzle}
baselines: [one-call, vote-only]
arms:
  one-round: {}
  with-checker: {checker: on-time}
  lean: {protocol: lean}
share_first_drafts: true
max_concurrent_runs: 1
