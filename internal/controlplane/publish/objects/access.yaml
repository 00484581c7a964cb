apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote adminGroup }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote adminGroup }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: garboard:kubelet-client
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kubelet-api-admin"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ quote kubeletClient }}}
---
# The controller-manager makes this too, but seconds later, and no pod can be created until then.
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: default}
---
# API servers only ever add to these, so aggregated API servers would go on trusting a retired CA.
apiVersion: v1
kind: ConfigMap
metadata: {name: extension-apiserver-authentication, namespace: kube-system}
data:
  client-ca-file: {{ printf "%q" .Keys.Cluster.Trusted }}
  requestheader-client-ca-file: {{ printf "%q" .Keys.FrontProxy.Trusted }}
{{- define "restart-for-keys" }}
{{- if not .NewKeysSince.IsZero }}
      annotations: {garboard.dev/new-keys-since: {{ .NewKeysSince.Format "2006-01-02T15:04:05Z07:00" | quote }}}
{{- end }}
{{- end }}
{{- with .Reachable }}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kubernetes
  namespace: default
  labels:
    kubernetes.io/service-name: kubernetes
    endpointslice.kubernetes.io/managed-by: garboard.dev
addressType: {{ if (index . 0).Is4 }}IPv4{{ else }}IPv6{{ end }}
endpoints:
  {{- range . }}
  - addresses: [{{ quote .String }}]
    conditions: {ready: true}
  {{- end }}
ports:
  - {name: https, port: {{ $.Port }}, protocol: TCP}
---
apiVersion: v1
kind: Endpoints
metadata:
  name: kubernetes
  namespace: default
  labels: {endpointslice.kubernetes.io/skip-mirror: "true"}
subsets:
  - addresses:
      {{- range . }}
      - ip: {{ quote .String }}
      {{- end }}
    ports:
      - {name: https, port: {{ $.Port }}, protocol: TCP}
{{- end }}
