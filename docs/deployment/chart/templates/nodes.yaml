{{- $listen := ternary (printf "[%s]" .Values.listen) .Values.listen (contains ":" .Values.listen) }}
{{- $secrets := dict
  "cluster-tls" (required "set secrets.clusterTLS to the Secret with the nodes' certificate" .Values.secrets.clusterTLS)
  "signing-key" .Values.secrets.signingKey
  "files" .Values.secrets.files }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "epochseal.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "epochseal.nodes" . }}
  replicas: {{ .Values.nodes }}
  # Nodes start in any order. An upgrade still replaces one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "epochseal.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "epochseal.labels" . | nindent 8 }}
      annotations:
        # A node reads its settings only at the start, so a change must replace the pod.
        checksum/config: {{ include "epochseal.config" . | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name | quote }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
        {{- end }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      automountServiceAccountToken: false
      # The variables for a service named epochseal would begin as those of flags do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "epochseal.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: epochseal
          image: {{ required "set image to the one that you built from docs/deployment/Dockerfile" .Values.image | quote }}
          args:
            - run
            - --instance=$(POD_NAME)
            - --http={{ $listen }}:{{ .Values.ports.http }}
            - {{ print "--http-host=" (include "epochseal.hosts" .) | quote }}
            - --cluster-listen={{ $listen }}:{{ .Values.ports.cluster }}
            - --cluster-advertise=$(POD_NAME).{{ include "epochseal.nodes" . }}.{{ .Release.Namespace }}.svc:{{ .Values.ports.cluster }}
            - --cluster-ca=/etc/epochseal/cluster-tls/ca.crt
            - --cluster-cert=/etc/epochseal/cluster-tls/tls.crt
            - --cluster-key=/etc/epochseal/cluster-tls/tls.key
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # As a variable, this also holds for commands that are run with kubectl exec.
            - name: EPOCHSEAL_CONFIG
              value: /etc/epochseal/config/config.yaml
            # A variable from secrets.environment would win over the config file. These empty ones hide it, and count as unset.
            {{- range $name, $_ := include "epochseal.config" . | fromYaml }}
            - {name: {{ include "epochseal.variable" $name | quote }}, value: ""}
            {{- end }}
          {{- with .Values.secrets.environment }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.ports.http }}}
            - {name: cluster, containerPort: {{ .Values.ports.cluster }}}
          # A node checks its state folder before it listens, which takes longer as the history grows.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests:
              cpu: {{ .Values.cpu | quote }}
              memory: {{ add .Values.memoryMiB 384 }}Mi
            limits:
              memory: {{ add .Values.memoryMiB 384 }}Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/epochseal/config, readOnly: true}
            {{- range $volume, $secret := $secrets }}{{ if $secret }}
            - {name: {{ $volume }}, mountPath: /etc/epochseal/{{ $volume }}, readOnly: true}
            {{- end }}{{ end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap: {name: {{ .Release.Name | quote }}}
        {{- range $volume, $secret := $secrets }}{{ if $secret }}
        - name: {{ $volume }}
          secret: {secretName: {{ $secret | quote }}, defaultMode: 0440}
        {{- end }}{{ end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.volume.size | quote }}
