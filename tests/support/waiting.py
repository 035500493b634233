import time


def eventually(probe, seconds=45):
    """The first true value of `probe`. An assertion that fails inside it counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = probe()
            assert found, f"still {found!r} after {seconds} s"
            return found
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)
