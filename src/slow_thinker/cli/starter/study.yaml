# yaml-language-server: $schema=schemas/study.json
name: does-the-panel-help
# It takes dozens of cases to tell arms apart. Add yours: paths, or patterns such as cases/*.yaml.
cases: [case.yaml]
base: base.yaml
baselines: [one-call]
arms:
  panel: {}
share_first_drafts: true
evaluators:
  - name: coverage
    type: checks
    must_cover: [phone, server, budget]
