{{- $processor := dict "root" . "component" "processor" "command" (list "process") -}}
{{ include "stockledger.replicas" $processor }}
---
# Only Prometheus calls a processor.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stockledger.name" $processor }}
  labels:
    {{- include "stockledger.labels" $processor | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "stockledger.labels" $processor | nindent 4 }}
  ports:
    - {name: processor, port: 8080, targetPort: api}
