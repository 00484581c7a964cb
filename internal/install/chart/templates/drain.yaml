{{- if has "drain" .Values.components }}
{{ .Files.Get "files/garboard.dev_nodedrains.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: garboard:drain
  labels: {garboard.dev/installed: operator}
# It has no nodes/proxy for the kubelet's log, since that also allows running commands in every pod.
rules:
  - {apiGroups: [garboard.dev], resources: [nodedrains], verbs: [get, list, watch, patch]}
  - {apiGroups: [garboard.dev], resources: [nodedrains/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  # The rest is for naming causes. KubeVirt's objects are left out, since they can hold passwords.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [garboard.dev], resources: [quorumguards], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, persistentvolumeclaims, persistentvolumes, services], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list]}
  - {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list]}
  - {apiGroups: [longhorn.io], resources: [replicas], verbs: [list]}
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list]}
{{- end }}
