{{- if .Values.export.enabled }}
{{- /* A folder of its own, because the top of a volume also has lost+found and temporary files. */}}
{{- $folder := .Values.export.folder | default .Values.flow }}
{{- $command := list "export" (printf "/data/%s" $folder) "--cache-dir=/data/.cache" }}
{{- $export := dict "root" . "component" "export" "command" $command }}
{{- $claim := .Values.export.existingClaim | default (include "stockledger.name" $export) }}
{{- $_ := set $export "dataVolume" (dict "persistentVolumeClaim" (dict "claimName" $claim)) -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "stockledger.name" $export }}
  labels:
    {{- include "stockledger.labels" $export | nindent 4 }}
spec:
  schedule: {{ quote .Values.export.schedule }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ int .Values.export.timeoutSeconds }}
      template:
        {{- include "stockledger.pod" $export | nindent 8 }}
{{- if not .Values.export.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $claim }}
  labels:
    {{- include "stockledger.labels" $export | nindent 4 }}
  annotations:
    # It is the backup, so neither Helm nor Argo CD may delete it.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  {{- include "stockledger.claim" $export | nindent 2 }}
{{- end }}
{{- end }}
