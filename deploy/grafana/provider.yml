apiVersion: 1
providers:
  - {name: stockledger, type: file, options: {path: /etc/grafana/dashboards}}
