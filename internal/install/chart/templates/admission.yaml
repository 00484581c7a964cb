{{- if and (has "controlplane" .Values.components) (not (hasPrefix "29" .Capabilities.KubeVersion.Minor)) }}
# Sidecars, volumes and env can read any Secret in the namespace. So can a pod, and so they need the right to create one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: garboard-pod-extensions
  labels: {garboard.dev/installed: operator}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [garboard.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [controlplanes]}
  variables:
    - name: stored
      expression: "oldObject == null ? dyn({}) : dyn(oldObject.spec)"
    - name: extends
      expression: >-
        ['apiServer', 'controllerManager', 'scheduler'].exists(part, ['sidecars', 'volumes', 'env'].exists(field,
          dyn(object.spec)[?part][?field].hasValue() && dyn(object.spec)[?part][?field] != variables.stored[?part][?field]))
  validations:
    - expression: "!variables.extends || authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()"
      message: only a user who may create pods in this namespace may set sidecars, volumes or env
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: garboard-pod-extensions
  labels: {garboard.dev/installed: operator}
spec:
  policyName: garboard-pod-extensions
  validationActions: [Deny]
{{- end }}
