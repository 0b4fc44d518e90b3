global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Docker's DNS answers a service's name with every replica's address.
scrape_configs:
  - job_name: stream
    dns_sd_configs: [{ names: [stream], type: A, port: 9400 }]
  - job_name: train
    dns_sd_configs: [{ names: [train], type: A, port: 9400 }]
  - job_name: serve
    dns_sd_configs: [{ names: [serve], type: A, port: 8080 }]
