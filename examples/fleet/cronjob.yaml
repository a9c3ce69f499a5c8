# Checks every prod stage from inside the prod cluster, four times an hour. Alert
# on failed Jobs.
#
# It needs the account in ../kargo/rbac.yaml, and the Secret rendergate-git (key token).
apiVersion: batch/v1
kind: CronJob
metadata:
  name: rendergate-verify
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: rendergate
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          initContainers:
          - name: clone
            image: docker.io/alpine/git
            command:
            - git
            - -c
            - credential.helper=!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f
            - clone
            - --depth=1
            - https://git.example.com/shop/deploy.git
            - /work/source
            env:
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: rendergate-git, key: token}
            securityContext: &locked
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
            - {name: work, mountPath: /work}
          containers:
          - name: verify
            image: registry.example.com/rendergate:dev
            workingDir: /work/source
            args:
            - verify
            - "*/stages/prod"
            - --branch=stage/{stage}
            - --out={app}
            - --recorded-source
            - --if-changed
            - --drift
            - --in-cluster
            env:
            - name: RENDERGATE_GIT_TOKEN
              valueFrom:
                secretKeyRef: {name: rendergate-git, key: token}
            resources:
              requests: {cpu: "1", memory: 512Mi}
              limits: {memory: 2Gi}
            securityContext: *locked
            volumeMounts:
            - {name: work, mountPath: /work}
            - {name: tmp, mountPath: /tmp}
          volumes:
          - {name: work, emptyDir: {}}
          - {name: tmp, emptyDir: {}}
