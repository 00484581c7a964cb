{{- if .Values.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: garboard-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {garboard.dev/installed: operator, grafana_dashboard: "1"}
data:
  garboard.json: {{ toJson (.Files.Get "files/dashboard.json") }}
{{- end }}
