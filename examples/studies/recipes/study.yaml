name: recipes
cases: [cases/*.json]
base:
  llm_configs:
    - {model: anthropic/claude-sonnet-5}
    - {model: openai/gpt-5.4}
    - {model: gemini/gemini-3.5-flash}
arms:
  classic: {refinement_rounds: 2}
  lean: {protocol: lean}
  thorough: {protocol: thorough}
baselines: [equal-cost]
equal_cost_to: lean
baseline: classic
share_first_drafts: true
evaluators:
  - {name: against-classic, type: pairwise, llm_config: {model: anthropic/claude-sonnet-5}}
  - {name: against-one-model, type: pairwise, llm_config: {model: anthropic/claude-sonnet-5}, against: equal-cost, arms: [lean]}
budget_usd: 40
