# Verifies every stage of a repository in four pods. The Job fails if any shard
# differs or fails, and `kubectl logs job/rendergate-verify --all-pods` says why.
#
# It needs two Secrets: rendergate-git (key token), and rendergate-clusters (key
# kubeconfig, with one context for each stage's name).
apiVersion: batch/v1
kind: Job
metadata:
  name: rendergate-verify
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A failed shard is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 1800
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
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
        - "**"
        # The count after the slash must equal completions.
        - --shard=$(JOB_COMPLETION_INDEX)/4
        - --branch=stage/{stage}
        - --out={app}
        - --recorded-source
        - --kubeconfig=/etc/rendergate/kubeconfig
        - --context={stage}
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
        - {name: clusters, mountPath: /etc/rendergate, readOnly: true}
      volumes:
      - {name: work, emptyDir: {}}
      - {name: tmp, emptyDir: {}}
      - name: clusters
        secret: {secretName: rendergate-clusters}
