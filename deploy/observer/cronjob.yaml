# The observer on a schedule. Apply this or watcher.yaml.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: opless-observer
  namespace: opless
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 280
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: opless-observer
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: observer
              image: registry.example.com/opless-observer:0.3.0
              command: [opless-commit]
              envFrom:
                - configMapRef: {name: opless-observer}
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
