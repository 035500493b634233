{{- define "limbo.name" -}}
{{- ternary .Release.Name (printf "%s-limbo" .Release.Name) (contains "limbo" .Release.Name) -}}
{{- end -}}

{{- /* Releases of one name in two namespaces must not share a ClusterRole. */ -}}
{{- define "limbo.clusterWideName" -}}
{{ include "limbo.name" . }}:{{ .Release.Namespace }}
{{- end -}}

{{- define "limbo.account" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "limbo.name" .) -}}
{{- else -}}
{{- required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "limbo.selector" -}}
app.kubernetes.io/name: limbo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "limbo.labels" -}}
{{ include "limbo.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "limbo.metadata" -}}
name: {{ include "limbo.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "limbo.labels" . | nindent 2 }}
{{- end -}}

{{- define "limbo.baseUrl" -}}
{{- if .Values.baseUrl -}}
{{ .Values.baseUrl }}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- else -}}
http://localhost:8000
{{- end -}}
{{- end -}}
