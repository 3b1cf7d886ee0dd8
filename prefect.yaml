# prefect work-pool create slow-thinker --type process && prefect deploy --all
# `slow-thinker serve` makes the same deployments, from deployments/catalog.py.
name: slow-thinker

build: []
push: []

# Nothing is copied: the flows come from the installed package, and run in the folder where the
# worker was started. Relative paths start there, and its .env is read.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  work_pool: &work_pool
    name: slow-thinker
    job_variables:
      working_dir: .
      env:
        DO_NOT_TRACK: "1"

deployments:
  - name: default
    entrypoint: slow_thinker.deployments.entrypoints.collaborate
    work_pool: *work_pool
    schedules: []

  - name: default
    entrypoint: slow_thinker.deployments.entrypoints.analyze
    work_pool: *work_pool
    schedules: []

  - name: default
    entrypoint: slow_thinker.deployments.entrypoints.study
    work_pool: *work_pool
    schedules: []

  - name: default
    entrypoint: slow_thinker.deployments.entrypoints.shard
    work_pool: *work_pool
    schedules: []

  - name: scheduled
    entrypoint: slow_thinker.deployments.entrypoints.study
    work_pool: *work_pool
    parameters:
      study: study.yaml
    schedules:
      - slug: study
        cron: 0 2 * * *
        timezone: UTC
        active: false # Each firing is a new study, and is paid for.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
