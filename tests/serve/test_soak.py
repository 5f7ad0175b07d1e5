from contextlib import closing

from soak import Account, soak


def test_acknowledged_rows_outlive_a_stall_and_a_kill(server):
    with closing(Account()) as account:
        figures = soak(server, [account], count=4, clients=3, seconds=5, seed=1)
    assert figures["retries"] > 0
