{{- define "epochseal.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The name of the headless service, under which each node has a name of its own. */}}
{{- define "epochseal.nodes" -}}
{{ .Release.Name }}-nodes
{{- end }}

{{- /* The config file: the user's settings, and what follows from the pod's layout. */}}
{{- define "epochseal.config" -}}
{{- $settings := deepCopy .Values.settings }}
{{- range list "brokers" "nats" "archive" "ledger" }}
  {{- if not (get $settings .) }}
    {{- fail (printf "set settings.%s, which all nodes of a cluster share" .) }}
  {{- end }}
{{- end }}
{{- if not (hasPrefix "s3://" $settings.archive) }}
  {{- fail "settings.archive must be an s3:// URL, since the nodes share no folder" }}
{{- end }}
{{- if not (regexMatch "^https?://" $settings.ledger) }}
  {{- fail "settings.ledger must be MultiChain's RPC URL, since the nodes share no folder" }}
{{- end }}
{{- if eq (empty .Values.secrets.signingKey) (empty (get $settings "signing-key")) }}
  {{- fail "set either secrets.signingKey or settings.signing-key" }}
{{- end }}
{{- if hasKey $settings "memory" }}
  {{- fail "set memoryMiB in place of settings.memory, so that the pod's limit follows it" }}
{{- end }}
{{- $service := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- toYaml (merge $settings (dict
  "signing-key" "/etc/epochseal/signing-key/signer.key"
  "memory" (printf "%dMiB" (int .Values.memoryMiB))
  "http-host" (list .Release.Name (printf "%s.%s" .Release.Name .Release.Namespace) $service (printf "%s.cluster.local" $service))
  "log-format" "json")) }}
{{- end }}
