apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rendergate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rendergate}
  policyTypes: [Ingress, Egress]
  ingress:
  # Kargo's controller runs the http step, Argo Rollouts the analysis, and Prometheus reads /metrics.
  - from:
    - namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [kargo, argo-rollouts, monitoring]}
    ports:
    - {port: https}
  egress:
  - ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
  # Git, chart hosts and API servers. Link-local addresses, where clouds hand out credentials, are left out.
  - to:
    - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
    ports:
    - {port: 22}
    - {port: 443}
    - {port: 6443}
