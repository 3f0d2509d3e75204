scrape_configs:
  - job_name: exporter
    scrape_interval: 5s
    # For an exporter that is not on every node, use `role: pod` with `attach_metadata: {node: true}`.
    # That needs Prometheus 2.35.
    kubernetes_sd_configs:
      - role: node
    relabel_configs:
      - source_labels: [__meta_kubernetes_node_annotation_example_com_storage_ip]
        regex: .+
        action: keep
      # For IPv6, write "[$1]:9100".
      - source_labels: [__meta_kubernetes_node_annotation_example_com_storage_ip]
        target_label: __address__
        replacement: $1:9100
