# Registers `uses: rendergate`. Container steps need the Akuity Platform.
apiVersion: ee.kargo.akuity.io/v1alpha1
kind: CustomPromotionStep
metadata:
  name: rendergate
spec:
  # Build it with `make image`, and push it to a registry of yours.
  image: registry.example.com/rendergate:dev
  command: [/usr/local/bin/rendergate, step]
  env:
  # The whole config as one document. asJSON needs Kargo 1.11; on 1.10, write quote(config).
  - name: RENDERGATE_CONFIG
    value: ${{ asJSON(config) }}
  output:
    source:
      type: Pipe
      format: KeyValue
  defaultTimeout: 15m
  resources:
    requests:
      cpu: 500m
      memory: 256Mi
    limits:
      memory: 1Gi
