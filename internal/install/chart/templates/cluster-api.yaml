{{- if has "cluster-api" .Values.components }}
{{ .Files.Get "files/controlplane.cluster.x-k8s.io_garboardcontrolplanes.yaml" }}
{{ .Files.Get "files/controlplane.cluster.x-k8s.io_garboardcontrolplanetemplates.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: garboard:cluster-api
  labels: {garboard.dev/installed: operator}
rules:
  - {apiGroups: [controlplane.cluster.x-k8s.io], resources: [garboardcontrolplanes], verbs: [list, watch, patch]}
  - {apiGroups: [controlplane.cluster.x-k8s.io], resources: [garboardcontrolplanes/status], verbs: [patch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, list, watch]}
  - {apiGroups: [garboard.dev], resources: [controlplanes], verbs: [create, update, delete]}
---
# From Cluster API 1.14 on, the kubeadm bootstrap provider reads the control plane's version. Its own role has only
# kubeadm's kind, and is not aggregated.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: garboard:cluster-api-reader
  labels: {garboard.dev/installed: operator}
rules:
  - {apiGroups: [controlplane.cluster.x-k8s.io], resources: [garboardcontrolplanes], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: garboard:cluster-api-reader
  labels: {garboard.dev/installed: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "garboard:cluster-api-reader"}
subjects:
  # It is named as a user, because clusterctl may replace the namespace of a ServiceAccount with the operator's.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:serviceaccount:capi-kubeadm-bootstrap-system:capi-kubeadm-bootstrap-manager
{{- end }}
