global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: process
    dns_sd_configs:
      - {names: [process], type: A, port: 8081, refresh_interval: 5s}
  - job_name: serve
    static_configs:
      - targets: ["serve:8080"]
