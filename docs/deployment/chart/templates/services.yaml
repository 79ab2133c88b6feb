apiVersion: v1
kind: Service
metadata:
  name: {{ include "epochseal.nodes" . }}
  labels: {{- include "epochseal.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A node may hold the lease to anchor while one of its partitions is still recovering.
  publishNotReadyAddresses: true
  selector: {{- include "epochseal.labels" . | nindent 4 }}
  ports:
    - name: cluster
      port: {{ .Values.ports.cluster }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "epochseal.labels" . | nindent 4 }}
spec:
  selector: {{- include "epochseal.labels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.ports.http }}
