# The agent has no permission. Its token only proves which pod it is.
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ agentName }}, namespace: kube-system}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: {{ agentName }}, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: {{ agentName }}}
  # The old agent stops only when the new one is ready, and then passes its connections on.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels: {k8s-app: {{ agentName }}}
      {{- template "restart-for-keys" $ }}
    spec:
      serviceAccountName: {{ agentName }}
      priorityClassName: system-node-critical
      # It must work before the pod network does, and resolves the plane's name as the node does.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      {{- if .Agent.APIListen.IsValid }}
      initContainers:
        - name: address
          image: {{ quote .Agent.Image }}
          args: [agent, hold-address, {{ quote .Agent.APIListen.Addr.String }}]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_ADMIN]}
      {{- end }}
      containers:
        - name: agent
          image: {{ quote .Agent.Image }}
          args:
            - agent
            - {{ quote (print "--server=" .Agent.Server) }}
            - {{ quote (print "--server-name=" .Agent.ServerName) }}
            {{- if .Agent.APIListen.IsValid }}
            - {{ quote (print "--api-listen=" .Agent.APIListen) }}
            {{- end }}
            - --ca-file=/etc/garboard/ca.crt
            - --token-file=/etc/garboard/token
            - --hand-over={{ agentName }}
            - --ready-file=/run/garboard/ready
          # Two agents share the node's network during a roll, so a probe cannot use a port.
          startupProbe:
            exec: {command: [/usr/local/bin/garboard, agent, is-ready, /run/garboard/ready]}
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 86400
          readinessProbe:
            exec: {command: [/usr/local/bin/garboard, agent, is-ready, /run/garboard/ready]}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 2
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            # Agents take connections only from their own user, and few other programs have this one.
            runAsUser: 64430
            runAsGroup: 64430
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: identity, mountPath: /etc/garboard, readOnly: true}
            - {name: run, mountPath: /run/garboard}
      volumes:
        - {name: run, emptyDir: {}}
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {audience: {{ tunnelName }}, expirationSeconds: 86400, path: token}
              - configMap: {name: kube-root-ca.crt}
