- template:
    src: probe.j2
    dest: /etc/keepalived/check.sh
