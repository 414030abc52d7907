# Eight shards of a copy. For a verify, change the command. The secret comes first:
#   kubectl create secret generic rowferry --from-env-file=urls.env
# where that file sets ROWFERRY_SOURCE and ROWFERRY_TARGET.
apiVersion: batch/v1
kind: Job
metadata:
  name: rowferry-copy
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 6
  podFailurePolicy:
    rules:
      # Differences, rejected rows and wrong settings do not pass by themselves.
      - action: FailIndex
        onExitCodes: {operator: In, values: [1, 2]}
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: rowferry
          image: rowferry
          args: [copy, --shard=$(SHARD)/8]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef: {name: rowferry}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          volumeMounts:
            - {name: state, mountPath: /var/lib/rowferry}
      volumes:
        # With --on-bad-value reject, use a volume that outlives the pod.
        - {name: state, emptyDir: {}}
