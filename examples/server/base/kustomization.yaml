# docs/server.md shows the overlay that adds your image, Secrets and server.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rendergate
resources:
- namespace.yaml
- rbac.yaml
- deployment.yaml
- service.yaml
- network-policy.yaml
configMapGenerator:
- name: rendergate
  files: [server.yaml]
labels:
- pairs: {app.kubernetes.io/name: rendergate}
  includeSelectors: true
