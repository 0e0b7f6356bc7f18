{{- if not (or .Values.server.readToken .Values.server.writeToken) }}
{{- fail "a server needs a token: set server.readToken, server.writeToken or both to {name: SECRET, key: KEY}" }}
{{- end }}
{{- if ne (empty .Values.server.https.cert) (empty .Values.server.https.key) }}
{{- fail "HTTPS needs both server.https.cert and server.https.key" }}
{{- end }}
{{- if and .Values.server.checkpointKey (not .Values.server.replayEvery) }}
{{- fail "scheduled replays sign the checkpoints, so server.checkpointKey needs server.replayEvery" }}
{{- end }}
{{- $server := dict "root" . "component" "server" "command" (list "serve") -}}
{{ include "stockledger.replicas" $server }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stockledger.name" $server }}
  labels:
    {{- include "stockledger.labels" $server | nindent 4 }}
  annotations: {{ toJson .Values.server.service.annotations }}
spec:
  type: {{ .Values.server.service.type }}
  selector:
    {{- include "stockledger.labels" $server | nindent 4 }}
  ports:
    - {name: server, port: {{ .Values.server.service.port }}, targetPort: api}
