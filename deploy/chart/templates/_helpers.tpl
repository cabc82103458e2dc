{{/* The labels by which the release's pods are found. */}}
{{- define "scheduler-ui.labels" -}}
app.kubernetes.io/name: scheduler-ui
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
