{{- /* What every container of Limbo's has. */ -}}
{{- define "limbo.container" -}}
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{- toYaml .Values.resources | nindent 2 }}
env:
  - {name: LIMBO_CONFIG, value: /etc/limbo/limbo.yaml}
  - {name: LIMBO_BASE_URL, value: {{ include "limbo.baseUrl" . | quote }}}
  - {name: LIMBO_LOG_FORMAT, value: {{ .Values.logFormat }}}
  {{- if .Values.team.enabled }}
  - {name: LIMBO_DATABASE_URL_FILE, value: /run/secrets/limbo/database-url}
  - {name: LIMBO_REDIS_URL_FILE, value: /run/secrets/limbo/redis-url}
  - {name: LIMBO_SECRET_KEY_FILE, value: /run/secrets/limbo/secret-key}
  {{- else }}
  - {name: LIMBO_DATA_DIR, value: /data}
  {{- end }}
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .Values.envFrom }}
envFrom: {{- toYaml . | nindent 2 }}
{{- end }}
volumeMounts:
  - {name: config, mountPath: /etc/limbo, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  {{- if .Values.team.enabled }}
  - {name: secrets, mountPath: /run/secrets/limbo, readOnly: true}
  {{- else }}
  - {name: data, mountPath: /data}
  {{- end }}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}
