# Apply this in each target cluster. The account can change nothing, and read no Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rendergate
  namespace: shop
---
# The uid of kube-system is the cluster's identity in the lock.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rendergate-identity
rules:
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rendergate-identity
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rendergate-identity}
subjects:
- {kind: ServiceAccount, name: rendergate, namespace: shop}
---
# What the charts look up. A refused lookup is an error that prints the rule to add.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rendergate-lookup
  namespace: platform
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [sizing]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rendergate-lookup
  namespace: platform
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rendergate-lookup}
subjects:
- {kind: ServiceAccount, name: rendergate, namespace: shop}
---
# For drift only: the kinds that the stages render, and the autoscalers that may
# own a replica count. Adding the verb patch would allow an exact comparison by
# dry run, but RBAC cannot limit that verb to dry runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rendergate-drift
  namespace: shop
rules:
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rendergate-drift
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rendergate-drift}
subjects:
- {kind: ServiceAccount, name: rendergate, namespace: shop}
