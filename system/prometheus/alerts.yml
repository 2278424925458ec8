# SPDX-License-Identifier: MIT
# Alerts on ETAP's metrics. Name this file in Prometheus's rule_files.
groups:
  - name: etap-services
    rules:
      - alert: SlowRequests
        expr: |
          rate(etap_slow_requests_total[5m]) > 0.01 * rate(etap_request_duration_seconds_count[5m])
            and increase(etap_slow_requests_total[5m]) >= 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the requests of {{ $labels.service }} {{ $labels.address }} are slow"
          description: "On {{ $labels.instance }}, `etap why --since 15m` names the culprits."
      - alert: UnansweredRequests
        expr: increase(etap_unanswered_requests_total[5m]) >= 10
        labels:
          severity: warning
        annotations:
          summary: "Requests of {{ $labels.service }} {{ $labels.address }} hang"
          description: "On {{ $labels.instance }}, `etap top` shows what they wait for."
  - name: etap-itself
    rules:
      - alert: EtapNotWatching
        expr: etap_watching == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "etapd on {{ $labels.instance }} watches no requests"
          description: "`etapctl status` says why."
      - alert: EtapCannotExplain
        expr: increase(etap_failed_windows_total[15m]) > 0 or increase(etap_missed_notices_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "etapd on {{ $labels.instance }} has missed slow requests"
          description: "Its log says why."
      - alert: EtapCannotStore
        expr: increase(etap_unsaved_verdicts_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "etapd on {{ $labels.instance }} gives verdicts up"
          description: "The disk of its database may be full; `etapctl status` has the error."
      - alert: EtapDropsSpans
        expr: increase(etap_dropped_spans_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "Spans from {{ $labels.instance }} do not reach the collector"
          description: "The log of etapd-publish says why."
