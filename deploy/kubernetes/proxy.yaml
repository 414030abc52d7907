# One dual-write proxy. Its journal must outlive the pod, so for each further proxy, copy the claim and
# the Deployment with another name in place of `one`.
#
# The secret rowferry-proxy has ROWFERRY_ORIGIN, ROWFERRY_TARGET and ROWFERRY_ADMIN_TOKEN. The secret
# rowferry-logins has the file `logins`.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rowferry-proxy-one
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowferry-proxy-one
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: rowferry-proxy, proxy: one}
  template:
    metadata:
      labels: {app: rowferry-proxy, proxy: one}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: rowferry
          image: rowferry
          args:
            - proxy
            - --name=one
            - --listen=0.0.0.0:9042
            - --advertise=$(POD_IP):9042
            - --admin=0.0.0.0:14001
            - --logins=/etc/rowferry/logins
            - --create-tables
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          envFrom:
            - secretRef: {name: rowferry-proxy}
          ports:
            - {name: cql, containerPort: 9042}
            - {name: admin, containerPort: 14001}
          livenessProbe:
            httpGet: {path: /health/liveness, port: admin}
          readinessProbe:
            httpGet: {path: /health/readiness, port: admin}
          resources:
            requests: {cpu: "1", memory: 512Mi}
          volumeMounts:
            - {name: journal, mountPath: /var/lib/rowferry}
            - {name: logins, mountPath: /etc/rowferry, readOnly: true}
      volumes:
        - name: journal
          persistentVolumeClaim: {claimName: rowferry-proxy-one}
        - name: logins
          secret: {secretName: rowferry-logins}
---
apiVersion: v1
kind: Service
metadata:
  name: rowferry-proxy
spec:
  clusterIP: None # Drivers connect to each proxy.
  selector: {app: rowferry-proxy}
  ports:
    - {name: cql, port: 9042}
