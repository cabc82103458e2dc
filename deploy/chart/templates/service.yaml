apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
spec:
  selector:
    {{- include "scheduler-ui.labels" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - { name: http, port: 8000, targetPort: http }
