{{- if has "controlplane" .Values.components }}
{{ .Files.Get "files/garboard.dev_controlplanes.yaml" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: garboard:controlplane
  labels: {garboard.dev/installed: operator}
rules:
  # It patches a ControlPlane only for its finalizer.
  - {apiGroups: [garboard.dev], resources: [controlplanes], verbs: [list, watch, patch]}
  - {apiGroups: [garboard.dev], resources: [controlplanes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, pods, services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [tlsroutes], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
# With the operator's Lease, `garboard status` tells whether a ControlPlane's status is current.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: garboard-lease-reader
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [garboard-operator], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: garboard-lease-reader
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: garboard-lease-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Prometheus reaches the metrics of the planes' own programs through any replica.
apiVersion: v1
kind: Service
metadata:
  name: garboard-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
spec:
  selector: {app.kubernetes.io/name: garboard-operator}
  ports: [{name: metrics, port: 8080}]
{{- end }}
