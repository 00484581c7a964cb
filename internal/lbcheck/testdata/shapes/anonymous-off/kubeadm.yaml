apiServer:
  extraArgs:
  - name: anonymous-auth
    value: "false"
