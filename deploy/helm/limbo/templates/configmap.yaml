apiVersion: v1
kind: ConfigMap
metadata: {{- include "limbo.metadata" . | nindent 2 }}
data:
  limbo.yaml: | {{- toYaml .Values.config | nindent 4 }}
