"""Calling services from many threads at the same moment."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from apps.core.errors import HubError


def at_once(jobs):
    """How many ended in each way."""
    start = threading.Barrier(len(jobs))

    def attempt(job):
        start.wait()
        try:
            job()
        except HubError as error:
            return error.code
        else:
            return "done"
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return Counter(pool.map(attempt, jobs))
