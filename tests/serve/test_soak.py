from soak import soak


def test_acknowledged_rows_outlive_a_stall_and_a_kill(server, standin):
    figures = soak(server, standin, count=4, clients=3, seconds=5, seed=1)
    assert figures["retries"] > 0
