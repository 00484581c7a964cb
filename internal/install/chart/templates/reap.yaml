{{- if has "reap" .Values.components }}
{{ .Files.Get "files/garboard.dev_reappolicies.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: garboard:reap
  labels: {garboard.dev/installed: operator}
rules:
  - {apiGroups: [garboard.dev], resources: [reappolicies], verbs: [get, list, watch]}
  - {apiGroups: [garboard.dev], resources: [reappolicies/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, patch, delete]}
  - {apiGroups: [""], resources: [events, nodes], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, delete]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [get, list, patch]}
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [overlappingrangeipreservations], verbs: [list, create, delete]}
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [nodeslicepools], verbs: [list]}
  - {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
  # The Lease of a node's slice has its pool's name, which cannot be listed here.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}
