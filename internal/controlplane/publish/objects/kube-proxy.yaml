apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "garboard:kube-proxy"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects:
  - {kind: ServiceAccount, name: kube-proxy, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy}
  template:
    metadata:
      labels: {k8s-app: kube-proxy}
      {{- template "restart-for-keys" $ }}
    spec:
      serviceAccountName: kube-proxy
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-proxy
          image: {{ quote (image .Spec "kube-proxy") }}
          command:
            - /usr/local/bin/kube-proxy
            - --hostname-override=$(NODE)
            {{- range literal (kubeProxyArgs .Spec) }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # The kubernetes Service does not work until kube-proxy does.
            - {name: KUBERNETES_SERVICE_HOST, value: {{ quote .Endpoint.Hostname }}}
            - {name: KUBERNETES_SERVICE_PORT, value: {{ quote .Endpoint.Port }}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: iptables-lock, mountPath: /run/xtables.lock}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
      volumes:
        - {name: iptables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
        - {name: modules, hostPath: {path: /lib/modules}}
