apiVersion: garboard.dev/v1alpha1
kind: ControlPlane
metadata:
  name: host
spec:
  endpoint: {listen: "$HUB:6443"}
  networking: {podCIDR: 10.201.0.0/16, serviceCIDR: $SERVICES}
  imageRegistry: $REGISTRY
  addons:
    kubeProxy: {extraArgs: [$KUBE_PROXY_ARGS]}
  controllerManager:
    extraArgs:
      # Half the default, so that tests of lost nodes wait less.
      - --node-monitor-grace-period=25s
      - --enable-garbage-collector=$COLLECT
      # The migrator refuses to start without the garbage collector.
      - --controllers=*,bootstrapsigner,tokencleaner,-storage-version-migrator-controller
