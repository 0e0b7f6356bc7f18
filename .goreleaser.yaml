# Release archives. See docs/deploying.md#release-archives.
version: 2
project_name: stockledger

builds:
  - main: ./cmd/stockledger
    targets: [linux_amd64, linux_arm64, darwin_arm64, windows_amd64]
    env:
      - CGO_ENABLED=0
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    # Errors and alerts name pages of the manual, so it comes along.
    files: [README.md, CHANGELOG.md, docs/*.md, docs/*.png, schemas, deploy/alerts.yml, deploy/grafana]

# CHANGELOG.md is written by hand.
changelog:
  disable: true

release:
  github: {owner: stockledger, name: stockledger}
  draft: true
