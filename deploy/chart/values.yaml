# See docs/kubernetes.md.
image:
  # Build deploy/Dockerfile, and push it where your nodes can pull it.
  repository: localhost/scheduler-ui # Without a host, this would be a stranger's image on Docker Hub.
  tag: latest # Quote a number.
  pullSecrets: [] # Such as [{name: registry}].

url: "" # The address that users type, such as https://ops.example.com/scheduler.
existingSecret: "" # A Secret whose keys become environment variables, such as DATABASE_URL.
env: [] # More variables, as in a container's `env`.

yunikorn:
  namespace: yunikorn # Gets a Role for YuniKorn's two ConfigMaps. With "", the site has no access to Kubernetes.

# With 0, one pod does all the work, and keeps its SQLite database on a volume.
# With more, `existingSecret` must hold DATABASE_URL, REDIS_URL and SCHEDULER_UI_SECRET_KEY, and no volume is made.
workers: 0
replicas: 1 # Of the web server. More than one needs workers.

storage:
  size: 10Gi
  className: "" # The cluster's default.

resources:
  requests: { cpu: 250m, memory: 512Mi }

# For files such as keytabs, krb5.conf and the kubeconfigs of other clusters.
volumes: []
volumeMounts: []
