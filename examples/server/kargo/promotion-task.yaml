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
  # The app's own branch. If apps share one, give each an out, and remove
  # desiredRevision below: each promotion would turn the other Stages Unhealthy.
  - name: branch
    value: stage/${{ ctx.stage }}
  - name: server
    value: https://rendergate.rendergate.svc
  # The rest are rendergate's options of the same names; see stage.yaml. An empty
  # value would make a variable required, so each has an expression. Kargo works
  # these out before the Stage's values, so none can name another variable.
  - {name: repo, value: '${{ nil }}'}
  - {name: out, value: '${{ quote("") }}'}
  - {name: layout, value: '${{ quote("") }}'}
  - {name: namespace, value: '${{ quote("") }}'}
  - {name: secrets, value: '${{ quote("") }}'}
  - {name: carried, value: '${{ quote("") }}'}
  - {name: image, value: '${{ [] }}'}
  - {name: chartVersion, value: '${{ [] }}'}
  - {name: set, value: '${{ [] }}'}
  - {name: setString, value: '${{ [] }}'}
  - {name: strict, value: '${{ false }}'}
  - {name: checkApply, value: '${{ false }}'}
  # Set these for one promotion, and then remove them from the Stage.
  - {name: adopt, value: '${{ false }}'}
  - {name: newCluster, value: '${{ false }}'}
  - {name: regenerate, value: '${{ [] }}'}
  steps:
  - uses: http
    as: promote
    retry:
      # Each refused connection counts as an error, as while the server restarts. Kargo
      # doubles its wait after each, so the first twelve take only seconds.
      errorThreshold: 20
      timeout: 30m
    config:
      method: POST
      url: ${{ vars.server }}/v1/promote
      headers:
      - name: Authorization
        # A Secret's last newline would make the header invalid.
        value: Bearer ${{ trim(secret('rendergate').token) }}
      - name: Content-Type
        value: application/json
      # Kargo evaluates this anew for each resend, so nothing in it may change over time.
      # An abort ends the resends, and attended then keeps the server from pushing.
      body: |
        ${{ quote({
          "id": ctx.promotion,
          "attended": true,
          "source": { "repo": vars.repoURL, "commit": commitFrom(vars.repoURL).ID },
          "cluster": vars.cluster,
          "stages": [vars.path],
          "repo": vars.repo ?? vars.repoURL,
          "branch": vars.branch,
          "out": vars.out,
          "layout": vars.layout,
          "namespace": vars.namespace,
          "secrets": vars.secrets,
          "carried": vars.carried,
          "image": vars.image,
          "chartVersion": vars.chartVersion,
          "set": vars.set,
          "setString": vars.setString,
          "strict": vars.strict,
          "checkApply": vars.checkApply,
          "adopt": vars.adopt,
          "newCluster": vars.newCluster,
          "regenerate": vars.regenerate
        }) }}
      pollInterval: 10s
      # While neither holds, Kargo sends the request again. The status comes first,
      # because a proxy's error page has no result to read.
      successExpression: response.status == 200 && response.body.result in ["promoted", "unchanged"]
      failureExpression: |
        response.status == 200
          ? response.body.result not in ["promoted", "unchanged"]
          : response.status not in [202, 429, 502, 503, 504]
      errorExpression: response.body.reason
      outputs:
      - {name: commit, fromExpression: response.body.commit}
      - {name: result, fromExpression: response.body.result}
      - {name: summary, fromExpression: response.body.summary}
  - uses: argocd-update
    config:
      apps:
      - name: ${{ vars.argocdApp }}
        sources:
        - repoURL: ${{ vars.repo ?? vars.repoURL }}
          desiredRevision: ${{ quote(task.outputs.promote.commit) }}
  - uses: compose-output
    as: output
    config:
      commit: ${{ quote(task.outputs.promote.commit) }}
      # Kargo shows only the outputs of a success, and the summary has the warnings.
      summary: ${{ task.outputs.promote.summary }}
