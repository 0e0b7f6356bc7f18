{{/*
The pod template of every component. It also takes "command", the first arguments, as a list.
A job gives "dataVolume", the source of its /data. A pod without one is a StatefulSet's, which brings the disk.
*/}}
{{- define "stockledger.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .component }}
{{- $secrets := dict }}
{{- range $flag, $secret := include "stockledger.secretFlags" . | fromYaml }}
{{- if $secret }}
{{- $_ := set $secrets $flag $secret }}
{{- end }}
{{- end -}}
metadata:
  labels:
    {{- merge (include "stockledger.labels" . | fromYaml) $values.pod.labels | toYaml | nindent 4 }}
  annotations: {{ toJson $values.pod.annotations }}
spec:
  {{- omit $values.pod "labels" "annotations" | toYaml | nindent 2 }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  automountServiceAccountToken: false
  # A Service named stockledger-* would set STOCKLEDGER_* variables, which the program reads as flags.
  enableServiceLinks: false
  {{- if .dataVolume }}
  restartPolicy: Never
  {{- else }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "stockledger.labels" . | nindent 10 }}
  {{- end }}
  containers:
    - name: stockledger
      image: {{ printf "%s:%s" $values.image.repository $values.image.tag | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        {{- toYaml .command | nindent 8 }}
        {{- range $flag, $value := include "stockledger.flags" . | fromYaml }}
        {{- if $value }}
        - {{ printf "--%s=%v" $flag $value | quote }}
        {{- end }}
        {{- end }}
        {{- range $flag, $_ := $secrets }}
        - "--{{ $flag }}=/secrets/{{ $flag }}"
        {{- end }}
        {{- range $own.args }}
        - {{ quote . }}
        {{- end }}
      env:
        # The root is read-only, and a replay's temporary files grow with the history, too far for the node's disk.
        - {name: TMPDIR, value: /data}
      {{- if not .dataVolume }}
      {{- include "stockledger.listener" . | nindent 6 }}
      {{- end }}
      resources:
        {{- include "stockledger.resources" . | nindent 8 }}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: data, mountPath: /data}
        {{- if $secrets }}
        - {name: secrets, mountPath: /secrets, readOnly: true}
        {{- end }}
  {{- if or .dataVolume $secrets }}
  volumes:
  {{- end }}
    {{- with .dataVolume }}
    - name: data
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- if $secrets }}
    - name: secrets
      projected:
        defaultMode: 0440
        sources:
          {{- range $flag, $secret := $secrets }}
          - secret:
              name: {{ quote $secret.name }}
              items: [{key: {{ quote $secret.key }}, path: {{ $flag }}}]
          {{- end }}
    {{- end }}
{{- end }}

{{/* A process answers /livez while it restores its disk, so a long restore needs no startup probe. */}}
{{- define "stockledger.listener" -}}
{{- $isServer := eq .component "server" }}
{{- $scheme := ternary "HTTPS" "HTTP" (and $isServer (not (empty .root.Values.server.https.cert))) -}}
ports:
  - {name: api, containerPort: 8080}
livenessProbe:
  httpGet: {path: /livez, port: api, scheme: {{ $scheme }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
  timeoutSeconds: 5
  periodSeconds: 5
{{- if $isServer }}
# Requests keep coming until every node has heard that the pod is going.
lifecycle:
  preStop:
    exec: {command: [sleep, "5"]}
{{- end }}
{{- end }}

{{- define "stockledger.resources" -}}
{{- $own := get .root.Values .component }}
{{- $resources := dict }}
{{- with $own.memoryMiB }}
{{- $_ := set $resources "requests" (dict "memory" (printf "%dMi" (int .))) }}
{{- $_ := set $resources "limits" (dict "memory" (printf "%dMi" (div (mul . 3) 2))) }}
{{- end }}
{{- mergeOverwrite $resources $own.resources | toYaml }}
{{- end }}

{{/* The spec of a claim for the component's disk. */}}
{{- define "stockledger.claim" -}}
{{- $disk := (get .root.Values .component).disk -}}
accessModes: [ReadWriteOnce]
{{- with $disk.storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ quote $disk.size }}}
{{- end }}
