# hack/release runs this, and adds the image and the chart. Nothing is published.
version: 2
project_name: garboard
dist: dist/work
snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'
builds:
  - main: ./cmd/garboard
    env: [CGO_ENABLED=0, GOFLAGS=]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=false, -gcflags=all=-dwarf=false]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"
    ldflags:
      - -s -w
      - -X github.com/garboard/garboard/internal/buildinfo.release={{ .Env.VERSION }}
      - -X github.com/garboard/garboard/internal/buildinfo.image={{ .Env.IMAGE }}
archives:
  - builds_info: {owner: root, group: root, mode: 0755, mtime: "{{ .Env.COMMIT_DATE }}"}
    files:
      - src: LICENSE
        info: &document {owner: root, group: root, mode: 0644, mtime: "{{ .Env.COMMIT_DATE }}"}
      - {src: README.md, info: *document}
      - {src: docs/*, info: *document}
checksum:
  disable: true
krews:
  - repository: {owner: garboard, name: krew-index}
    skip_upload: true
    url_template: "{{ .Env.URL }}/{{ .ArtifactName }}"
    homepage: https://github.com/garboard/garboard
    short_description: Run, drain and diagnose control planes
    description: |
      Garboard runs Kubernetes control planes that resize and upgrade with no failed
      request. It also drains nodes, cleans up leaks, and diagnoses clusters and dumps.
    caveats: |
      Where a message suggests a garboard command, run it as kubectl garboard.
