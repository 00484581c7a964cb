{{- if and (has "controlplane" .Values.components) (not (hasPrefix "29" .Capabilities.KubeVersion.Minor)) }}
# Sidecars, volumes and env can read any Secret in the namespace, and labels and annotations can give a pod
# another's traffic or cloud role. So they need the right to create a pod, which gives the same.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: garboard-pod-extensions
  labels: {garboard.dev/installed: operator}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [garboard.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [controlplanes]}
      {{- if has "cluster-api" .Values.components }}
      - {apiGroups: [controlplane.cluster.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [garboardcontrolplanes]}
  matchConditions:
    # Cluster API's manager writes what a ClusterClass says. It is known by a permission in all namespaces.
    - name: is-not-from-a-class
      expression: >-
        request.resource.group == 'garboard.dev' ||
        !authorizer.group('cluster.x-k8s.io').resource('clusters').subresource('status').check('patch').allowed()
      {{- end }}
  variables:
    - name: stored
      expression: "oldObject == null ? dyn({}) : dyn(oldObject.spec)"
    - name: guarded
      expression: >-
        {'apiServer': ['sidecars', 'volumes', 'env'], 'controllerManager': ['sidecars', 'volumes', 'env'],
         'scheduler': ['sidecars', 'volumes', 'env'], 'pods': ['labels', 'annotations']}
    - name: extends
      expression: >-
        variables.guarded.exists(part, variables.guarded[part].exists(field,
          dyn(object.spec)[?part][?field].hasValue() && dyn(object.spec)[?part][?field] != variables.stored[?part][?field]))
    - name: exposure
      expression: >-
        dyn(object.spec)[?'endpoint'] == variables.stored[?'endpoint'] ? '' : dyn(object.spec)[?'endpoint'][?'exposure'].orValue('')
    - name: changesPolicies
      expression: "dyn(object.spec)[?'networkPolicy'].orValue({}) != variables.stored[?'networkPolicy'].orValue({})"
    - name: caSecret
      expression: >-
        dyn(object.spec)[?'keys'][?'caSecret'] == variables.stored[?'keys'][?'caSecret'] ? '' : dyn(object.spec)[?'keys'][?'caSecret'].orValue('')
    - name: restores
      expression: "dyn(object.spec)[?'restoreFrom'].hasValue() && dyn(object.spec)[?'restoreFrom'] != variables.stored[?'restoreFrom']"
  validations:
    # A CA signs whatever the plane's admin asks for, and a backup holds another plane's keys.
    - expression: "variables.caSecret == '' || authorizer.group('').resource('secrets').namespace(request.namespace).name(variables.caSecret).check('get').allowed()"
      message: only a user who may read that Secret may set keys.caSecret
      reason: Forbidden
    - expression: "!variables.restores || authorizer.group('').resource('secrets').namespace(request.namespace).check('get').allowed()"
      message: only a user who may read the Secrets in this namespace may set restoreFrom
      reason: Forbidden
    # A route can take any name of a shared router, and a policy can allow what the namespace's own deny.
    - expression: "variables.exposure != 'Ingress' || authorizer.group('networking.k8s.io').resource('ingresses').namespace(request.namespace).check('create').allowed()"
      message: only a user who may create Ingresses in this namespace may set an endpoint with that exposure
      reason: Forbidden
    - expression: "variables.exposure != 'TLSRoute' || authorizer.group('gateway.networking.k8s.io').resource('tlsroutes').namespace(request.namespace).check('create').allowed()"
      message: only a user who may create TLSRoutes in this namespace may set an endpoint with that exposure
      reason: Forbidden
    - expression: "!variables.changesPolicies || authorizer.group('networking.k8s.io').resource('networkpolicies').namespace(request.namespace).check('create').allowed()"
      message: only a user who may create NetworkPolicies in this namespace may change networkPolicy
      reason: Forbidden
    - expression: "!variables.extends || authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()"
      message: only a user who may create pods in this namespace may set sidecars, volumes, env, or the labels and annotations of pods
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
