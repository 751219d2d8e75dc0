"""What Prometheus scrapes: the sum of this node's workers, and the database's backlog."""

import os
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from murphy.errors import UnavailableError
from murphy.store.backlog import MAX_COUNTED_MESSAGES, count_pending_messages, get_overdue_seconds
from murphy.store.store import Store

# prometheus_client's environment variable for the directory of the workers' metric files.
METRICS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class MetricsCollector:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        if METRICS_DIRECTORY_VARIABLE in os.environ:
            yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        try:
            self._store.check_readiness()
            is_ready = True
        except UnavailableError:
            is_ready = False
        yield GaugeMetricFamily("murphy_ready", "Whether /health would return 200.", is_ready)
        if is_ready:
            yield from self._collect_backlog()

    def _collect_backlog(self) -> Iterator[Metric]:
        database = self._store.database
        overdue = GaugeMetricFamily(
            "murphy_overdue_seconds", "How long the oldest item has been due.", labels=["work"]
        )
        for work, seconds in get_overdue_seconds(database, self._store.clock()).items():
            overdue.add_metric([work], seconds)
        yield overdue
        yield GaugeMetricFamily(
            "murphy_webhook_messages_pending",
            f"Messages still to be delivered, counted up to {MAX_COUNTED_MESSAGES}.",
            count_pending_messages(database),
        )
        yield GaugeMetricFamily(
            "murphy_webhooks_suspended",
            "Webhooks whose messages wait for an admin.",
            self._store.webhooks.count_suspended_webhooks(),
        )
