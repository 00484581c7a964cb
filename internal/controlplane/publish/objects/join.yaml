# What kubeadm join reads, under the names that it looks for.
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-info, namespace: kube-public}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters:
      - name: ""
        cluster:
          server: {{ quote .URL }}
          certificate-authority-data: {{ base64 .Keys.Cluster.Trusted }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadm-config, namespace: kube-system}
data:
  ClusterConfiguration: |
    apiVersion: kubeadm.k8s.io/v1beta4
    kind: ClusterConfiguration
    clusterName: {{ quote .Name }}
    kubernetesVersion: v{{ .Spec.Version }}
    controlPlaneEndpoint: {{ quote .HostPort }}
    {{- with .Spec.ImageRegistry }}
    imageRepository: {{ quote . }}
    {{- end }}
    networking:
      dnsDomain: {{ quote .Spec.Networking.DNSDomain }}
      podSubnet: {{ quote .Spec.Networking.PodCIDR }}
      serviceSubnet: {{ quote .Spec.Networking.ServiceCIDR }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubelet-config, namespace: kube-system}
data:
  kubelet: {{ quote .KubeletConfiguration }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:cluster-info", namespace: kube-public}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:cluster-info", namespace: kube-public}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:cluster-info"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:anonymous"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "garboard:node-configuration", namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config, kubelet-config], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "garboard:node-configuration", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "garboard:node-configuration"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote joinGroup }}}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
---
# A joining node looks whether its name is taken.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "garboard:get-nodes"}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- template "binding" list "get-nodes" "garboard:get-nodes" joinGroup }}
{{- template "binding" list "request-node-certificate" "system:node-bootstrapper" joinGroup }}
{{- template "binding" list "approve-node-certificate" "system:certificates.k8s.io:certificatesigningrequests:nodeclient" joinGroup }}
{{- template "binding" list "renew-node-certificate" "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient" "system:nodes" }}
{{- define "binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:{{ index . 0 }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote (index . 1) }}}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote (index . 2) }}}
{{- end }}
