# SPDX-License-Identifier: MIT
# The queries of a dashboard, one for each panel. Paste them into panels, or name this file in
# Prometheus's rule_files and draw the recorded series.
groups:
  - name: etap-dashboard
    rules:
      # Requests a second.
      - record: service:etap_requests:rate5m
        expr: sum by (service, address, side) (rate(etap_request_duration_seconds_count[5m]))
      # The median latency, and the 99th percentile.
      - record: service:etap_request_duration_seconds:p50_5m
        expr: histogram_quantile(0.5, sum by (service, address, side, le) (rate(etap_request_duration_seconds_bucket[5m])))
      - record: service:etap_request_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (service, address, side, le) (rate(etap_request_duration_seconds_bucket[5m])))
      # The share of requests that are slow.
      - record: service:etap_slow_requests:ratio5m
        expr: |
          sum by (service, address, side) (rate(etap_slow_requests_total[5m]))
            / sum by (service, address, side) (rate(etap_request_duration_seconds_count[5m]))
      # Why they were slow. Stack this panel by cause.
      - record: service_cause:etap_slow_seconds:rate5m
        expr: sum by (service, cause) (rate(etap_slow_seconds_total[5m])) > 0
      # What ETAP costs, as a share of one CPU.
      - record: instance:etap_cpu_seconds:rate5m
        expr: rate(etap_cpu_seconds_total[5m])
