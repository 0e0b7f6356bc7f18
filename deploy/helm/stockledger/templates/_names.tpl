{{/*
Every helper takes a dict of "root", the chart's context, and "component": init, processor, server or export.
*/}}

{{/* The name of a component's objects. That of a StatefulSet or a CronJob may have 52 characters. */}}
{{- define "stockledger.name" -}}
{{ .root.Release.Name | trunc 41 | trimSuffix "-" }}-{{ .component }}
{{- end }}

{{- define "stockledger.releaseLabels" -}}
app.kubernetes.io/name: stockledger
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- end }}

{{/* Selectors use these too and cannot be changed, so there is no version among them. */}}
{{- define "stockledger.labels" -}}
{{ include "stockledger.releaseLabels" . }}
app.kubernetes.io/component: {{ .component }}
{{- end }}
