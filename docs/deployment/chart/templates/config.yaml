apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "epochseal.labels" . | nindent 4 }}
data:
  config.yaml: | {{- include "epochseal.config" . | nindent 4 }}
