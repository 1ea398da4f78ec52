# docs/fleet.md says how to use this, and what each capability is for.
apiVersion: v1
kind: Namespace
metadata:
  name: pitviper
  labels:
    # The stricter standards forbid hostPID and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pitviper
  namespace: pitviper
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pitviper
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pitviper
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64 # or arm64: that of the image
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          # No image is published: build packaging/Dockerfile, and name yours here.
          image: registry.example.com/pitviper:0.1.0
          args:
            - agent
            - --continuous
            - --profiling-duration=15
            - --host-name=$(NODE_NAME)
            - --host-root=/proc/1/root
            - --pyroscope=$(PYROSCOPE_URL)
            - --pyroscope-credentials=/etc/pitviper/credentials
            # On IPv4 and IPv6, as the kubelet probes the pod's first address, whichever that is.
            - --listen=:9464
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: PYROSCOPE_URL
              valueFrom:
                secretKeyRef:
                  name: pitviper
                  key: url
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              cpu: "1"
              memory: 512Mi
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, SETUID, SETGID]
            seccompProfile:
              type: RuntimeDefault
            # The default profile and type let it read no process of the host.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: credentials
              mountPath: /etc/pitviper
              readOnly: true
            - name: spool
              mountPath: /var/spool
      volumes:
        - name: credentials
          secret:
            secretName: pitviper
            defaultMode: 0400
        - name: spool
          emptyDir:
            sizeLimit: 512Mi
