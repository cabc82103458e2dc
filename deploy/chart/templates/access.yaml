apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
{{- if .Values.yunikorn.namespace }}
{{- $name := printf "%s.%s" .Release.Name .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Values.yunikorn.namespace }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [yunikorn-defaults]
    verbs: [get]
  # With a name, `create` allows no POST. It allows the server-side apply that creates this one ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [yunikorn-configs]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Values.yunikorn.namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .Release.Name }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
