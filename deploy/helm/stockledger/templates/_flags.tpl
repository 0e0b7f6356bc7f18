{{/*
Settings become flags and not variables, because the program refuses a flag that it does not know.
These helpers return YAML: maps from a flag's name to its value. A flag with an empty value is left out.
*/}}

{{/* The shared Kafka settings, with the component's own laid over them. */}}
{{- define "stockledger.kafka" -}}
{{- $own := get .root.Values .component }}
{{- mergeOverwrite (deepCopy .root.Values.kafka) $own.kafka | toYaml }}
{{- end }}

{{- define "stockledger.flags" -}}
{{- $own := get .root.Values .component }}
{{- $kafka := include "stockledger.kafka" . | fromYaml }}
{{- $extensions := list }}
{{- range $name, $value := $kafka.sasl.extensions }}
{{- $extensions = append $extensions (printf "%s=%s" $name $value) }}
{{- end }}
flow: {{ .root.Values.flow | quote }}
brokers: {{ join "," $kafka.brokers | quote }}
tls: {{ $kafka.tls.enabled }}
tls-server-name: {{ $kafka.tls.serverName | quote }}
sasl-mechanism: {{ $kafka.sasl.mechanism | quote }}
sasl-username: {{ $kafka.sasl.username | quote }}
sasl-token-url: {{ $kafka.sasl.tokenUrl | quote }}
sasl-scopes: {{ join "," $kafka.sasl.scopes | quote }}
sasl-extensions: {{ join "," $extensions | quote }}
schema-registry: {{ .root.Values.schemaRegistry.url | quote }}
schema-registry-username: {{ .root.Values.schemaRegistry.username | quote }}
{{- with $own.memoryMiB }}
memory: {{ int . }}MiB
{{- end }}
{{- if has .component (list "processor" "server") }}
data-dir: /data
listen: ":8080"
log-format: json
{{- end }}
{{- if eq .component "processor" }}
standby: {{ $own.standby }}
{{- end }}
{{- if eq .component "server" }}
replay-every: {{ $own.replayEvery | quote }}
{{- end }}
{{- end }}

{{/* The flags that take a file, each with the key of a Secret that is mounted as that file. */}}
{{- define "stockledger.secretFlags" -}}
{{- $own := get .root.Values .component }}
{{- $kafka := include "stockledger.kafka" . | fromYaml }}
tls-ca: {{ toJson $kafka.tls.ca }}
tls-cert: {{ toJson $kafka.tls.cert }}
tls-key: {{ toJson $kafka.tls.key }}
sasl-password-file: {{ toJson $kafka.sasl.password }}
sasl-token-file: {{ toJson $kafka.sasl.token }}
{{- with .root.Values.schemaRegistry }}
schema-registry-password-file: {{ toJson .password }}
schema-registry-token-file: {{ toJson .token }}
schema-registry-tls-ca: {{ toJson .tls.ca }}
schema-registry-tls-cert: {{ toJson .tls.cert }}
schema-registry-tls-key: {{ toJson .tls.key }}
{{- end }}
{{- if eq .component "server" }}
read-token-file: {{ toJson $own.readToken }}
write-token-file: {{ toJson $own.writeToken }}
http-cert: {{ toJson $own.https.cert }}
http-key: {{ toJson $own.https.key }}
checkpoint-key: {{ toJson $own.checkpointKey }}
{{- end }}
{{- end }}
