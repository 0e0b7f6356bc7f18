{{- if .Values.init.enabled }}
{{- $init := dict "root" . "component" "init" "command" (list "init") "dataVolume" (dict "emptyDir" dict) -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "stockledger.name" $init }}
  labels:
    {{- include "stockledger.labels" $init | nindent 4 }}
  annotations:
    # Before the processors, because one that finds no flow makes it with the default settings.
    # Not on an upgrade, because it would make a missing topic anew, and a person should decide that.
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  activeDeadlineSeconds: {{ int .Values.init.timeoutSeconds }}
  # Its log says how many copies Kafka keeps, and may warn.
  ttlSecondsAfterFinished: 86400
  template:
    {{- include "stockledger.pod" $init | nindent 4 }}
{{- end }}
