import time

import psutil


def test_an_idle_server_leaves_the_processor_alone(shared_prefect_server):
    server = psutil.Process(shared_prefect_server.process.pid)

    def is_quiet_for_a_second():
        before = sum(server.cpu_times()[:2])
        time.sleep(1)
        return sum(server.cpu_times()[:2]) - before < 0.1

    assert any(is_quiet_for_a_second() for _ in range(20))  # It may still be storing earlier tests' events.
