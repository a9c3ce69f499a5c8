# Runs verify five times after a promotion, and fails if the cluster no longer gives what
# was committed. The Stage takes no new Promotion meanwhile, so it is kept short.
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
  - name: out
    value: .
  - name: server
    value: https://rendergate.rendergate.svc
  - name: token
    valueFrom:
      secretKeyRef: {name: rendergate, key: token}
  metrics:
  - name: verify
    # Keep the interval below the server's limits.keepChecks.
    interval: 20s
    count: 5
    # A slow job answers "running", which is inconclusive, and a later measurement
    # collects its result. At least one of the five must be "same".
    inconclusiveLimit: 4
    failureLimit: 0
    # No answer, or a 503, is an error, as while the server restarts. The default of 4 is over too soon.
    consecutiveErrorLimit: 18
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
          out: "{{ args.out }}"
        jsonPath: "{$.result}"
