{{- $rbac := .Values.rbac }}
{{- if $rbac.create }}
{{- if and $rbac.readEverything $rbac.excludeGroups }}
{{- fail "rbac.excludeGroups cannot take anything from rbac.readEverything, as RBAC only grants" }}
{{- end }}
{{- /* RBAC cannot say "all but Secrets", so every group other than the core one is named. */}}
{{- $groups := concat $rbac.groups (list
  "admissionregistration.k8s.io" "apiextensions.k8s.io" "apiregistration.k8s.io" "apps" "autoscaling" "batch"
  "certificates.k8s.io" "coordination.k8s.io" "discovery.k8s.io" "flowcontrol.apiserver.k8s.io" "networking.k8s.io"
  "node.k8s.io" "policy" "rbac.authorization.k8s.io" "resource.k8s.io" "scheduling.k8s.io" "storage.k8s.io"
) }}
{{- if $rbac.servedGroups }}
{{- range .Capabilities.APIVersions }}
{{- $groups = append $groups (splitList "/" . | first) | uniq }}
{{- end }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "limbo.clusterWideName" . | quote }}
  labels: {{- include "limbo.labels" . | nindent 4 }}
rules:
  {{- /* No wildcard has `get`, which would reach subresources such as nodes/proxy and pods/exec. */}}
  {{- if $rbac.readEverything }}
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  {{- else }}
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      {{- if $rbac.readSecrets }}
      - secrets
      {{- end }}
      - serviceaccounts
      - services
    verbs: [list, watch]
  - apiGroups:
      {{- range $groups | uniq | sortAlpha }}
      {{- /* The core group's versions come without a group's name. */}}
      {{- if not (or (has . (list "v1" "" "*")) (has . $rbac.excludeGroups)) }}
      - {{ quote . }}
      {{- end }}
      {{- end }}
    resources: ["*"]
    verbs: [list, watch]
  {{- end }}
  # Its UID tells this cluster from a rebuilt one.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # To tell a kind that was removed from one that is only not served.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  {{- if $rbac.readLogs }}
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "limbo.clusterWideName" . | quote }}
  labels: {{- include "limbo.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "limbo.clusterWideName" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "limbo.account" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
