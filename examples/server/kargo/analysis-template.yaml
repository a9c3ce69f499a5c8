# Runs verify each minute after a promotion, and fails when the cluster no longer
# gives what was committed.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: rendergate-verify
  namespace: shop
spec:
  args:
  # Tells this analysis from the one before, whose last result may still be waiting.
  - name: id
  - name: repoURL
  - name: path
  - name: branch
  - name: cluster
  - name: server
    value: https://rendergate.rendergate.svc
  - name: token
    valueFrom:
      secretKeyRef: {name: rendergate, key: token}
  metrics:
  - name: verify
    # Keep the interval below the server's limits.keepChecks.
    interval: 1m
    count: 10
    # A slow job answers "running", which is inconclusive, and a later measurement
    # collects its result. At least one of the ten must be "same".
    inconclusiveLimit: 9
    failureLimit: 0
    successCondition: result == "same"
    failureCondition: result not in ["same", "running"]
    provider:
      web:
        method: POST
        url: "{{ args.server }}/v1/verify"
        headers:
        - key: Authorization
          value: "Bearer {{ args.token }}"
        jsonBody:
          id: "{{ args.id }}"
          source:
            repo: "{{ args.repoURL }}"
          recordedSource: true
          cluster: "{{ args.cluster }}"
          stages: ["{{ args.path }}"]
          branch: "{{ args.branch }}"
        jsonPath: "{$.result}"
