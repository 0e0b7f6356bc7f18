{{- if .Values.monitoring.enabled }}
{{- $monitoring := dict "root" . "component" "monitoring" }}
{{- $labels := merge (include "stockledger.labels" $monitoring | fromYaml) .Values.monitoring.labels -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "stockledger.name" $monitoring }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "stockledger.releaseLabels" $monitoring | nindent 6 }}
  endpoints:
    - port: processor
      interval: {{ .Values.monitoring.interval }}
    - port: server
      interval: {{ .Values.monitoring.interval }}
      {{- if .Values.server.https.cert }}
      {{- if not .Values.monitoring.serverTlsConfig }}
      {{- fail "Prometheus needs monitoring.serverTlsConfig to trust the servers' certificate" }}
      {{- end }}
      scheme: https
      tlsConfig: {{ toJson .Values.monitoring.serverTlsConfig }}
      {{- end }}
---
{{- /* files/alerts.yml is a link to deploy/alerts.yml, which is written for the flow "inventory". */}}
{{- $text := .Files.Get "files/alerts.yml" }}
{{- if not (contains "groups:" $text) }}
{{- fail "files/alerts.yml must be a symbolic link to deploy/alerts.yml: clone with core.symlinks=true" }}
{{- end }}
{{- /* Each metric gets this flow's prefix and namespace, so that a flow of the same name elsewhere is not counted. */}}
{{- $prefix := replace "-" "_" .Values.flow }}
{{- $groups := (fromYaml $text).groups }}
{{- range $group := $groups }}
{{- $_ := set $group "name" (replace "inventory" $.Values.flow $group.name) }}
{{- range $rule := $group.rules }}
{{- $selector := printf "%s${1}{namespace=%q}" $prefix $.Release.Namespace }}
{{- $expr := regexReplaceAll `\binventory([_:][\w:]+)` $rule.expr $selector }}
{{- /* A metric that had matchers now has two sets of them, which are joined here. */}}
{{- $_ := set $rule "expr" (replace "}{" "," $expr) }}
{{- $origin := dict "namespace" $.Release.Namespace "flow" $.Values.flow }}
{{- $_ := set $rule "labels" (merge $origin ($rule.labels | default dict)) }}
{{- with $rule.record }}
{{- $_ := set $rule "record" (replace "inventory" $prefix .) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "stockledger.name" $monitoring }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
