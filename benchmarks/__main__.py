"""`make bench`: each figure beside its baseline. The longer benchmarks run by name; see docs/performance.md."""

from benchmarks import commands, overhead, recipes

for benchmark in (recipes, overhead, commands):
    benchmark.main()
