"""`make bench`: each figure beside its baseline. The longer benchmarks run by name; see docs/performance.md."""

from benchmarks import commands, lean, overhead

for benchmark in (lean, overhead, commands):
    benchmark.main()
