{{- /* Fails for values that cannot work, or that would put a secret into the ConfigMap. */}}
{{- define "epochseal.checks" -}}
{{- $settings := .Values.settings }}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,51}$" .Release.Name) }}
  {{- fail "begin the release's name with a letter, and use up to 52 letters, digits and hyphens, since Services and pods are named after it" }}
{{- end }}
{{- if not $settings.pipeline }}
  {{- fail "set settings.pipeline to a name that no other release on these brokers or NATS servers has; a release that has run without one has the pipeline weather" }}
{{- end }}
{{- range list "brokers" "nats" "archive" "ledger" }}
  {{- if not (get $settings .) }}
    {{- fail (printf "set settings.%s, which all nodes of a cluster share" .) }}
  {{- end }}
{{- end }}
{{- range $name, $value := $settings }}
  {{- if regexMatch "-(password|token)$" $name }}
    {{- fail (printf "settings.%s would be readable in the ConfigMap; put it in the Secret that secrets.environment names, as %s" $name (include "epochseal.variable" $name)) }}
  {{- end }}
  {{- if not (regexMatch "^[a-z0-9]+(-[a-z0-9]+)*$" $name) }}
    {{- fail (printf "settings.%s is not the name of a flag; put variables, such as the keys for S3, in the Secret that secrets.environment names" $name) }}
  {{- end }}
  {{- if and (has $name (list "brokers" "nats" "archive" "ledger" "schema-registry" "kafka-token-url" "tsa")) (contains "@" (toString $value)) }}
    {{- fail (printf "the credentials in settings.%s would be readable in the ConfigMap; take them out of the URL, and put the password in the Secret that secrets.environment names, as EPOCHSEAL_LEDGER_PASSWORD, EPOCHSEAL_NATS_PASSWORD or the like" $name) }}
  {{- end }}
  {{- if regexMatch "^(dir|config|instance|http|cluster-.*)$" $name }}
    {{- fail (printf "leave out settings.%s, which the chart sets; see listen, ports, volume and secrets.clusterTLS" $name) }}
  {{- end }}
  {{- if and $value (has $name (list "dry-run" "until-end")) }}
    {{- fail (printf "leave out settings.%s, with which every pod would exit and start again" $name) }}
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
{{- end }}
