# Has the server render, check and push a stage, then hands the commit to Argo CD.
# Before Kargo v1.11, remove pollInterval and errorExpression.
apiVersion: kargo.akuity.io/v1alpha1
kind: PromotionTask
metadata:
  name: rendergate
  namespace: shop
spec:
  vars:
  - name: repoURL
  # The stage's folder in the repository.
  - name: path
  # A cluster's name in the server's file.
  - name: cluster
  - name: argocdApp
  - name: branch
    value: stage/${{ ctx.stage }}
  # Lists of what the Freight carries; see stage.yaml.
  - name: image
    value: ${{ [] }}
  - name: chartVersion
    value: ${{ [] }}
  - name: server
    value: https://rendergate.rendergate.svc
  steps:
  - uses: http
    as: promote
    retry:
      # Each refused connection counts as an error, as while the server restarts.
      errorThreshold: 20
      timeout: 30m
    config:
      method: POST
      url: ${{ vars.server }}/v1/promote
      headers:
      - name: Authorization
        value: Bearer ${{ secret('rendergate').token }}
      - name: Content-Type
        value: application/json
      # Kargo evaluates this anew for each resend, so nothing in it may change over time.
      body: |
        ${{ quote({
          "id": ctx.promotion,
          "source": { "repo": vars.repoURL, "commit": commitFrom(vars.repoURL).ID },
          "cluster": vars.cluster,
          "stages": [vars.path],
          "branch": vars.branch,
          "image": vars.image,
          "chartVersion": vars.chartVersion
        }) }}
      pollInterval: 10s
      # While neither holds, Kargo sends the request again. The status comes first,
      # because a proxy's error page has no result to read.
      successExpression: response.status == 200 && response.body.result in ["promoted", "unchanged"]
      failureExpression: |
        response.status == 200
          ? response.body.result not in ["promoted", "unchanged"]
          : response.status not in [202, 429, 502, 503, 504]
      errorExpression: response.body.message
      outputs:
      - {name: commit, fromExpression: response.body.commit}
      - {name: result, fromExpression: response.body.result}
      - {name: summary, fromExpression: response.body.summary}
  - uses: argocd-update
    config:
      apps:
      - name: ${{ vars.argocdApp }}
        sources:
        - repoURL: ${{ vars.repoURL }}
          desiredRevision: ${{ quote(task.outputs.promote.commit) }}
  - uses: compose-output
    as: output
    config:
      commit: ${{ quote(task.outputs.promote.commit) }}
      summary: ${{ task.outputs.promote.summary }}
