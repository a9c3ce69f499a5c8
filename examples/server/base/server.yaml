tls:
  certFile: /etc/rendergate/tls/tls.crt
  keyFile: /etc/rendergate/tls/tls.key
limits:
  # The container's memory limit must stay above workers x memory.
  workers: 2
  memory: 1Gi
  # terminationGracePeriodSeconds must stay above this.
  drain: 1m
clusters:
- {name: local, inCluster: true}
# - {name: prod, kubeconfig: /etc/rendergate/secrets/prod-kubeconfig}
callers:
- name: shop
  tokenFile: /etc/rendergate/secrets/shop-token
  sources: ["https://git.example.com/shop/*"]
  destinations:
  # The pull request task pushes to promotion/*.
  - {repo: "https://git.example.com/shop/*", branches: ["stage/*", "promotion/*"]}
  clusters: [local]
  hosts: [charts.example.com]
  credentials:
    gitToken: {file: /etc/rendergate/secrets/shop-git-token}
