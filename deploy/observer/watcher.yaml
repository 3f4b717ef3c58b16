# The observer as a watcher. Apply this or cronjob.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opless-observer
  namespace: opless
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: opless-observer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: opless-observer}
    spec:
      serviceAccountName: opless-observer
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: observer
          image: registry.example.com/opless-observer:0.3.0
          command: [opless-commit, --watch]
          envFrom:
            - configMapRef: {name: opless-observer}
          env:
            - {name: OPLESS_READY_FILE, value: /tmp/ready}
          # The file is also missing for a moment during each commit.
          readinessProbe:
            exec: {command: [test, -e, /tmp/ready]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 12
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: git, mountPath: /etc/opless-git, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: git
          secret: {secretName: opless-git, defaultMode: 288} # 0440
        - {name: tmp, emptyDir: {}}
