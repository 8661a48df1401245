apiVersion: 1
providers:
  - name: misinfo
    type: file
    options:
      path: /etc/grafana/dashboards
