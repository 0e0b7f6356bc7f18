{{/* The StatefulSet of processors or of servers, and its disruption budget. */}}
{{- define "stockledger.replicas" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "stockledger.name" . }}
  labels:
    {{- include "stockledger.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "stockledger.name" . }}
  replicas: {{ (get .root.Values .component).replicas }}
  # No replica depends on another, so one that is restoring must not hold up the rest.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "stockledger.labels" . | nindent 6 }}
  template:
    {{- include "stockledger.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        {{- include "stockledger.claim" . | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "stockledger.name" . }}
  labels:
    {{- include "stockledger.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While Kafka is away no processor is ready, and that must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stockledger.labels" . | nindent 6 }}
{{- end }}
