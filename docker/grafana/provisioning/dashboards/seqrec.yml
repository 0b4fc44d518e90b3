apiVersion: 1
providers:
  - name: seqrec
    type: file
    options:
      path: /etc/grafana/dashboards
