{{- define "epochseal.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The name of the headless service, under which each node has a name of its own. */}}
{{- define "epochseal.nodes" -}}
{{ .Release.Name }}-nodes
{{- end }}

{{- /* The variable that can set a flag. */}}
{{- define "epochseal.variable" -}}
EPOCHSEAL_{{ . | upper | replace "-" "_" }}
{{- end }}

{{- /* The names that a node answers to: the Service's, its own, and the user's. */}}
{{- define "epochseal.hosts" -}}
{{- $hosts := list }}
{{- range $name := list .Release.Name (printf "$(POD_NAME).%s" (include "epochseal.nodes" .)) }}
  {{- $full := printf "%s.%s" $name $.Release.Namespace }}
  {{- $hosts = concat $hosts (list $name $full (print $full ".svc") (print $full ".svc.cluster.local")) }}
{{- end }}
{{- append $hosts (get .Values.settings "http-host" | join ",") | compact | join "," }}
{{- end }}

{{- /* The config file: the user's settings, and what follows from the pod's layout. */}}
{{- define "epochseal.config" -}}
{{- include "epochseal.checks" . }}
{{- toYaml (merge (omit (deepCopy .Values.settings) "http-host") (dict
  "signing-key" "/etc/epochseal/signing-key/signer.key"
  "memory" (printf "%dMiB" (int .Values.memoryMiB))
  "dir" "/data"
  "log-format" "json")) }}
{{- end }}
