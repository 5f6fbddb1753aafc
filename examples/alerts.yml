# Prometheus alert rules for a hub whose servers are scraped as the job "wishub".
# Every server reports the hub-wide metrics, hence `max`. docs/monitoring.md lists the metrics.
groups:
  - name: wishub
    rules:
      - alert: WisHubServerDown
        expr: up{job="wishub"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: WisHubDown
        expr: absent(up{job="wishub"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server can be scraped. Agents may be waiting at the gate.
      - alert: WisHubDatabaseDown
        expr: wishub_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database, and answers 503."
      - alert: WisHubRedisDown
        expr: wishub_redis_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis. The hub is slower."
      - alert: WisHubNoWorker
        expr: max(wishub_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker runs. Requests and leases do not expire.
      - alert: WisHubSweepsLate
        expr: max(wishub_sweep_lag_seconds) > 30
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Deadlines were last checked {{ $value | humanizeDuration }} ago.
      - alert: WisHubSweepFailing
        expr: max(wishub_sweeps_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A sweep keeps failing. The system page names it.
      - alert: WisHubAuditLogUnsealed
        expr: max(wishub_audit_unsealed_oldest_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Events have been outside the audit chain for {{ $value | humanizeDuration }}.
      - alert: WisHubHTTPErrors
        expr: |
          sum(rate(http_requests_total{job="wishub", status=~"5.."}[5m]))
            / sum(rate(http_requests_total{job="wishub"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests fail."
      - alert: WisHubSocketErrors
        expr: |
          sum(rate(wishub_socket_requests_total{status=~"5.."}[5m]))
            / sum(rate(wishub_socket_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of socket requests fail."
      - alert: WisHubSlow
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(http_request_duration_seconds_bucket{job="wishub"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One HTTP request in twenty takes over a second.
      - alert: WisHubThreadsBusy
        expr: min_over_time(wishub_pool_waiting[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests queue for threads on {{ $labels.instance }}.
      - alert: WisHubUrgentRequestWaiting
        expr: max(wishub_approvals_oldest_seconds{priority="urgent"}) > 600
        labels: {severity: warning}
        annotations:
          summary: An urgent request has waited {{ $value | humanizeDuration }} for a person.
      - alert: WisHubManyDenials
        expr: max(increase(wishub_gate_verdicts_total{outcome="deny"}[10m])) > 50
        labels: {severity: warning}
        annotations:
          summary: The gate denies many calls. An agent may be stuck or misled.
      - alert: WisHubQueueStalled
        expr: max by (agent_type) (wishub_queue_oldest_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A task for {{ $labels.agent_type }} has waited {{ $value | humanizeDuration }}.
      - alert: WisHubNotificationsStuck
        expr: max(wishub_outbox_pending_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Notifications are not getting out, so people may not know that they are asked.
