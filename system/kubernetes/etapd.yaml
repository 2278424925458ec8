# SPDX-License-Identifier: MIT
# Runs etapd on every node, with no module. Build the Containerfile, push it, and put its name under "image".
#
#   kubectl apply -f etapd.yaml
#   kubectl -n etap exec POD -- etap why --since 1h
apiVersion: v1
kind: Namespace
metadata:
  name: etap
  labels:
    # The stricter levels refuse the node's processes and folders.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: etapd
  namespace: etap
data:
  # etapd.conf(5) describes this file. After a change: kubectl -n etap rollout restart daemonset etapd
  etapd.conf: |
    [watch]
    over = auto
    # The buffers count against the limit on memory below.
    max-buffers = 256M

    [publish]
    #metrics = 0.0.0.0:9464
    #otlp = http://otel-collector.monitoring:4318
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: etapd
  namespace: etap
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: etapd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etapd
      annotations:
        # The usual profile keeps it from reading the mappings of the node's processes.
        container.apparmor.security.beta.kubernetes.io/etapd: unconfined
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: etapd
          image: etap:latest
          imagePullPolicy: IfNotPresent
          # Verdicts then have the node's name, and cgroups their whole paths.
          command: [nsenter, --target, "1", --uts, --cgroup, etapd, --foreground, --config, /etc/etap/etapd.conf]
          ports:
            - name: metrics
              containerPort: 9464
          # No limit on CPU: etapd keeps to its own budget, and would lose records while it is throttled.
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 2Gi
          securityContext:
            readOnlyRootFilesystem: true
            seLinuxOptions:
              type: spc_t
            capabilities:
              drop: [ALL]
              # The first seven are those of etapd.service. With the last three, it runs etapd-publish as nobody.
              add: [PERFMON, BPF, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, IPC_LOCK, SETUID, SETGID, KILL]
          volumeMounts:
            - {name: config, mountPath: /etc/etap, readOnly: true}
            - {name: database, mountPath: /var/lib/etap}
            - {name: socket, mountPath: /run/etap}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: config, configMap: {name: etapd}}
        - {name: database, hostPath: {path: /var/lib/etap, type: DirectoryOrCreate}}
        - {name: socket, emptyDir: {}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: pod-names, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
