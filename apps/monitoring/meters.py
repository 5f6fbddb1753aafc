"""What one server counts. Every label's values come from the code, never from a caller."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from apps.core import pool

disable_created_metrics()  # type: ignore[no-untyped-call]

registry = CollectorRegistry()
ProcessCollector(registry=registry)

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

http_requests = Counter(
    "http_requests", "HTTP requests.", ["method", "route", "status"], registry=registry
)
http_seconds = Histogram(
    "http_request_duration_seconds",
    "Time to the start of the answer, without what a long poll spent waiting.",
    ["method", "route"],
    buckets=_BUCKETS,
    registry=registry,
)
socket_requests = Counter(
    "wishub_socket_requests", "Requests over websockets.", ["topic", "status"], registry=registry
)
socket_seconds = Histogram(
    "wishub_socket_request_duration_seconds",
    "Time to the answer, without what a long poll spent waiting.",
    ["topic"],
    buckets=_BUCKETS,
    registry=registry,
)
grpc_requests = Counter(
    "wishub_grpc_requests", "Calls over gRPC.", ["method", "status"], registry=registry
)
grpc_seconds = Histogram(
    "wishub_grpc_request_duration_seconds",
    "Time to the reply, without what a call spent waiting.",
    ["method"],
    buckets=_BUCKETS,
    registry=registry,
)
sockets = Gauge("wishub_sockets_open", "Open websockets.", registry=registry)
Gauge("wishub_pool_waiting", "Jobs that wait for a thread.", registry=registry).set_function(
    pool.waiting
)
