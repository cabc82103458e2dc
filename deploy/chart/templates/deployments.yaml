{{- $tag := .Values.image.tag }}
{{- /* Helm stores the whole number of an earlier --set, and reads it back as a float. */}}
{{- if and .Release.IsUpgrade (kindIs "float64" $tag) (eq $tag (floor $tag)) }}
{{- $tag = int64 $tag }}
{{- end }}
{{- if kindIs "float64" $tag }}
{{- fail "image.tag was read as a number, which turns 1.10 into 1.1. Quote it, or use --set-string." }}
{{- end }}
{{- $replicas := dict "web" .Values.replicas }}
{{- if .Values.workers }}
{{- $_ := set $replicas "worker" .Values.workers }}
{{- $_ := set $replicas "beat" 1 }}
{{- else if gt (int .Values.replicas) 1 }}
{{- fail "More than one replica needs workers, with PostgreSQL and Redis." }}
{{- end }}

{{- range $component, $count := $replicas }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "{{ .Release.Name }}-{{ $component }}"
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ $count }}
  strategy:
    type: Recreate # A new release does not migrate the database while the old one runs.
  selector:
    matchLabels:
      {{- include "scheduler-ui.labels" . | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "scheduler-ui.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      automountServiceAccountToken: {{ not (empty .Values.yunikorn.namespace) }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: {{ $component }}
          image: {{ printf "%s:%v" (required "Set image.repository." .Values.image.repository) $tag | quote }}
          {{- if eq $component "web" }}
          command: [scheduler-ui, serve, --host, 0.0.0.0]
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe: # An upgrade's migration may take minutes.
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 360
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          {{- else }}
          command: [celery, -A, scheduler_ui, --quiet, {{ $component }}]
          {{- end }}
          env:
            - { name: HOME, value: /tmp }
            - { name: SCHEDULER_UI_DATA, value: /data/site } # The volume's own folder belongs to root.
            {{- with .Values.url }}
            - { name: SCHEDULER_UI_URL, value: {{ quote . }} }
            {{- end }}
            {{- if .Values.workers }}
            {{- /* Named one by one, so that no pod starts on a database of its own because a key is missing. */}}
            {{- range list "DATABASE_URL" "REDIS_URL" "SCHEDULER_UI_SECRET_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ required "Workers need existingSecret." $.Values.existingSecret | quote }}
                  key: {{ . }}
            {{- end }}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          {{- if .Values.workers }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: { claimName: {{ quote .Release.Name }} }
          {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
