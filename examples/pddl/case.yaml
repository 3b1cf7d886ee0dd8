title: Two parcels
task: >-
  A van that holds one parcel is at the depot, with the flour beside it. The books are at the bakery. One-way roads
  lead from the depot to the bakery, on to the school, and back to the depot. Take the flour to the bakery and the
  books to the school, in the fewest actions.
puzzle: {kind: pddl, domain: domain.pddl, problem: problem.pddl, optimal_length: 6}
config:
  evaluators: [{name: valid, type: puzzle}]
  checker: valid
