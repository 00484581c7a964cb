apiVersion: v1
kind: ServiceAccount
metadata:
  name: garboard-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: garboard-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [garboard-operator], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  {{- if has "drain" .Values.components }}
  # For the evidence on a stuck pod.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: garboard-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: garboard-operator}
subjects:
  - {kind: ServiceAccount, name: garboard-operator, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: garboard-operator
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: garboard-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: garboard-operator}
      {{- with .Values.serviceAccountAnnotations }}
      # A pod gets its cloud identity when it is created, so a change of role has to replace it.
      annotations: {garboard.dev/service-account: {{ quote (toJson .) }}}
      {{- end }}
    spec:
      serviceAccountName: garboard-operator
      imagePullSecrets: [{{ range .Values.imagePullSecrets }}{name: {{ quote . }}},{{ end }}]
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: garboard-operator}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ quote .Values.image }}
          args:
            - operator
            - {{ quote (print "--image=" .Values.image) }}
            - {{ quote (print "--components=" (join "," .Values.components)) }}
            {{- if .Values.backupEndpoints }}
            - {{ quote (print "--backup-endpoints=" (join "," .Values.backupEndpoints)) }}
            {{- end }}
            {{- if .Values.backupIdentity }}
            - --backup-identity
            {{- end }}
            {{- if hasPrefix "29" .Capabilities.KubeVersion.Minor }}
            - --refuse-pod-extensions
            {{- end }}
            - --metrics-listen=:8080
            - --health-listen=:8081
          ports:
            - {name: metrics, containerPort: 8080}
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 2, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /healthz, port: 8081}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            # The operator verifies in /tmp the backup that a new plane starts from.
            readOnlyRootFilesystem: {{ or .Values.tmpVolume (not (has "controlplane" .Values.components)) }}
            capabilities: {drop: [ALL]}
      {{- if .Values.tmpVolume }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
      {{- end }}
