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
{{- end }}
